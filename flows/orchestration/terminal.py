"""Running the pipeline from a terminal, with Neo4j, Prefect and the libraries starting at once."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from cypher.errors import TxsiftError
from cypher.server.sharing import is_new, reserved
from etl.options import LoadOptions
from flows.cluster import open_workers
from flows.orchestration.api import open_api
from flows.settings import Settings
from flows.workspace import open_graph
from ml.options import TrainOptions

if TYPE_CHECKING:  # it imports Prefect, which must wait for open_api
    from flows.orchestration.results import PipelineResult

# Prefect prints a stack trace for any failure; the command line has its own way to report one.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
}


def run_pipeline(
    settings: Settings,
    paths: list[Path],
    options: TrainOptions,
    loading: LoadOptions,
    simulate: Callable[[], object] | None = None,
) -> PipelineResult:
    """The flow's result, with the time that starting took.

    `simulate` writes simulated data to `paths`, while the servers start.
    """
    start = time.monotonic()
    os.environ.update(_QUIET)
    logging.raiseExceptions = False
    with ExitStack() as held:
        if simulate or settings.neo4j_uri or not is_new(settings.neo4j_home):
            await_graph = held.enter_context(graph_starting(settings))
        else:  # a first load is quickest before the server's first start
            held.enter_context(reserved(settings.neo4j_home, settings.server_options))
            await_graph = None
        api = held.enter_context(open_api(settings))
        from flows.pipeline import pipeline

        if simulate:
            simulate()
        if await_graph:
            await_graph()
            # Connect to the cluster now, so that a silent one is refused before the load.
            with open_graph(settings) as graph, open_workers(graph, settings):
                pass
        api.await_ready()
        waited = round(time.monotonic() - start, 1)
        with api.explained():
            result: PipelineResult = pipeline(
                paths,
                **asdict(options),
                window_days=loading.window_days,
                simulated=bool(simulate),
                kind=loading.kind,
                only=loading.only,
                replace=loading.replace,
                keep=loading.keep,
            )
    result["seconds"] = {"start": waited, **result["seconds"]}
    return result


@contextmanager
def graph_starting(settings: Settings) -> Iterator[Callable[[], None]]:
    """Keep the graph's server up for the block. Gives a function that waits for its start."""
    held, failures = ExitStack(), []

    def hold() -> None:
        try:
            held.enter_context(open_graph(settings))
        except (TxsiftError, OSError) as error:
            failures.append(error)

    def wait() -> None:
        thread.join()
        if failures:
            raise failures[0]

    # A daemon, so that Ctrl-C need not wait for a download. Neo4j's watchdog then stops it.
    thread = threading.Thread(target=hold, daemon=True)
    thread.start()
    with held:
        yield wait
