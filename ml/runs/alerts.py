"""Which scores become alerts, and the CSV that lists them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cypher.support.files import whole
from ml.outputs import check_file
from ml.subgraph import ILLICIT

FIRST_COLUMNS = ["id", "step", "score", "alert"]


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
    ) -> AlertRule:
        """The threshold with the best F1, among those that flag at most half the licit rows.

        Without licit labels F1 is unknown, and recall² / alerts, which is proportional to
        precision times recall, stands in for it (Lee and Liu, 2003).
        """
        levels, level = np.unique(-np.asarray(scores, np.float64), return_inverse=True)
        found = np.bincount(level, np.asarray(labels) == ILLICIT).cumsum()
        raised = np.bincount(level, _or_ones(weights, len(level))).cumsum()
        merit = found**2 / raised if positives_only else found / (raised + found[-1])
        # A weak model gets its best F1 by alerting on everything, which helps nobody.
        useful = raised - found <= (raised[-1] - found[-1]) / 2
        if not useful.any():
            return cls(float(np.nextafter(-levels[0], np.inf)), per_step)
        best = int(np.argmax(merit[useful]))
        # Halfway to the next score, so that a clean gap between the classes leaves a margin.
        return cls(-float(levels[best : best + 2].mean()), per_step)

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


def write_csv(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    """Write scored rows, frame by frame, whole or not at all. Labels are left out."""
    check_file(path, "CSV")
    with whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for frame in frames:
            rest = frame.columns.difference([*FIRST_COLUMNS, "label"], sort=False)
            table = frame[[*FIRST_COLUMNS, *rest]].astype({"alert": int})
            for column in table.select_dtypes(["str", "object"]):
                table[column] = as_text(table[column])
            table.to_csv(file, header=not file.tell(), index=False, lineterminator="\n")
        if not file.tell():
            file.write(",".join(FIRST_COLUMNS) + "\n")


def as_text(cells: pd.Series[str]) -> pd.Series[str]:
    """An apostrophe before each cell that a spreadsheet would run as a formula."""
    # The csv module would not quote a lone carriage return. And where a spreadsheet splits at
    # semicolons or tabs, a cell starts after each of those too.
    text = cells.astype("str").str.replace("\r", "\n")
    return text.str.replace(r"(^|[;\t\n])(\s*[=+\-@])", r"\1'\2", regex=True)
