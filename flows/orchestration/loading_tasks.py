"""The tasks that fill the graph and count it. Each opens the graph anew, so that it can retry."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cypher import counts
from cypher.errors import TxsiftError
from flows.orchestration.retries import retried_task
from flows.settings import Settings
from flows.workspace import loading, open_graph

Loaded = dict[str, Any]  # what `loading.load` returns
Scraped = dict[str, Any]  # what `loading.scrape` returns

NO_SERVER = "There is no server to scrape; set TXSIFT_ESPLORA_URL or TXSIFT_NODE_URL."


@retried_task
def load(settings: Settings, paths: Sequence[Path], window_days: int | None) -> Loaded:
    return loading.load(settings, paths, window_days)


@retried_task
def scrape(
    settings: Settings,
    paths: Sequence[Path],
    window_days: int | None,
    labelled: bool = False,
    totals: bool = False,
) -> Scraped:
    from etl.scrape import ScrapeError

    if (server := settings.scrape_server()) is None:
        raise TxsiftError(NO_SERVER)
    scraped = loading.scrape(settings, server, paths, window_days, labelled, totals)
    if scraped["stopped"]:  # what arrived is loaded, and the retry asks for the rest
        raise ScrapeError(scraped["stopped"])
    return scraped


@retried_task
def count(settings: Settings) -> counts.GraphCounts:
    with open_graph(settings) as graph:
        return counts.stats(graph)
