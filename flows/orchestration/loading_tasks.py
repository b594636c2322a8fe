"""The tasks that fill the graph and read it. Each opens the graph anew, so that it can retry."""

import logging
from collections.abc import Sequence
from pathlib import Path

from cypher import counts
from cypher.errors import TxsiftError
from etl.files.subjects import subjects
from etl.load_result import LoadResult, describe
from etl.options import ContextOptions, LoadOptions
from etl.scrape import ScrapeError, ScrapeResult
from flows.investigation.screening import Screened, screen_all
from flows.live import following
from flows.live.following import FollowResult
from flows.orchestration.retries import retried_task
from flows.settings import Settings
from flows.workspace import loading, open_graph

log = logging.getLogger(__name__)

NO_SERVER = "There is no server to ask; set TXSIFT_ESPLORA_URL or TXSIFT_NODE_URL."


@retried_task
def load(settings: Settings, paths: Sequence[Path], options: LoadOptions) -> LoadResult:
    loaded = loading.load(settings, paths, options)
    log.info("%s", "\n".join(describe(loaded)))
    return loaded


@retried_task
def scrape(
    settings: Settings,
    paths: Sequence[Path],
    options: LoadOptions,
    labelled: bool = False,
    totals: bool = False,
    context: ContextOptions | None = None,
) -> ScrapeResult:
    if (server := settings.scrape_server()) is None:
        raise TxsiftError(NO_SERVER)
    scraped = loading.scrape(
        settings, server, paths, options, labelled, totals, context or ContextOptions()
    )
    log.info("%s", "\n".join(describe(scraped)))
    if scraped["stopped"]:  # what arrived is loaded, and a retry asks for the rest
        raise ScrapeError(scraped["stopped"], scraped["temporary"])
    return scraped


@retried_task
def follow(
    settings: Settings, start: str | None, window_days: int | None, model: str | None
) -> FollowResult:
    if (server := settings.scrape_server()) is None:
        raise TxsiftError(NO_SERVER)
    return following.follow(
        settings, server, start, once=True, window_days=window_days, model=model
    )


@retried_task
def screen(
    settings: Settings, wanted: Sequence[str], hops: int, budget: int, model: str | None
) -> list[Screened]:
    starts = subjects([text.strip() for text in wanted])
    return list(screen_all(settings, starts, settings.scrape_server(), hops, budget, model))


@retried_task
def count(settings: Settings) -> counts.GraphCounts:
    with open_graph(settings) as graph:
        return counts.stats(graph)
