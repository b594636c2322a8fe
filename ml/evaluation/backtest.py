"""The detector as it would have worked: refitted at each step, on the labels known by then."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.dates import span
from cypher.errors import TxsiftError
from cypher.graph import Graph
from ml import export, splits
from ml.evaluation import metrics
from ml.models.detector.boosting import FITS_AT_ONCE
from ml.models.detector.calibration import UNCALIBRATED, calibrate
from ml.models.detector.course import Course
from ml.models.detector.inputs import History
from ml.models.detector.stacking import fit_stack
from ml.models.interface import Scores
from ml.runs.alerts import AlertRule, ranks
from ml.store import Store
from ml.store.workers import InProcess, Workers
from ml.subgraph import ILLICIT, UNKNOWN

log = logging.getLogger(__name__)

LONGER_BY = (1, 3, 7)  # the delays that the chosen one is compared with

type Case = tuple[int, int]  # a step, and the delay at which it is scored
type Fit = tuple[int, dict[Case, Scores]]  # the last step whose labels it knew, and its log-odds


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
    course, warm_up = _start(History(store, targets), start, seed, delay)
    cases, needed = _cases(steps, list(targets), delay), sorted({*targets, *steps})
    for _ in workers.map(partial(_prepare, course, delay), needed, "Deriving features"):
        pass
    wanted = list(cases.items())
    jobs = [wanted[at : at + FITS_AT_ONCE] for at in range(0, len(wanted), FITS_AT_ONCE)]
    fits = chain.from_iterable(workers.map(partial(_refits, course), jobs, "Backtesting"))
    rows = pd.concat(_scored(fits, warm_up, course, start, alerts_per_step), ignore_index=True)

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


def _start(
    history: History, start: splits.Split, seed: int, delay: int
) -> tuple[Course, dict[int, Scores]]:
    """MAGNN is fitted and weighed once, on what the first step may know.

    Also returns the log-odds of the validation steps.
    """
    train, val = ({s: history.targets[s] for s in start.steps(part)} for part in ("train", "val"))
    try:
        stack = fit_stack(history.store, start, seed)
    except TxsiftError as cause:
        log.info("MAGNN is not stacked: %s", cause)
        stack = None
    course = Course(history, train, val, seed, delay, stack)
    trees, stacking = course.choose()
    warm_up = course.validate(trees)
    return replace(course, stack=stack if stacking and stacking["used"] else None), warm_up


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


def _prepare(course: Course, delay: int, graph: Graph, step: int) -> None:
    """So that fits which run side by side do not each compute the step's features."""
    course.inputs(step, step - delay)


def _refits(course: Course, graph: Graph, job: list[tuple[int, list[Case]]]) -> list[Fit]:
    """Side by side, since a fit uses one core."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda fit: _refit(course, *fit), job))


def _refit(course: Course, until: int, cases: list[Case]) -> Fit:
    known = {step: labels for step, labels in course.history.targets.items() if step <= until}
    trees = replace(course, train=known, val={}).refit()
    return until, {case: trees.log_odds(course.inputs(case[0], until)) for case in cases}


def _scored(
    fits: Iterable[Fit],
    warm_up: dict[int, Scores],
    course: Course,
    start: splits.Split,
    alerts_per_step: int | None,
) -> Iterator[pd.DataFrame]:
    """Each fit is validated on the latest steps that earlier fits scored before seeing them."""
    targets, unseen = course.history.targets, dict(warm_up)
    for until, results in fits:
        held: list[int] = []
        for step in sorted((s for s in unseen.keys() & targets if s <= until), reverse=True):
            cases = sum(int((targets[s] == ILLICIT).sum()) for s in held)
            if len(held) < len(warm_up) or cases < splits.USEFUL_CASES:
                held.append(step)
        past, labels = (np.concatenate([by[step] for step in held]) for by in (unseen, targets))
        past, labels = past[labels != UNKNOWN], labels[labels != UNKNOWN]
        line = UNCALIBRATED if start.positives_only else calibrate(past, labels)
        rule = AlertRule.fit(labels, line.score(past), alerts_per_step, start.positives_only)
        for (step, delay), log_odds in results.items():
            if delay == course.delay:
                unseen[step] = log_odds
            score, txs = line.score(log_odds), course.history.store.txs(step)
            yield txs[["id", "label", "has_addresses"]].assign(
                step=step, delay=delay, score=score, rank=ranks(score), alert=rule.alerts(score)
            )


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
