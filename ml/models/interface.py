"""What training, scoring, explaining and saved runs need from a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.splits import Split
from ml.store import Store
from ml.store.workers import Workers

type Scores = NDArray[np.float64]

OTHER_FEATURES = (
    "this run was trained on the named features of another release; "
    "train again with `txsift ml train`"
)


@dataclass(frozen=True)
class Explanation:
    """SHAP values. `base` plus a row of `contributions` is the model's raw output for that row."""

    # A column that stands for a whole embedding, and so has no value.
    EMBEDDING: ClassVar[str] = "pattern of its neighbourhood (embedding)"

    values: pd.DataFrame
    contributions: NDArray[np.float64]
    base: float


class Model(Protocol):
    """Built from its name and a seed, then either fitted or loaded."""

    probabilities: bool  # whether scores are calibrated
    notes: list[str]  # what the user should know about this fit

    def fit(self, store: Store, split: Split, workers: Workers) -> dict[int, Scores]:
        """Fit on "train", score each step of "val", then refit on both. Returns those scores.

        The store holds every step up to `split.until`. Labels come from `split.targets` alone.
        """
        ...

    def score(self, store: Store, step: int) -> Scores:
        """From 0 to 1, for each row of `store.txs(step)`. Reads no other step, and no label."""
        ...

    def explain(self, store: Store, step: int, positions: NDArray[np.int64]) -> Explanation: ...

    def attention(self, store: Store, step: int, position: int) -> pd.DataFrame | None:
        """The metapath instances that MAGNN attends to, or None for a model without it."""
        ...

    def findings(self) -> dict[str, Any]:
        """JSON for the report: `ablation`, `validation_pr_auc` and `stacking`, where measured."""
        ...

    def save(self, folder: Path) -> None:
        """Write data only: loading must not be able to run code."""
        ...

    def load(self, folder: Path) -> None: ...
