"""What training, scoring, explaining, backtests and saved runs need from a model."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field

from ml import model_settings
from ml.features.arrival import Arrivals
from ml.features.arrival_labels import Counts
from ml.models import saving
from ml.splits import Split
from ml.splits.target_history import TargetHistory
from ml.store.steps import Steps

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
    """Validation PR-AUC with and without a network's logit, and whether it is used."""

    with_magnn: float = Field(validation_alias="with", serialization_alias="with")
    without_magnn: float = Field(validation_alias="without", serialization_alias="without")
    used: bool


class Findings(BaseModel):
    """What a model measured while it was fitted. What it did not measure is not saved."""

    validation_pr_auc: float | None = Field(default=None, exclude_if=lambda value: value is None)
    ablation: list[Ablation] = Field(default=[], exclude_if=operator.not_)
    stacking: Stacking | None = Field(default=None, exclude_if=operator.not_)


class Refitter(Protocol):
    """Fits a model at each step of a backtest, giving each fit only the labels known by then.

    It is pickled for a cluster's workers, and called from threads.
    """

    @property
    def validation(self) -> dict[int, Scores]:
        """The log-odds of the first split's validation steps, from a fit on its training steps."""
        ...

    @property
    def uses_magnn(self) -> bool: ...

    @property
    def lowest_threshold(self) -> float:
        """As a model's, in log-odds."""
        ...

    @property
    def fits_at_once(self) -> int:
        """How many calls of `refit` may run at the same time in one process."""
        ...

    def with_history(self, history: TargetHistory) -> Refitter:
        """The same, for these labels."""
        ...

    def prepare(self, step: int) -> None:
        """Compute and store what every fit needs of this step."""
        ...

    def refit(self, until: int, steps: Sequence[int]) -> dict[int, Scores]:
        """Fit on the labels known at the end of `until`. Returns the log-odds of `steps`."""
        ...


class Model(ABC):
    """The base class of every model. A new one needs `fit` and `score`.

    Its own `Settings`, a subclass of `ml.model_settings.Settings`, declares what --set may change.
    """

    Settings: ClassVar[type[model_settings.Settings]] = model_settings.Settings
    probabilities = False  # whether scores are calibrated
    lowest_threshold = 0.0  # a lower score only orders transactions, and is never an alert

    def __init__(self, name: str, seed: int, settings: Any = None) -> None:
        self.name, self.seed = name, seed
        self.settings: Any = settings or self.settings_of(name)()
        self.notes: list[str] = []  # what the user should know about this fit

    @classmethod
    def settings_of(cls, name: str) -> type[model_settings.Settings]:
        return cls.Settings

    @abstractmethod
    def fit(self, store: Steps, split: Split) -> None:
        """Learn from the labels of `split`, in its parts "train" and "val". There are no others."""

    @abstractmethod
    def score(self, store: Steps, step: int) -> Scores:
        """From 0 to 1, for each row of `store.txs(step)`. The store holds only that step."""

    def explain(self, store: Steps, step: int, positions: NDArray[np.int64]) -> ShapValues | None:
        """Of these rows of the step. None for a model that gives no reasons."""
        return None

    def attention(self, store: Steps, step: int, position: int) -> pd.DataFrame | None:
        """The metapath instances that a MAGNN attends to, if one is part of the score."""
        return None

    def save(self, folder: Path) -> None:
        """Write data only: loading must not be able to run code. By default, the attributes."""
        given = ("name", "seed", "settings", "notes")
        state = {name: value for name, value in vars(self).items() if name not in given}
        saving.save(state, folder, self.name)

    def load(self, folder: Path) -> None:
        vars(self).update(saving.load(folder, self.name))


class BuiltIn(Model):
    """One of txsift's own, which is trusted to hold back its validation labels itself."""

    findings = Findings()

    @abstractmethod
    def validated_fit(self, store: Steps, split: Split, ablation: bool) -> dict[int, Scores]:
        """Fit on "train", score each step of "val", then refit on both. Returns those scores."""

    def fit(self, store: Steps, split: Split) -> None:
        self.validated_fit(store, split, ablation=False)

    def refitter(
        self, store: Steps, first: Split, history: TargetHistory, delay: int
    ) -> Refitter | None:
        """A quicker backtest than fitting anew at each step, if the model has one.

        Step t is scored with `history.as_of(t - delay)`. What is fitted or chosen only once uses
        "train" and "val" of `first`.
        """
        return None


class ArrivalModel(Protocol):
    """A model that can score any transactions by themselves, without the rest of their step."""

    counts: dict[str, Counts]  # the labels that it holds

    def score_arrivals(self, batch: Arrivals) -> Scores: ...

    def explain_arrivals(self, batch: Arrivals) -> ShapValues: ...
