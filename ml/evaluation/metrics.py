"""Metrics for the illicit class, with confidence intervals where there are enough cases."""

import math
from collections.abc import Mapping
from itertools import pairwise
from statistics import fmean, stdev
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from ml.evaluation.results import (
    BudgetMetrics,
    CalibrationBand,
    Drift,
    Metrics,
    PeriodSummary,
    Rate,
    Seeds,
    Spread,
    StepSummary,
    Summary,
)
from ml.splits import ELLIPTIC_STEPS
from ml.subgraph import ILLICIT

ENOUGH_CASES = 10  # of each class, for a verdict
RESAMPLES = 200
BUDGETS = (10, 25, 50, 100, 250, 500)  # alerts a step
ELLIPTIC_PERIODS = ((35, 42), (43, 49))  # a dark market closed at step 43
TITLES: dict[Rate, str] = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "pr_auc": "PR-AUC",
    "roc_auc": "ROC-AUC",
}
_AREAS: tuple[Rate, ...] = ("roc_auc", "pr_auc")


class _Ranking:
    """Rows counted by distinct score, best first. One sort then serves every resample."""

    def __init__(
        self, labels: ArrayLike, scores: ArrayLike, alerts: ArrayLike, weights: ArrayLike | None
    ) -> None:
        illicit, scores = np.asarray(labels) == ILLICIT, np.asarray(scores, np.float64)
        # Licit rows between two illicit scores are interchangeable, so they share one level.
        marks = np.unique(-scores[illicit])
        level = np.searchsorted(marks, -scores) + np.searchsorted(marks, -scores, "right")
        cell = (level * 2 + illicit) * 2 + np.asarray(alerts, bool)
        self.cell, self.cells = cell, 8 * len(marks) + 4
        each = np.broadcast_to(np.asarray(1 if weights is None else weights, float), len(cell))
        counts = np.bincount(cell, each, self.cells)
        self.counts = counts.round().astype(np.int64).reshape(-1, 2, 2)

    def resampled(self, rng: np.random.Generator) -> NDArray[np.int64]:
        total = self.counts.sum()
        return rng.multinomial(total, self.counts.ravel() / total).reshape(self.counts.shape)


def _measure(counts: NDArray[np.int64]) -> Metrics:
    """`counts[level, illicit, alerted]`."""
    (tn, fp), (fn, tp) = counts.sum(axis=0).tolist()
    licit, illicit = counts.sum(axis=2).T
    found, raised = illicit.cumsum(), (illicit + licit).cumsum()
    both = bool(tp + fn and tn + fp)
    return {
        "cases": tn + fp + fn + tp,
        "illicit": tp + fn,
        "accuracy": _share(tp + tn, tn + fp + fn + tp),
        "precision": _share(tp, tp + fp),
        "recall": _share(tp, tp + fn),
        "f1": _share(2 * tp, 2 * tp + fp + fn) if tp + fn else None,
        "roc_auc": _share(licit @ (found - illicit / 2), (tp + fn) * (tn + fp)),
        "pr_auc": _share(illicit @ (found / raised.clip(1)), tp + fn) if both else None,
        "tn": tn,
        "fp": fp,
        "fn": fn,
        "tp": tp,
    }


def _share(part: float, total: float) -> float | None:
    return float(part / total) if total else None


def measure(
    labels: ArrayLike, scores: ArrayLike, alerts: ArrayLike, weights: ArrayLike | None = None
) -> Metrics:
    """The six metrics and the confusion matrix; None where one is undefined.

    PR-AUC is average precision, as in scikit-learn.
    """
    return _measure(_Ranking(labels, scores, alerts, weights).counts)


def summarise(rows: pd.DataFrame) -> Summary:
    """`measure` of rows with `label`, `score` and `alert`, with 95% `intervals`.

    They are Wilson's for the shares, and bootstrapped for the areas. Where cases are not `enough`
    for a verdict, there are none. Rows of a sample have a `weight`.
    """
    ranking = _Ranking(rows["label"], rows["score"], rows["alert"], rows.get("weight"))
    result = _measure(ranking.counts)
    tn, fp, fn, tp = result["tn"], result["fp"], result["fn"], result["tp"]
    if min(tp + fn, tn + fp) < ENOUGH_CASES:
        return {**result, "enough": False, "intervals": {}}
    intervals: dict[Rate, list[float]] = {
        "recall": _wilson(tp, tp + fn),
        # F1 rises with the share of hits among hits, misses and false alerts.
        "f1": [2 * share / (1 + share) for share in _wilson(tp, tp + fn + fp)],
    }
    if tp + fp:
        intervals["precision"] = _wilson(tp, tp + fp)
    rng = np.random.default_rng(0)
    draws = [_measure(ranking.resampled(rng)) for _ in range(RESAMPLES)]
    for area in _AREAS:
        values = [value for draw in draws if (value := draw[area]) is not None]
        intervals[area] = np.quantile(values, [0.025, 0.975]).tolist()
    return {**result, "enough": True, "intervals": intervals}


