"""Which scores become alerts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.subgraph import ILLICIT


@dataclass(frozen=True)
class AlertRule:
    """Scores from `threshold` up or, if `per_step` is set, that many of each step's highest."""

    threshold: float
    per_step: int | None = None

    @classmethod
    def fit(
        cls,
        labels: ArrayLike,
        scores: ArrayLike,
        per_step: int | None = None,
        positives_only: bool = False,
        weights: ArrayLike | None = None,
        lowest: float = -np.inf,
    ) -> AlertRule:
        """The threshold with the best F1, among those that flag at most half the licit rows.

        Without licit labels F1 is unknown, and recall² / alerts, which is proportional to
        precision times recall, stands in for it (Lee and Liu, 2003). It is never below `lowest`.
        """
        levels, level = np.unique(-np.asarray(scores, np.float64), return_inverse=True)
        found = np.bincount(level, np.asarray(labels) == ILLICIT).cumsum()
        raised = np.bincount(level, _or_ones(weights, len(level))).cumsum()
        merit = found**2 / raised if positives_only else found / (raised + found[-1])
        # A weak model gets its best F1 by alerting on everything, which helps nobody.
        useful = (raised - found <= (raised[-1] - found[-1]) / 2) & (-levels >= lowest)
        if not useful.any():
            return cls(max(float(np.nextafter(-levels[0], np.inf)), lowest), per_step)
        best = int(np.argmax(merit[useful]))
        # Halfway to the next score, so that a clean gap between the classes leaves a margin.
        return cls(max(-float(levels[best : best + 2].mean()), lowest), per_step)

    def alerts(self, scores: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For all the transactions of one step."""
        return self.among(scores, ranks(scores))

    def among(self, scores: NDArray[np.float64], rank: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For any transactions, given each one's rank within its step."""
        if self.per_step is None:
            return scores >= self.threshold
        return (rank <= self.per_step) & ~np.isnan(scores)

    def __str__(self) -> str:
        if self.per_step is None:
            return f"scores of {self.threshold:.3g} or more"
        return f"the {self.per_step:,} highest scores of each step"


def ranks(scores: NDArray[np.float64], weights: ArrayLike | None = None) -> NDArray[np.int64]:
    """1 for the highest score. Ties go to the earlier row. In a sample, rows have `weights`."""
    rank, order = np.empty(len(scores), np.int64), np.argsort(-scores, kind="stable")
    rank[order] = _or_ones(weights, len(scores))[order].cumsum().round()
    return rank


def _or_ones(weights: ArrayLike | None, count: int) -> NDArray[np.float64]:
    return np.ones(count) if weights is None else np.asarray(weights, np.float64)
