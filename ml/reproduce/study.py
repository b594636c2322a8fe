"""What both papers' experiments share: a split, its features, and jobs that resume."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cypher.counts import PARTS
from cypher.dates import span
from cypher.errors import ChangedGraphError, TxsiftError
from cypher.graph import Graph
from cypher.support.threads import progress
from ml import splits
from ml.evaluation import metrics
from ml.evaluation.results import Metrics
from ml.reproduce.checkpoints import Checkpoints, JobResult
from ml.splits import Split
from ml.store import Store
from ml.store.processes import in_processes, room
from ml.store.workers import InProcess, Workers
from ml.subgraph import ILLICIT, LICIT

log = logging.getLogger(__name__)

# As scikit-learn's `predict`, where a tied vote is licit. The margin covers float error.
BOUNDARY = 0.5 + 1e-9
MANY_ROWS = 10_000  # with fewer, the experiments are done before other processes have started
MIN_CASES = 4  # of each class: the experiments divide training and test cases further


class Job(Protocol):
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Study:
    """Small enough to send to a worker. Every matrix has a row for each of `split.rows`."""

    store: Store
    split: Split
    feature_sets: dict[str, tuple[str, ...]]
    checkpoints: Checkpoints
    window_days: int | None

    def features(self, step: int, feature_set: str) -> pd.DataFrame:
        """A row for each of the step's transactions."""
        columns, inputs = list(self.feature_sets[feature_set]), self.store.inputs(step)
        if derived := [name for name in columns if name not in inputs]:
            inputs = inputs.join(self.store.named(step)[derived])
        return inputs[columns]

    def matrix(self, feature_set: str) -> NDArray[np.float32]:
        of_step = partial(self.features, feature_set=feature_set)
        return self.store.memo(f"matrix-{feature_set}", lambda: self.gather(of_step))

    def gather(self, of_step: Callable[[int], ArrayLike]) -> NDArray[np.float32]:
        """The split's rows, out of tables with a row for each of a step's transactions."""
        blocks = []
        for step, ids in self.split.rows.groupby("step")["id"]:
            at = pd.Index(self.store.txs(int(str(step)))["id"]).get_indexer(pd.Index(ids))
            blocks.append(np.asarray(of_step(int(str(step))), np.float32)[at])
        by_step = np.argsort(self.split.rows["step"].to_numpy(), kind="stable")
        return np.asarray(np.concatenate(blocks)[np.argsort(by_step)], np.float32)

    def span(self, *parts: str) -> str:
        return span(self.split.steps(*parts), self.window_days)

    def run[AnyJob: Job, Result: JobResult](
        self,
        work: Callable[[Study, AnyJob], Result],
        kind: type[Result],
        jobs: Sequence[AnyJob],
        workers: Workers,
    ) -> dict[AnyJob, Result]:
        """Each job's result, from its checkpoint or else from `work`."""
        if done := sum(self.checkpoints.has(job.name) for job in jobs):
            log.info("Resuming: %d of %d jobs were done on this data before", done, len(jobs))
        resumed, count = partial(_resumed, work, kind, self), min(room(), len(jobs) - done)
        if isinstance(workers, InProcess) and count > 1 and len(self.split.rows) >= MANY_ROWS:
            log.info("Running %d experiments, %d at a time", len(jobs) - done, count)
            found = in_processes(partial(resumed, None), jobs, count)
            results = progress(found, "Experiments", jobs, "job")
        else:
            results = workers.map(resumed, jobs, "Experiments")
        return dict(zip(jobs, results, strict=True))


def _resumed[AnyJob: Job, Result: JobResult](
    work: Callable[[Study, AnyJob], Result],
    kind: type[Result],
    study: Study,
    _: object,
    job: AnyJob,
) -> Result:
    return study.checkpoints.result(job.name, kind, partial(work, study, job))


def read_steps(graph: Graph, store: Store, labels: pd.DataFrame, workers: Workers) -> None:
    """Export the labelled steps. Checkpoints are named by their digests, which must not change."""
    store.fill(workers, sorted(map(int, labels["step"].unique())))
    if graph.digests() != store.digests:
        raise ChangedGraphError


def paper_split(
    labels: pd.DataFrame, steps: list[int], cuts: tuple[int, int], labelled: str = "labelled"
) -> Split:
    """The paper's cuts on Elliptic's steps; elsewhere, the partitions of `ml train`."""
    splits.require_labels(labels)
    if (count := labels["step"].nunique()) < len(PARTS):
        raise TxsiftError(
            f"the papers train, validate and test on separate steps, and only {count} of the "
            f"graph's steps {'has' if count == 1 else 'have'} transactions that are {labelled}; "
            "load more steps"
        )
    if steps == splits.ELLIPTIC_STEPS and labels["step"].max() > cuts[1]:
        split = splits.cut(labels, *cuts)
    else:
        split = splits.temporal(labels, splits.default_until(labels, steps))
    if split.positives_only:
        raise TxsiftError(
            "the papers' models learn from licit labels too, and the graph has few or none; "
            "load some, or use `txsift ml train`, which does without them"
        )
    for part, purpose in zip(PARTS, ("train", "validate", "test"), strict=True):
        label, fewest = (
            split.rows["label"][in_parts(split, part)],
            1 if part == "val" else MIN_CASES,
        )
        for name, value in (("illicit", ILLICIT), ("licit", LICIT)):
            if (count := int((label == value).sum())) < fewest:
                raise TxsiftError(
                    f"the transactions that are {labelled} leave {count} {name} to {purpose} on, "
                    f"and the experiments need {fewest}; load more labels or steps"
                )
    return split


def in_parts(split: Split, *parts: str) -> NDArray[np.bool_]:
    return split.rows["part"].isin(parts).to_numpy()


def measure(rows: pd.DataFrame, scores: NDArray[np.float64]) -> Metrics:
    """The six metrics and the confusion matrix, at the classifier's own boundary."""
    return metrics.measure(rows["label"], scores, scores > BOUNDARY)


class PeriodF1(TypedDict):
    """A row of the table `periods`."""

    on: str
    illicit: int
    f1: float | None
    f1_low: float | None
    f1_high: float | None


def by_period(study: Study, scores: NDArray[np.float64]) -> list[PeriodF1]:
    """F1 with its interval, on the test steps and on Elliptic's two periods."""
    rows = study.split.rows[in_parts(study.split, "test")].assign(
        score=scores, alert=scores > BOUNDARY
    )
    periods = {study.span("test"): metrics.summarise(rows)} | {
        f"steps {period['steps']}": period for period in metrics.periods(rows, study.store.steps)
    }
    return [
        PeriodF1(on=name, illicit=result["illicit"], f1=result["f1"], f1_low=low, f1_high=high)
        for name, result in periods.items()
        for low, high in [result["intervals"].get("f1", (None, None))]
    ]
