"""What training, scoring, explaining, backtests and saved runs need from a model."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field

from ml.features.arrival import Arrivals
from ml.splits import Split
from ml.splits.target_history import TargetHistory
from ml.store import Store
from ml.store.workers import Workers

type Scores = NDArray[np.float64]

FEATURES_CHANGED = (
    "this run was trained on the named features of another release; "
    "train again with `txsift ml train`"
)


@dataclass(frozen=True)
class ShapValues:
    """`base` plus a row of `contributions` is the model's raw output for that row of `inputs`.

    `contributions` has a column for each of `features`. `inputs` may have further columns, which
    the model does not read but which help to put a reason into words.
    """

    inputs: pd.DataFrame
    features: list[str]
    contributions: NDArray[np.float64]
    base: float

    @classmethod
    def concat(cls, parts: Sequence[ShapValues]) -> ShapValues:
        """The rows of several results of one model."""
        inputs = pd.concat([part.inputs for part in parts], ignore_index=True)
        contributions = np.vstack([part.contributions for part in parts])
        return cls(inputs, parts[0].features, contributions, parts[0].base)

    def take(self, rows: ArrayLike) -> ShapValues:
        rows = np.asarray(rows)
        return replace(self, inputs=self.inputs.iloc[rows], contributions=self.contributions[rows])


class Ablation(BaseModel):
    """Validation PR-AUC without one group of features."""

    group: str
    pr_auc: float


class Stacking(BaseModel, serialize_by_alias=True, validate_by_name=True):
    """Validation PR-AUC with and without MAGNN's logit as a feature, and whether it is used."""

    with_magnn: float = Field(validation_alias="with", serialization_alias="with")
    without_magnn: float = Field(validation_alias="without", serialization_alias="without")
    used: bool


class Findings(BaseModel):
    """What a model measured while it was fitted. What it did not measure is not saved."""

    validation_pr_auc: float | None = Field(default=None, exclude_if=lambda value: value is None)
    ablation: list[Ablation] = Field(default=[], exclude_if=operator.not_)
    stacking: Stacking | None = Field(default=None, exclude_if=operator.not_)


class Refitter(Protocol):
    """A model in a backtest. It is pickled for a cluster's workers, and called from threads."""

    @property
    def validation(self) -> dict[int, Scores]:
        """The log-odds of the first split's validation steps, from a fit on its training steps."""
        ...

    @property
    def uses_magnn(self) -> bool: ...

    @property
    def fits_at_once(self) -> int:
        """How many calls of `refit` may run at the same time in one process."""
        ...

    def prepare(self, step: int) -> None:
        """Compute and store what every fit needs of this step."""
        ...

    def refit(self, until: int, steps: Sequence[int]) -> dict[int, Scores]:
        """Fit on the labels known at the end of `until`. Returns the log-odds of `steps`."""
        ...


class Model(Protocol):
    """Built from its name and a seed, then either fitted or loaded."""

    probabilities: bool  # whether scores are calibrated
    notes: list[str]  # what the user should know about this fit
    findings: Findings

    def fit(self, store: Store, split: Split, workers: Workers) -> dict[int, Scores]:
        """Fit on "train", score each step of "val", then refit on both. Returns those scores.

        The store holds every step up to `split.until`. Labels come from `split` alone:
        `targets` to learn from, and `target_history` for features.
        """
        ...

    def score(self, store: Store, step: int) -> Scores:
        """From 0 to 1, for each row of `store.txs(step)`. Reads no other step, and no label."""
        ...

    def explain(self, store: Store, step: int, positions: NDArray[np.int64]) -> ShapValues: ...

    def attention(self, store: Store, step: int, position: int) -> pd.DataFrame | None:
        """The metapath instances that MAGNN attends to, or None for a model without it."""
        ...

    def refitter(self, store: Store, first: Split, history: TargetHistory, delay: int) -> Refitter:
        """Start a backtest, in which step t is scored with `history.as_of(t - delay)`.

        What is fitted or chosen only once uses "train" and "val" of `first`.
        """
        ...

    def save(self, folder: Path) -> None:
        """Write data only: loading must not be able to run code."""
        ...

    def load(self, folder: Path) -> None: ...


class ArrivalModel(Model, Protocol):
    """A model that can score any transactions by themselves, without the rest of their step."""

    def score_arrivals(self, batch: Arrivals) -> Scores: ...

    def explain_arrivals(self, batch: Arrivals) -> ShapValues: ...
