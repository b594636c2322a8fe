"""Gradient-boosted trees, by LightGBM."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.errors import TxsiftError
from ml.models.calibration import UNCALIBRATED, Calibration
from ml.models.detector.sampling import Sample
from ml.models.interface import FEATURES_CHANGED, Scores, ShapValues

ROUNDS = 300
SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": 31,
    # The features overlap heavily, and a tree that sees few of them overfits less.
    "feature_fraction": 0.15,
    "max_bin": 63,
    # Whole fits run in parallel instead, which scales better and gives the same trees anywhere.
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}
FITS_AT_ONCE = min(4, os.cpu_count() or 1)  # each holds a copy of the examples


@dataclass(frozen=True)
class BoostedTrees:
    booster: lightgbm.Booster
    columns: list[str]
    calibration: Calibration = UNCALIBRATED

    def log_odds(self, inputs: pd.DataFrame) -> Scores:
        """Before calibration."""
        if inputs.empty:  # a step may hold nothing but context
            return np.empty(0)
        return np.asarray(self.booster.predict(self._matrix(inputs), raw_score=True, num_threads=1))

    def score(self, inputs: pd.DataFrame) -> Scores:
        return self.calibration.score(self.log_odds(inputs))

    def explain(self, inputs: pd.DataFrame) -> ShapValues:
        """Exact TreeSHAP, in the log-odds of `score`."""
        # LightGBM returns the base value with each row, so add one in case there are none.
        x = np.vstack([self._matrix(inputs), np.zeros(len(self.columns), np.float32)])
        slope, intercept = self.calibration
        shap = slope * np.asarray(self.booster.predict(x, pred_contrib=True))
        return ShapValues(
            inputs.reset_index(drop=True),
            self.columns,
            shap[:-1, :-1],
            float(shap[-1, -1] + intercept),
        )

    def save(self, folder: Path) -> None:
        (folder / "trees.txt").write_bytes(self.booster.model_to_string().encode())
        about = {"columns": self.columns, "calibration": self.calibration}
        (folder / "trees.json").write_text(json.dumps(about))

    @classmethod
    def load(cls, folder: Path) -> BoostedTrees:
        booster = lightgbm.Booster(model_str=(folder / "trees.txt").read_text())
        about = json.loads((folder / "trees.json").read_text())
        return cls(booster, about["columns"], Calibration(*about["calibration"]))

    def _matrix(self, inputs: pd.DataFrame) -> NDArray[np.float32]:
        if not set(self.columns) <= set(inputs.columns):
            raise TxsiftError(FEATURES_CHANGED)
        return inputs[self.columns].to_numpy(np.float32)


def varying_columns(examples: Sample) -> list[str]:
    """The columns that vary, blanks counting as a value."""
    x = examples.x
    return list(x.columns[(x.min() < x.max()) | (x.isna().any() & x.notna().any())])


def boost(fits: Sequence[tuple[Sample, list[str]]], seed: int) -> list[BoostedTrees]:
    """A model for each pair of examples and the columns to use."""
    with ThreadPoolExecutor(FITS_AT_ONCE) as pool:
        return list(pool.map(lambda fit: _boost(fit[0], fit[1], seed), fits))


def _boost(examples: Sample, columns: list[str], seed: int) -> BoostedTrees:
    labels = examples.rows["label"].to_numpy()
    columns = columns or [examples.x.columns[0]]  # a constant column gives a constant score
    settings = SETTINGS | {
        "seed": seed,
        # Regularise less on small data, or the trees could not fit a few dozen cases at all.
        "min_data_in_leaf": int(np.clip(len(labels) / 50, 2, 30)),
        "lambda_l2": float(np.clip(labels.sum() / 100, 1, 10)),
    }
    x = examples.x[columns].to_numpy(np.float32)
    data = lightgbm.Dataset(x, labels, weight=examples.weights())
    return BoostedTrees(lightgbm.train(settings, data, ROUNDS), columns)
