"""From each new block to its alerts, for `txsift follow` and its deployment alike."""

import logging
from contextlib import closing
from time import sleep
from typing import TypedDict

from cypher.dates import moment
from cypher.graph import Graph, Rows
from cypher.support.words import counted
from etl.scrape import ScrapeError, Server
from etl.scrape.blocks import Follower
from etl.scrape.client import Client
from flows.live.state import MonitorState, open_state
from flows.settings import Settings
from flows.workspace import open_graph
from ml.runs import Run
from ml.scoring import score_new
from ml.store import open_store

log = logging.getLogger(__name__)

POLL_SECONDS = 30
NO_RUN = (
    "There is no saved run, so only the rules raise alerts. Blocks are scored after "
    "`txsift ml train`."
)


class FollowResult(TypedDict):
    height: int  # of the last block that is loaded
    blocks: int
    orphaned: int
    scored: int
    alerts: int
    withdrawn: int
    files: list[str]  # the new CSVs of alerts


def follow(
    settings: Settings,
    server: Server,
    start: str | None,
    once: bool,
    window_days: int | None = None,
    model: str | None = None,
) -> FollowResult:
    """Load, score and issue block by block: up to the tip if `once`, and otherwise for ever."""
    result = FollowResult(height=0, blocks=0, orphaned=0, scored=0, alerts=0, withdrawn=0, files=[])
    said: set[str] = set()

    def withdraw(orphaned: Rows) -> None:
        result["withdrawn"] += state.withdraw(orphaned)

    with open_graph(settings) as graph, closing(Client(server)) as client:
        folders = settings.path("scrape"), settings.scratch
        follower = Follower(graph, client, *folders, withdraw, window_days)
        height = follower.first_height(start)
        while True:
            try:
                with open_state(settings) as state:
                    height, block, orphaned = follower.advance(height)
                    before = result["alerts"]
                    warnings = score_and_issue(settings, graph, state, result, model)
            except ScrapeError as error:
                if once or not error.temporary:
                    raise
                log.warning("%s. Trying again in %d s.", error, POLL_SECONDS)
                sleep(POLL_SECONDS)
                continue
            result["height"], result["orphaned"] = height - 1, result["orphaned"] + orphaned
            for warning in warnings:
                if (kind := warning.lstrip("0123456789,%")[:20]) not in said:
                    said.add(kind)
                    log.warning(warning)
            if block:
                result["blocks"] += 1
                txs = counted(block.transaction_count or 0, "transaction")
                alerts = counted(result["alerts"] - before, "alert")
                log.info("Block %d of %s: %s, %s", block.height, moment(block.time), txs, alerts)
            elif once:
                return result
            else:
                sleep(POLL_SECONDS)


def score_and_issue(
    settings: Settings,
    graph: Graph,
    state: MonitorState,
    result: FollowResult,
    model: str | None = None,
) -> list[str]:
    """Deal with all that was followed and has no score yet. Returns warnings."""
    run = Run.current(settings.runs, model)
    warnings = [] if run else [NO_RUN]
    if (since := graph.read("blocks/next")[0]["since"]) is None or not graph.steps():
        return warnings
    if run:
        with open_store(graph, settings.scratch) as store:
            summary = score_new(graph, store, run, store.steps, since)
        result["scored"] += summary["transactions"]
        warnings = summary["warnings"]
    new, path = state.issue(graph, run, run.main.rule.per_step if run else None, since)
    result["alerts"] += len(new.keys)
    result["files"] += [str(path)] if path else []
    return warnings
