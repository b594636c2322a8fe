"""Running the pipeline from a terminal, with Neo4j, Prefect and the libraries starting at once."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cypher.errors import TxsiftError
from flows.cluster import open_workers
from flows.orchestration.api import open_api
from flows.settings import Settings
from flows.workspace import open_graph

# Prefect prints a stack trace for any failure; the command line has its own way to report one.
_QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
}


def run_pipeline(
    parameters: dict[str, Any], prepare: Callable[[], object] = lambda: None
) -> dict[str, Any]:
    """The flow's result, with the time that starting took. `prepare` runs during that time."""
    start, settings = time.monotonic(), Settings()
    os.environ.update(_QUIET)
    logging.raiseExceptions = False
    with graph_starting(settings) as await_graph, open_api(settings) as api:
        from flows.pipeline import pipeline
        from ml.models import canonical

        canonical(parameters.get("model", "detector"))
        prepare()
        await_graph()
        with open_graph(settings) as graph, open_workers(graph, settings):
            api.await_ready()  # a cluster that is set but absent is refused before the load, too
        waited = round(time.monotonic() - start, 1)
        with api.explained():
            result = pipeline(**parameters)
    return {**result, "seconds": {"start": waited, **result["seconds"]}}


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
