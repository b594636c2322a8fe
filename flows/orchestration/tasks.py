"""The stages of the flows. Each wraps one plain function, and opens the graph for itself.

`ml` is imported where it is used: a flow run is a new process, and most need no model.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neo4j.exceptions import DriverError, Neo4jError
from prefect import State, task
from prefect.cache_policies import NO_CACHE

from cypher import counts
from cypher.errors import GraphError, TxsiftError
from cypher.graph import Graph
from cypher.step_ranges import until_of
from flows import PACKAGES
from flows.cluster import open_workers
from flows.settings import Settings
from flows.workspace import loading, open_graph
from ml.runs import Run
from ml.store import Store
from ml.store.workers import Workers

log = logging.getLogger(__name__)
# A deployment's process has not been through the command line, which would have set this.
for package in PACKAGES:
    logging.getLogger(package).setLevel(logging.INFO)

type Facts = dict[str, Any]

NO_SERVER = "There is no server to scrape; set TXSIFT_ESPLORA_URL or TXSIFT_NODE_URL."


def _on_network(_task: object, _run: object, state: State[Any]) -> bool:
    """Whether trying again could help. A faulty file fails at once."""
    from etl.scrape import ScrapeError

    error = state.data
    cause = error.__cause__ if isinstance(error, GraphError) else None
    passing = isinstance(cause, DriverError | Neo4jError) and cause.is_retryable()
    if passing or isinstance(error, ScrapeError):
        log.warning("This attempt failed: %s", error)
        return True
    return False


# The graph is state that Prefect cannot see, so no result of a task may be reused.
stage = task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=3,
    retry_delay_seconds=[2, 10, 60],
    retry_condition_fn=_on_network,
)


@contextmanager
def _working() -> Iterator[tuple[Graph, Workers]]:
    with open_graph() as graph, open_workers(graph) as workers:
        yield graph, workers


@contextmanager
def new_store() -> Iterator[Store]:
    """Scratch space that a flow's stages share. It travels as a path."""
    from ml.store import open_store

    with open_graph() as graph, open_store(graph, Settings().scratch) as store:
        yield store


@stage
def load(paths: Sequence[Path], window_days: int | None) -> Facts:
    return loading.load(Settings(), paths, window_days)


@stage
def scrape(
    paths: Sequence[Path], window_days: int | None, labelled: bool = False, totals: bool = False
) -> Facts:
    from etl.scrape import ScrapeError

    settings = Settings()
    if (server := settings.scrape_server()) is None:
        raise TxsiftError(NO_SERVER)
    scraped = loading.scrape(settings, server, paths, window_days, labelled, totals)
    if scraped["stopped"]:  # what came is loaded, and the retry asks for the rest
        raise ScrapeError(scraped["stopped"])
    return scraped


@stage
def count() -> Facts:
    with open_graph() as graph:
        return counts.stats(graph, "all")


def train_options(model: str, split: str, per_step: int | None, compare: bool, seed: int) -> Facts:
    """Apart from `train`, so that a wrong name is refused before the work that leads up to it."""
    from ml.models import canonical

    chosen = {"split": split, "alerts_per_step": per_step, "compare": compare, "seed": seed}
    return {"model": canonical(model), **chosen}


@stage
def train(store: Store, until: str | int | None, options: Facts) -> Run:
    from ml import training
    from ml.runs import TrainOptions

    with _working() as (graph, workers):
        chosen = TrainOptions(
            **options, until=None if until is None else until_of(graph, f"{until}")
        )
        return training.train(graph, store, Settings().runs, chosen, workers)


@stage
def audit(store: Store, run: Run) -> Facts:
    from ml import evaluation
    from ml.evaluation import auditing

    with open_graph() as graph:
        split = evaluation.split_of(graph, store, run)
        return store.memo(f"audit-{run.name}", lambda: auditing.audit(graph, split))


@stage
def evaluate(store: Store, run: Run) -> Facts:
    from ml import evaluation

    with _working() as (graph, workers):
        return evaluation.evaluate(graph, store, run, workers)


@stage
def explain(store: Store, run: Run) -> Facts:
    from ml.scoring import explaining

    with _working() as (graph, workers):
        return store.memo(
            f"drivers-{run.name}", lambda: explaining.drivers(graph, store, run, workers=workers)
        )


@stage
def score(store: Store, run: Run, steps: Sequence[int] | None, out: Path) -> Facts:
    from ml import scoring

    with _working() as (graph, workers):
        return scoring.score(graph, store, run, steps, out, workers)


@stage
def report(store: Store, run: Run, result: Facts, title: str) -> Path:
    from ml.report.run import write_report

    with _working() as (graph, workers):
        return write_report(graph, store, run, result, workers, title)
