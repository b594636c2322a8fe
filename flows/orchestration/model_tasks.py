"""The tasks that train and use a model. Each opens the graph anew, so that it can retry.

A flow's tasks share one Store, which holds only a folder's path.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cypher.graph import Graph
from flows.cluster import open_workers
from flows.orchestration.retries import retried_task
from flows.settings import Settings
from flows.workspace import open_graph, open_with_verdicts
from ml import evaluation, scoring, training
from ml.evaluation import auditing
from ml.evaluation.results import Audit, Evaluation
from ml.runs import Run, TrainOptions
from ml.scoring import explaining
from ml.store import Store, open_store
from ml.store.workers import Workers


@contextmanager
def new_store(settings: Settings) -> Iterator[Store]:
    with (
        open_with_verdicts(settings) as graph,
        open_store(graph, settings.scratch, kept=settings.exports) as store,
    ):
        yield store


@contextmanager
def _graph_and_workers(settings: Settings) -> Iterator[tuple[Graph, Workers]]:
    with open_graph(settings) as graph, open_workers(graph, settings) as workers:
        yield graph, workers


@retried_task
def train(settings: Settings, store: Store, options: TrainOptions, by: str = "a flow") -> Run:
    with _graph_and_workers(settings) as (graph, workers):
        return training.train(graph, store, settings.runs, options, workers, by)


@retried_task
def audit(settings: Settings, store: Store, run: Run) -> Audit:
    with open_graph(settings) as graph:
        return auditing.audit_run(graph, store, run)


@retried_task
def evaluate(settings: Settings, store: Store, run: Run) -> Evaluation:
    with _graph_and_workers(settings) as (graph, workers):
        return evaluation.evaluate(graph, store, run, workers)


@retried_task
def explain(settings: Settings, store: Store, run: Run) -> explaining.Drivers:
    with _graph_and_workers(settings) as (graph, workers):
        return explaining.drivers(graph, store, run, workers=workers)


@retried_task
def score(
    settings: Settings, store: Store, run: Run, steps: Sequence[int] | None, out: Path
) -> scoring.ScoreSummary:
    with _graph_and_workers(settings) as (graph, workers):
        return scoring.score(graph, store, run, steps, out, workers)


@retried_task
def score_new(
    settings: Settings, store: Store, run: Run, steps: Sequence[int]
) -> scoring.ScoreSummary:
    with _graph_and_workers(settings) as (graph, workers):
        return scoring.score_new(graph, store, run, steps, workers=workers)


@retried_task
def report(settings: Settings, store: Store, run: Run, result: Evaluation, title: str) -> Path:
    from ml.report.run import write_report  # Matplotlib is slow to import, and most flows need none

    with _graph_and_workers(settings) as (graph, workers):
        return write_report(graph, store, run, result, workers, title)
