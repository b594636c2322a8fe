"""What the functions of `ml` take, opened as the settings say."""

from collections.abc import Iterator
from contextlib import contextmanager

from cypher.graph import Graph
from flows.cluster import open_workers
from flows.settings import Settings
from flows.workspace import open_graph
from ml.runs import Run
from ml.store import Store, open_store
from ml.store.workers import Workers


@contextmanager
def open_modelling() -> Iterator[tuple[Graph, Store, Workers]]:
    with (
        open_graph() as graph,
        open_store(graph, Settings().scratch) as store,
        open_workers(graph) as workers,
    ):
        yield graph, store, workers


def saved_run(name: str | None) -> Run:
    """By its name or folder; by default, the workspace's latest."""
    return Run.open(Settings().runs, name)
