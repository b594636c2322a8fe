"""A model as it would have worked: refitted at each step, on the labels known by then."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from cypher.dates import span
from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.support.threads import progress
from cypher.support.words import counted
from ml import models, splits
from ml.alert_rule import AlertRule, ranks
from ml.evaluation import metrics
from ml.evaluation.results import BacktestPerformance, Reviews
from ml.evaluation.reviews import review
from ml.model_settings import as_json
from ml.models import fitting, outside
from ml.models.calibration import UNCALIBRATED, calibrate
from ml.models.fitting import Choice
from ml.models.interface import Refitter, Scores
from ml.options import TrainOptions
from ml.runs import looks
from ml.runs.alerts import iso_times
from ml.splits.label_history import LabelHistory
from ml.splits.target_history import TargetHistory, Targets
from ml.store import Store
from ml.store.workers import InProcess, Workers
from ml.subgraph import ILLICIT, LICIT, UNKNOWN

EXTRA_DELAYS = (1, 3, 7)  # added to the chosen label delay, to compare it with longer ones


class _ToScore(NamedTuple):
    """A step to score, and the label delay at which it is scored."""

    step: int
    delay: int


class _Refit(NamedTuple):
    targets: Targets  # that it was fitted on
    log_odds: dict[_ToScore, Scores]


@dataclass(frozen=True)
class Backtest:
    """`rows` has every scored transaction, highest score first within each step."""

    title: str  # of the model
    rows: pd.DataFrame
    result: BacktestPerformance


def backtest(
    graph: Graph,
    store: Store,
    first: int | None = None,
    delay: int = 1,
    options: TrainOptions | None = None,
    workers: Workers | None = None,
    runs: Path | None = None,
    reviews: int | None = None,
    reviewed_only: bool = False,
) -> Backtest:
    """Score each step t from `first` on with a model fitted on the labels as of t - `delay`.

    A label without a date is known at the end of its own step. By default the backtest starts where
    `ml train` starts testing. Of `options`, it reads the model, its settings, the seeds and the
    alert budget. The look at the steps is recorded in the workspace's `runs`.

    With `reviews`, a reviewer decides that many labelled transactions of each step. If
    `reviewed_only`, the fits learn no other label of those steps.
    """
    if delay < 1:
        raise TxsiftError("a step's own labels cannot score it; use a label delay of 1 or more")
    reviewed_only &= bool(reviews)
    options, workers = options or TrainOptions(), workers or InProcess(graph)
    name, budget = models.canonical(options.model), options.alerts_per_step
    models.check(name, options.settings, bool(store.window_days))
    history = store.label_history(graph)
    labels = history.latest
    if first is None:
        first = splits.default_until(labels, store.steps) + 1
    steps = [step for step in store.steps if step >= first]
    if not steps:
        loaded = span(store.steps, graph.window_days)
        raise TxsiftError(f"no step is left to backtest; choose --from within {loaded}")
    start = _first_split(history, store, steps[0] - delay, graph.window_days)
    labelled = sorted(map(int, labels["step"].unique()))
    usable = history.until(steps[-1] - delay)
    needed = sorted({*usable.steps(), *steps})
    entry = models.entry(name, dated=bool(store.window_days))
    store.fill(workers, needed, entry.on_arrival)
    steps = [step for step in steps if len(store.txs(step))]  # others hold only context
    needed = sorted({*usable.steps(), *steps})
    targets = replace(start, history=usable).target_history(store.txs)
    plan = _plan(steps, targets.changes, delay)
    if reviewed_only:
        plan = {step - delay: [_ToScore(step, delay)] for step in steps}
    _require_cases(targets, plan, start, graph.window_days)
    later = splits.cut(labels, steps[0] - 1, steps[0] - 1)
    positives_only = start.positives_only or later.lacks_licit("test")

    def with_labels(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows["step"].isin(labelled)]
        if positives_only:
            rows = rows.assign(label=(rows["label"] == ILLICIT).astype(np.int8))
        return rows[rows["label"] != UNKNOWN]

    choices = [Choice(name, seed, options.settings) for seed in options.all_seeds]
    starts = list(workers.map(partial(_start, store, start, targets, delay), choices, "Validating"))
    for _ in workers.map(partial(_prepare, starts[0]), needed, "Deriving features"):
        pass

    def fits(refitter: Refitter) -> Iterator[_Refit]:
        jobs = list(batched(plan.items(), refitter.fits_at_once, strict=False))
        done = workers.map(partial(_refit, refitter, targets), jobs, "Backtesting")
        return chain.from_iterable(done)

    def fits_in_turn(refitter: Refitter, reviewed: list[str]) -> Iterator[_Refit]:
        """Each is made only when the steps before it have been added to `reviewed`."""
        for fit in progress(plan.items(), "Backtesting", steps):
            known = replace(start, history=history.reviewed_from(steps[0], reviewed).until(fit[0]))
            so_far = known.target_history(store.txs)
            yield from _refit(refitter.with_history(so_far), so_far, graph, (fit,))

    def replay(refitter: Refitter, count: int | None) -> tuple[pd.DataFrame, list[Reviews]]:
        frames, found, reviewed = [], [], list[str]()
        refits = fits_in_turn(refitter, reviewed) if reviewed_only else fits(refitter)
        for scored in _scored(refits, refitter, store, delay, start, budget):
            frames.append(scored)
            if count and scored["delay"].iloc[0] == delay and len(known := with_labels(scored)):
                outcome, ids = review(graph, scored, known, count)
                found.append(outcome)
                reviewed += ids
        return pd.concat(frames, ignore_index=True), found

    rows, found = replay(starts[0], reviews)
    tested, others = with_labels(rows), reviews if reviewed_only else None
    of_seeds = chain([tested], (with_labels(replay(one, others)[0]) for one in starts[1:]))
    by_seed = {c.seed: r[r["delay"] == delay] for c, r in zip(choices, of_seeds, strict=True)}
    settings = as_json(choices[0].build(store).settings)
    look = json.dumps(
        ["backtest", name, options.all_seeds, delay, settings, outside.source_digest(name)]
        + [reviews, reviewed_only] * bool(reviews)
    )
    at_delay = tested[tested["delay"] == delay]
    at_every_delay = tested[tested["step"].isin(tested.loc[tested["delay"] > delay, "step"])]
    with_addresses = at_delay[at_delay["has_addresses"]]
    budgets = sorted({*metrics.BUDGETS[:4], budget or metrics.BUDGETS[0]})
    result: BacktestPerformance = {
        "steps": steps,
        "span": span(steps, graph.window_days),
        "model": name,
        "settings": settings,
        "looks": looks.record(runs, look, steps) if runs else None,
        "seeds": metrics.over_seeds(by_seed),
        "on_arrival": entry.on_arrival,
        "hindsight_days": None if entry.on_arrival else store.window_days,
        "label_delay": delay,
        "late_labels": history.late(),
        "fits": len(plan),
        "magnn": starts[0].uses_magnn,
        "positives_only": positives_only,
        "probabilities": not start.positives_only,
        **metrics.summarise(at_delay),
        "per_step": metrics.per_step(at_delay),
        "periods": metrics.periods(at_delay, store.steps),
        "with_addresses": metrics.summarise(with_addresses) if len(with_addresses) else None,
        "untagged_senders": metrics.untagged(at_delay, store.tagged_senders(graph)),
        "comparison": [],
        "budgets": metrics.at_budgets(at_delay, budgets),
        "delay_steps": sorted(map(int, at_every_delay["step"].unique())),
        "per_delay": [
            {"label_delay": cast(int, wait), **metrics.summarise(part)}
            for wait, part in at_every_delay.groupby("delay")
        ],
        "reviews": found if reviews else None,
        "reviewed_only": reviewed_only,
    }
    rows = rows[rows["delay"] == delay].sort_values(["step", "rank"], ignore_index=True)
    columns = ["id", "step", "score", "alert", "label"] + ["time"] * bool(store.window_days)
    rows["time"] = iso_times(rows["time"])
    return Backtest(entry.title, rows[columns], result)


def _first_split(
    history: LabelHistory, store: Store, until: int, window_days: int | None
) -> splits.Split:
    splits.require_labels(history.latest)
    try:
        return splits.for_training(history, store.steps, "temporal", until)
    except TxsiftError as error:
        message = (
            f"the first step may use labels up to {span([until], window_days)}, and those are too "
            "few to train and validate on; choose a later --from or a shorter --label-delay"
        )
        if count := history.withheld(until):
            message += (
                f". The labels of {counted(count, 'transaction')} up to then became "
                "known only later, and a backtest cannot use them early. To train on every label, "
                "run `txsift ml train --until last`"
            )
        raise TxsiftError(message) from error


def _require_cases(
    history: TargetHistory, fits: Iterable[int], start: splits.Split, window_days: int | None
) -> None:
    """Later corrections can take away the labels that the first split was checked for."""
    validated = start.steps("val")
    for until in fits:
        targets = history.as_of(until)
        classes = {label for labels in targets.values() for label in np.unique(labels)}
        if not {ILLICIT, LICIT} <= classes or targets.keys().isdisjoint(validated):
            raise TxsiftError(
                f"as of {span([until], window_days)}, too few illicit or other transactions are "
                "left to train and validate on; load more labels, or choose a later --from"
            )


def _plan(steps: list[int], changes: list[int], delay: int) -> dict[int, list[_ToScore]]:
    """What each fit scores, by the last of the label `changes` that the fit knows.

    Longer delays need no fit of their own, since an older fit scores the step. They are all
    measured on the same steps: those that have a fit old enough, which must be at least half.
    """

    def last_known(step: int, wait: int) -> int:
        return changes[bisect_right(changes, step - wait) - 1]

    def measurable(extra: int) -> list[int]:
        return [step for step in steps if step - extra >= steps[0]]

    plan = defaultdict(list)
    for step in steps:
        plan[last_known(step, delay)].append(_ToScore(step, delay))
    extras = [extra for extra in EXTRA_DELAYS if 2 * len(measurable(extra)) >= len(steps)]
    for extra in extras:
        for step in measurable(extras[-1]):
            plan[last_known(step, delay + extra)].append(_ToScore(step, delay + extra))
    return plan


def _start(
    store: Store,
    first: splits.Split,
    history: TargetHistory,
    delay: int,
    graph: Graph,
    choice: Choice,
) -> Refitter:
    return fitting.refitter(choice, store, first, history, delay)


def _prepare(refitter: Refitter, graph: Graph, step: int) -> None:
    """Done first, so that fits which run in parallel do not each compute the step's features."""
    refitter.prepare(step)


