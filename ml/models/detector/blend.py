"""The parts of a fitted detector, and how they make one score."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ml.features import MAGNN_LOGIT, UNFAMILIAR
from ml.models.calibration import Calibration
from ml.models.detector import unfamiliar
from ml.models.detector.boosting import BoostedTrees
from ml.models.interface import Scores, ShapValues

FILE = "blend.json"


@dataclass(frozen=True)
class Blend:
    """A weighted mean of log-odds. With a `network_share`, the inputs must hold MAGNN_LOGIT."""

    trees: BoostedTrees
    network_share: float = 0  # of what `recent` leaves
    recent: BoostedTrees | None = None
    recent_share: float = 0
    not_licit: BoostedTrees | None = None
    ceiling: float = 0

    @property
    def reads_network(self) -> bool:
        """Runs of format 1 may have its logit among the trees' columns."""
        return self.network_share > 0 or MAGNN_LOGIT.name in self.trees.columns

    @property
    def lowest_threshold(self) -> float:
        return float(self.trees.calibration.score(logit(self.ceiling)))

    def calibrated(self, calibration: Calibration) -> Blend:
        return replace(self, trees=replace(self.trees, calibration=calibration))

    def log_odds(self, inputs: pd.DataFrame) -> Scores:
        """Before calibration."""
        mean = np.sum([share * trees.log_odds(inputs) for trees, share in self._trees()], axis=0)
        if self.network_share:
            mean += self._network_weight() * inputs[MAGNN_LOGIT.name].to_numpy(np.float64)
        if self.not_licit is None:
            return np.asarray(mean)
        return unfamiliar.raised(mean, expit(self.not_licit.log_odds(inputs)), self.ceiling)

    def score(self, inputs: pd.DataFrame) -> Scores:
        return self.trees.calibration.score(self.log_odds(inputs))

    def explain(self, inputs: pd.DataFrame) -> ShapValues:
        """Exact TreeSHAP, in the log-odds of `score`. Each other part counts as one feature."""
        inputs = inputs.reset_index(drop=True)
        effects, base = pd.DataFrame(index=inputs.index), 0.0
        for trees, share in self._trees():
            found = trees.explain(inputs)
            own = pd.DataFrame(share * found.contributions, columns=found.features)
            effects = effects.add(own, fill_value=0)
            base += share * found.base
        if self.network_share:
            usual = self.trees.explain(inputs[:0]).base
            effects[MAGNN_LOGIT.name] = self._network_weight() * (
                inputs[MAGNN_LOGIT.name].astype(float) - usual
            )
            base += self._network_weight() * usual
        if self.not_licit is not None:
            rest = self.log_odds(inputs) - base - effects.sum(axis=1)
            effects[UNFAMILIAR.name] = rest.where(rest > 1e-9, 0)
            inputs = inputs.assign(**{UNFAMILIAR.name: expit(self.not_licit.log_odds(inputs))})
        slope, intercept = self.trees.calibration
        contributions = slope * effects.to_numpy(np.float64)
        return ShapValues(inputs, list(effects.columns), contributions, slope * base + intercept)

    def save(self, folder: Path) -> None:
        self.trees.save(folder)
        for name, part in vars(self).items():
            if name != "trees" and isinstance(part, BoostedTrees):
                part.save(folder / name)
        numbers = {
            name: getattr(self, name) for name in ("network_share", "recent_share", "ceiling")
        }
        (folder / FILE).write_text(json.dumps(numbers))

    @classmethod
    def load(cls, folder: Path) -> Blend:
        """A run of format 1 has only the trees."""
        numbers = json.loads((folder / FILE).read_text()) if (folder / FILE).exists() else {}
        names = [name for name in ("recent", "not_licit") if (folder / name).exists()]
        parts = {name: BoostedTrees.load(folder / name) for name in names}
        return cls(BoostedTrees.load(folder), **(numbers | parts))

    def _network_weight(self) -> float:
        return self.network_share * (1 - self.recent_share)

    def _trees(self) -> list[tuple[BoostedTrees, float]]:
        usual = (self.trees, (1 - self.network_share) * (1 - self.recent_share))
        return [usual] if self.recent is None else [usual, (self.recent, self.recent_share)]
