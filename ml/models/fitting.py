"""Fitting and scoring by any model. Here is all that a model is handed: see evaluation rule 7."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
import pandas as pd

from cypher.errors import TxsiftError
from ml import models, splits
from ml.model_settings import Values
from ml.models import outside
from ml.models.calibration import log_odds_of
from ml.models.interface import BuiltIn, Model, Refitter, Scores
from ml.splits import Split
from ml.splits.target_history import TargetHistory
from ml.store import Store
from ml.store.steps import Steps
from ml.subgraph import UNKNOWN


@dataclass(frozen=True)
class Choice:
    """A model by name, with its seed and the settings that differ from its defaults."""

    name: str
    seed: int
    settings: Values | None = None

    def entry(self, store: Steps) -> models.ModelEntry:
        return models.entry(self.name, dated=bool(store.window_days))

    def build(self, store: Steps) -> Model:
        return self.entry(store).build(self.name, self.seed, self.settings)


def handed(model: Model, store: Store, steps: Sequence[int]) -> Steps:
    """A user's model gets new memos each time, so that none carries labels from another fit."""
    return store.for_model(
        steps, f"model-{uuid4().hex}" if outside.is_outside(model.name) else "models"
    )


def fit(choice: Choice, store: Store, split: Split) -> Model:
    model, split = choice.build(store), _sealed(store, split)
    model.fit(handed(model, store, split.readable_steps()), split)
    return model


def validated_fit(
    choice: Choice, store: Store, split: Split, ablation: bool = False
) -> tuple[Model, dict[int, Scores]]:
    """The model, and the scores of the validation steps by a fit without their labels."""
    model = choice.build(store)
    if isinstance(model, BuiltIn):
        steps = handed(model, store, split.readable_steps())
        validation = model.validated_fit(steps, _sealed(store, split), ablation)
        return model, {step: _checked(model, store, step, z) for step, z in validation.items()}
    validation = _validation(choice, store, split)
    return fit(choice, store, split), validation


def score(model: Model, store: Store, step: int) -> Scores:
    return _checked(model, store, step, model.score(handed(model, store, [step]), step))


def refitter(
    choice: Choice, store: Store, first: Split, history: TargetHistory, delay: int
) -> Refitter:
    """The start of a backtest."""
    model, first = choice.build(store), first.without("test")
    own = None
    if isinstance(model, BuiltIn):
        own = model.refitter(handed(model, store, store.steps), first, history, delay)
    if own is None:
        validation = {s: log_odds_of(z) for s, z in _validation(choice, store, first).items()}
        own = _FitsAnew(choice, store, history, validation)
    return own


def _sealed(store: Store, split: Split) -> Split:
    """Without the labels of "test".

    Where unlabelled transactions stand in for licit ones, a random split's test cases must not. So
    its test part stays, unlabelled, and mixed with the others that would be tested.
    """
    sealed = split.without("test")
    if not (split.kind == "random" and split.positives_only):
        return sealed
    held = (
        txs.loc[split.targets(txs, step, "test") != UNKNOWN, ["id"]].assign(step=step)
        for step in split.steps("train", "val")
        for txs in [store.txs(step)]
    )
    blank = pd.concat(held).assign(row=np.nan, label=UNKNOWN, part="test")
    return replace(sealed, rows=pd.concat([sealed.rows, blank], ignore_index=True))


def _validation(choice: Choice, store: Store, split: Split) -> dict[int, Scores]:
    model = fit(choice, store, split.within_training())
    return {step: score(model, store, step) for step in split.steps("val")}


def _checked(model: Model, store: Store, step: int, given: object) -> Scores:
    scores, count = np.asarray(given, np.float64), len(store.txs(step))
    if scores.shape != (count,):
        raise TxsiftError(
            f"{model.name} gave scores of the shape {scores.shape} for the {count:,} transactions "
            f"of step {step}; it must give one for each"
        )
    if len(wrong := scores[~((scores >= 0) & (scores <= 1))]):
        raise TxsiftError(
            f"{model.name} gave the score {wrong[0]:g} in step {step}; scores must be from 0 to 1"
        )
    return scores


@dataclass(frozen=True)
class _FitsAnew:
    choice: Choice
    store: Store
    history: TargetHistory
    validation: dict[int, Scores]
    uses_magnn: bool = False
    lowest_threshold: float = -np.inf
    fits_at_once: int = 1

    def with_history(self, history: TargetHistory) -> _FitsAnew:
        return replace(self, history=history)

    def prepare(self, step: int) -> None:
        """The store already holds the inputs."""

    def refit(self, until: int, steps: Sequence[int]) -> dict[int, Scores]:
        split = splits.as_known(self.history.labels.until(until), until)
        model = fit(self.choice, self.store, replace(split, seed=self.choice.seed))
        return {step: log_odds_of(score(model, self.store, step)) for step in steps}
