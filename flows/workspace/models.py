"""Opens the graph, store and workers that the functions of `ml` take."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cypher.graph import Graph
from flows.cluster import check_cluster, open_workers
from flows.settings import Settings
from flows.workspace import open_with_verdicts
from ml.evaluation.score_files import ScoreFile
from ml.store import Store, open_store
from ml.store.workers import Workers


@contextmanager
def open_modelling(settings: Settings) -> Iterator[tuple[Graph, Store, Workers]]:
    check_cluster(settings)
    with (
        open_with_verdicts(settings) as graph,
        open_store(graph, settings.scratch, kept=settings.exports) as store,
        open_workers(graph, settings) as workers,
    ):
        yield graph, store, workers


def score_file(path: Path) -> ScoreFile:
    from etl.files.scores import read_scores

    return ScoreFile(str(path), read_scores(path))