def _refit(
    refitter: Refitter,
    history: TargetHistory,
    graph: Graph,
    job: tuple[tuple[int, list[_ToScore]], ...],
) -> list[_Refit]:
    """The fits of one job, in parallel."""

    def fit(until: int, items: list[_ToScore]) -> _Refit:
        log_odds = refitter.refit(until, [item.step for item in items])
        return _Refit(history.as_of(until), {item: log_odds[item.step] for item in items})

    with ThreadPoolExecutor() as pool:
        return list(pool.map(fit, *zip(*job, strict=True)))


def _scored(
    refits: Iterable[_Refit],
    refitter: Refitter,
    store: Store,
    delay: int,
    start: splits.Split,
    budget: int | None,
) -> Iterator[pd.DataFrame]:
    """Each step's scores and alerts.

    A fit's calibration and threshold come from the latest labelled steps, with the log-odds that
    earlier fits gave them before their labels were known.
    """
    out_of_sample = dict(refitter.validation)
    for targets, results in refits:
        known = sorted(out_of_sample.keys() & targets, reverse=True)
        validation: list[int] = []
        for step in known:
            cases = sum(int((targets[s] == ILLICIT).sum()) for s in validation)
            if len(validation) < len(refitter.validation) or cases < splits.MIN_VALIDATION_CASES:
                validation.append(step)
        past = np.concatenate([out_of_sample[step] for step in validation])
        labels = np.concatenate([targets[step] for step in validation])
        past, labels = past[labels != UNKNOWN], labels[labels != UNKNOWN]
        calibration = UNCALIBRATED if start.positives_only else calibrate(past, labels)
        lowest = float(calibration.score(np.array(refitter.lowest_threshold)))
        rule = AlertRule.fit(
            labels, calibration.score(past), budget, start.positives_only, lowest=lowest
        )
        for (step, wait), log_odds in results.items():
            if wait == delay:
                out_of_sample[step] = log_odds
            score = calibration.score(log_odds)
            yield store.txs(step)[["id", "time", "label", "has_addresses"]].assign(
                step=step,
                delay=wait,
                score=score,
                rank=ranks(score),
                ranked=len(score),
                alert=rule.alerts(score),
            )
