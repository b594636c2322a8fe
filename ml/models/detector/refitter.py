"""The detector in a backtest: MAGNN is fitted once, and the trees again for each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ml.models.detector.boosting import FITS_AT_ONCE
from ml.models.detector.training_set import TrainingSet
from ml.models.interface import Scores


@dataclass(frozen=True)
class DetectorRefitter:
    training_set: TrainingSet
    delay: int
    validation: dict[int, Scores]
    fits_at_once: int = FITS_AT_ONCE

    @property
    def uses_magnn(self) -> bool:
        return self.training_set.stack is not None

    def prepare(self, step: int) -> None:
        self.training_set.inputs(step, step - self.delay)

    def refit(self, until: int, steps: Sequence[int]) -> dict[int, Scores]:
        known = self.training_set.builder.history.as_of(until)
        trees = replace(self.training_set, train=known, val={}).refit()
        return {step: trees.log_odds(self.training_set.inputs(step, until)) for step in steps}