def over_seeds(rows: Mapping[int, pd.DataFrame]) -> Seeds | None:
    """Each rate's mean and spread, from each seed's rows. None for a single seed."""
    if len(rows) < 2:
        return None
    results = [measure(r["label"], r["score"], r["alert"], r.get("weight")) for r in rows.values()]
    rates: dict[Rate, Spread] = {}
    for rate in TITLES:
        values = [value for result in results if (value := result[rate]) is not None]
        if len(values) == len(rows):
            rates[rate] = {"mean": fmean(values), "sd": stdev(values), "values": values}
    return {"seeds": list(rows), "rates": rates}


def with_steps_repeated(rows: pd.DataFrame, repeats: NDArray[np.int64]) -> pd.DataFrame:
    """The rates, NaN where undefined, for each row of `repeats`: how often to count each step."""
    ranking = _Ranking(rows["label"], rows["score"], rows["alert"], None)
    step = np.unique(rows["step"], return_inverse=True)[1]
    by_step = csr_array(
        (np.ones(len(rows), np.int64), (ranking.cell, step)), (ranking.cells, repeats.shape[1])
    )
    results = [_measure((by_step @ draw).reshape(-1, 2, 2)) for draw in repeats]
    return pd.DataFrame(results, columns=list(TITLES), dtype=float)


def defined(result: Metrics, rate: Rate) -> float:
    """A rate that the caller knows to be defined, as recall and the areas are with enough cases."""
    if (value := result[rate]) is None:
        raise ValueError(f"{rate} is undefined")
    return value


def _wilson(hits: int, trials: int) -> list[float]:
    z = 1.96
    reach = z * math.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    return [min(max((hits + z**2 / 2 + side) / (trials + z**2), 0), 1) for side in (-reach, reach)]


def untagged(rows: pd.DataFrame, tagged_senders: pd.DataFrame) -> Summary | None:
    """Without the senders that had a tag at the time, if there are any: a rule finds those."""
    if "id" not in rows:  # the validation rows of a run of format 1
        return None
    was_tagged = rows["id"].isin(tagged_senders.index[tagged_senders["was_tagged"].astype(bool)])
    return summarise(rows[~was_tagged]) if was_tagged.any() else None


def per_step(rows: pd.DataFrame) -> list[StepSummary]:
    return [{"step": cast(int, step), **summarise(part)} for step, part in rows.groupby("step")]


def periods(rows: pd.DataFrame, all_steps: list[int]) -> list[PeriodSummary]:
    """On Elliptic, results before and after the market closed. Elsewhere, none."""
    if all_steps != ELLIPTIC_STEPS:
        return []
    parts = (rows[rows["step"].between(*ends)] for ends in ELLIPTIC_PERIODS)
    return [
        {"steps": f"{part['step'].min()}-{part['step'].max()}", **summarise(part)}
        for part in parts
        if len(part)
    ]


def at_budgets(rows: pd.DataFrame, budgets: list[int]) -> list[BudgetMetrics]:
    """Precision and recall if each step's top K were alerts.

    `rank` counts from 1 among all of a step's `ranked` transactions, since unlabelled ones use up
    the budget too.
    """
    results, sizes = [], rows.groupby("step")["ranked"].max() if "ranked" in rows else None
    for budget in budgets:
        result = measure(rows["label"], rows["score"], rows["rank"] <= budget, rows.get("weight"))
        results.append(
            BudgetMetrics(
                alerts_per_step=budget,
                precision=result["precision"],
                recall=result["recall"],
                tp=result["tp"],
                fp=result["fp"],
                unlabelled=None
                if sizes is None
                else max(int(sizes.clip(upper=budget).sum()) - result["tp"] - result["fp"], 0),
            )
        )
    return results


def calibration(rows: pd.DataFrame) -> list[CalibrationBand]:
    """The share of illicit rows in each band of scores, beside the band's mean score."""
    edges = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, np.inf)
    bands = (rows[rows["score"].between(*ends, inclusive="left")] for ends in pairwise(edges))
    return [
        {
            "score": float(band["score"].mean()),
            "illicit_share": float((band["label"] == ILLICIT).mean()),
            "cases": len(band),
        }
        for band in bands
        if len(band)
    ]


def drift(rows: pd.DataFrame, validation: Summary, rate: Rate = "pr_auc") -> Drift | None:
    """Whether the newest labels show decay: results from the step where it set in, or None.

    On the newest steps that hold enough cases, `rate` must be under two thirds of validation's,
    with intervals that do not overlap. The span then grows backwards while steps are as poor.
    """
    cases = (rows["label"] == ILLICIT).groupby(rows["step"]).sum().iloc[::-1]
    starts = cases.index[cases.cumsum() >= min(3 * ENOUGH_CASES, cases.sum())]
    since = starts[0]
    recent = summarise(rows[rows["step"] >= since])
    if not (validation["enough"] and recent["enough"]):
        return None
    limit = 2 / 3 * defined(validation, rate)
    overlap = recent["intervals"][rate][1] >= validation["intervals"][rate][0]
    if defined(recent, rate) >= limit or overlap:
        return None
    for step in starts[1:]:
        part = rows[rows["step"] == step]
        if cases[step] >= ENOUGH_CASES:
            if (measure(part["label"], part["score"], part["alert"])[rate] or 0) >= limit:
                break
            since = step
    return {"since": int(since), "rate": rate, **summarise(rows[rows["step"] >= since])}
