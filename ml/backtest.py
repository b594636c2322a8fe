"""The detector as it would have worked: refitted at each step, on the labels known by then."""

import logging
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.errors import TxsiftError
from cypher.graph import Graph
from ml import export, metrics, splits
from ml.alerts import AlertRule, ranks
from ml.dates import span
from ml.detector.course import Course
from ml.detector.inputs import History
from ml.detector.stacking import fit_stack
from ml.store import Store
from ml.subgraph import ILLICIT, UNKNOWN
from ml.workers import InProcess, Workers

log = logging.getLogger(__name__)

LONGER_BY = (1, 3, 7)  # the delays that the chosen one is compared with

Case = tuple[int, int]  # a step, and the delay at which it is scored


@dataclass(frozen=True)
class Backtest:
    """`rows` has every scored transaction, each step's best first. `result` is JSON."""

    rows: pd.DataFrame
    result: dict[str, Any]


def backtest(
    graph: Graph,
    store: Store,
    first: int | None = None,
    delay: int = 1,
    *,
    seed: int = 42,
    alerts_per_step: int | None = None,
    workers: Workers | None = None,
) -> Backtest:
    """Score each step t from `first` on with trees that know the labels up to t - `delay`.

    By default it starts where `ml train` starts testing.
    """
    if delay < 1:
        raise TxsiftError("a step's own labels cannot score it; use a label delay of 1 or more")
    workers = workers or InProcess(graph)
    labels = store.memo("labels", lambda: export.labels(graph))
    if first is None:
        first = splits.default_until(labels, store.steps) + 1
    steps = [step for step in store.steps if step >= first]
    if not steps:
        loaded = span(store.steps, graph.window_days)
        raise TxsiftError(f"no step is left to backtest; choose --from within {loaded}")
    start = _first_split(labels, store, steps[0] - delay, graph.window_days)
    labelled = sorted(map(int, labels["step"].unique()))
    store.fill(workers, sorted({*labelled, *steps}))

    def known(step: int) -> NDArray[np.int8]:
        label = store.txs(step)["label"].to_numpy(np.int8)
        return (label == ILLICIT).astype(np.int8) if start.positives_only else label

    targets = {step: known(step) for step in labelled if step <= steps[-1] - delay}
    course = _with_magnn(Course(History(store, targets), {}, {}, seed, delay), start)
    cases = _cases(steps, list(targets), delay)
    for _ in workers.map(
        partial(_prepare, course), sorted({*targets, *steps}), "Deriving features"
    ):
        pass
    job = partial(_refit, course, labels, start.positives_only, alerts_per_step)
    rows = pd.concat(workers.map(job, list(cases.items()), "Backtesting"), ignore_index=True)

    later = splits.cut(labels, steps[0] - 1, steps[0] - 1)
    positives_only = start.positives_only or later.lacks_licit("test")
    judged = rows[rows["step"].isin(labelled)]
    if positives_only:
        judged = judged.assign(label=(judged["label"] == ILLICIT).astype(np.int8))
    judged = judged[judged["label"] != UNKNOWN]
    result = {
        "steps": steps,
        "span": span(steps, graph.window_days),
        "label_delay": delay,
        "fits": len(cases),
        "magnn": course.stack is not None,
        "positives_only": positives_only,
        "probabilities": not start.positives_only,
        **_results(judged, store.steps, delay, alerts_per_step),
    }
    rows = rows[rows["delay"] == delay].sort_values(["step", "rank"], ignore_index=True)
    return Backtest(rows[["id", "step", "score", "alert", "label"]], result)


def _first_split(
    labels: pd.DataFrame, store: Store, until: int, window_days: int | None
) -> splits.Split:
    splits.require_labels(labels)
    try:
        return splits.for_training(labels, store.steps, "temporal", until)
    except TxsiftError as error:
        raise TxsiftError(
            f"the first step may use labels up to {span([until], window_days)}, and those are too "
            "few to train and validate on; choose a later --from or a shorter --label-delay"
        ) from error


def _at(course: Course, split: splits.Split) -> Course:
    train, val = (
        {step: course.history.targets[step] for step in split.steps(part)}
        for part in ("train", "val")
    )
    return replace(course, train=train, val=val)


def _with_magnn(course: Course, start: splits.Split) -> Course:
    """MAGNN is fitted and weighed once, on what the first step may know."""
    try:
        stacked = replace(course, stack=fit_stack(course.history.store, start, course.seed))
    except TxsiftError as cause:
        log.info("MAGNN is not stacked: %s", cause)
        return course
    _, finding = _at(stacked, start).weigh_stacking()
    return stacked if finding["used"] else course


def _cases(steps: list[int], labelled: list[int], delay: int) -> dict[int, list[Case]]:
    """For the last labelled step of each fit, what that fit scores.

    Longer delays need no fit of their own, since an older fit scores the step. They are measured
    on the steps that the longest can reach, which are at least half of them.
    """

    def origin(step: int, wait: int) -> int:
        return labelled[bisect_right(labelled, step - wait) - 1]

    def reached(extra: int) -> list[int]:
        return [step for step in steps if step - extra >= steps[0]]

    cases = defaultdict(list)
    for step in steps:
        cases[origin(step, delay)].append((step, delay))
    extras = [extra for extra in LONGER_BY if 2 * len(reached(extra)) >= len(steps)]
    for extra in extras:
        for step in reached(extras[-1]):
            cases[origin(step, delay + extra)].append((step, delay + extra))
    return cases


def _prepare(course: Course, graph: Graph, step: int) -> None:
    """So that fits which run side by side do not each compute the step's features."""
    course.inputs(step, step - (course.delay or 1))


def _refit(
    course: Course,
    labels: pd.DataFrame,
    positives_only: bool,
    alerts_per_step: int | None,
    graph: Graph,
    fit: tuple[int, list[Case]],
) -> pd.DataFrame:
    until, cases = fit
    course = _at(course, splits.temporal(labels, until))
    _, trees, validation = course.finish(calibrate=not positives_only)
    scores, label = (np.concatenate([*by_step.values()]) for by_step in (validation, course.val))
    known = label != UNKNOWN
    rule = AlertRule.fit(label[known], scores[known], alerts_per_step, positives_only)
    frames = []
    for step, delay in cases:
        score = trees.score(course.inputs(step, until))
        txs = course.history.store.txs(step)[["id", "label", "has_addresses"]].assign(
            step=step, delay=delay
        )
        frames.append(txs.assign(score=score, rank=ranks(score), alert=rule.alerts(score)))
    return pd.concat(frames)


def _results(
    judged: pd.DataFrame, all_steps: list[int], delay: int, budget: int | None
) -> dict[str, Any]:
    rows = judged[judged["delay"] == delay]
    common = judged[judged["step"].isin(judged.loc[judged["delay"] > delay, "step"])]
    covered = rows[rows["has_addresses"]]
    budgets = sorted({*metrics.BUDGETS[:4], budget or metrics.BUDGETS[0]})
    return {
        **metrics.summarise(rows),
        "per_step": metrics.per_step(rows),
        "periods": metrics.periods(rows, all_steps),
        "with_addresses": metrics.summarise(covered) if len(covered) else None,
        "comparison": [],
        "budgets": metrics.at_budgets(rows, budgets),
        "delay_steps": sorted(map(int, common["step"].unique())),
        "per_delay": [
            {"label_delay": wait, **metrics.summarise(part)}
            for wait, part in common.groupby("delay")
        ],
    }
