"""Gradient-boosted trees, by LightGBM."""

import json
import os
import threading
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.errors import TxsiftError
from ml.models.calibration import UNCALIBRATED, Calibration
from ml.models.detector.sampling import Sample
from ml.models.detector.settings import TreeSettings
from ml.models.interface import FEATURES_CHANGED, Scores, ShapValues

SETTINGS = {
    "objective": "binary",
    "max_bin": 63,
    # Whole fits run in parallel instead, which scales better and gives the same trees anywhere.
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}
FITS_AT_ONCE = min(4, os.cpu_count() or 1)  # each holds a copy of the examples
# LightGBM can crash if one thread explains with a model while another predicts with it.
_PREDICTING = threading.Lock()


@dataclass(frozen=True)
class BoostedTrees:
    booster: lightgbm.Booster
    columns: list[str]
    calibration: Calibration = UNCALIBRATED

    def log_odds(self, inputs: pd.DataFrame) -> Scores:
        """Before calibration."""
        if inputs.empty:  # a step may hold nothing but context
            return np.empty(0)
        x = self._matrix(inputs)
        with _PREDICTING:
            return np.asarray(self.booster.predict(x, raw_score=True, num_threads=1))

    def explain(self, inputs: pd.DataFrame) -> ShapValues:
        """Exact TreeSHAP, before calibration."""
        # LightGBM returns the base value with each row, so add one in case there are none.
        x = np.vstack([self._matrix(inputs), np.zeros(len(self.columns), np.float32)])
        with _PREDICTING:
            shap = np.asarray(self.booster.predict(x, pred_contrib=True))
        inputs = inputs.reset_index(drop=True)
        return ShapValues(inputs, self.columns, shap[:-1, :-1], float(shap[-1, -1]))

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "trees.txt").write_bytes(self.booster.model_to_string().encode())
        about = {"columns": self.columns, "calibration": self.calibration}
        (folder / "trees.json").write_text(json.dumps(about))

    @classmethod
    def load(cls, folder: Path) -> BoostedTrees:
        booster = lightgbm.Booster(model_str=(folder / "trees.txt").read_text())
        about = json.loads((folder / "trees.json").read_text())
        return cls(booster, about["columns"], Calibration(*about["calibration"]))

    def check_columns(self, inputs: pd.DataFrame) -> None:
        if not set(self.columns) <= set(inputs.columns):
            raise TxsiftError(FEATURES_CHANGED)

    def _matrix(self, inputs: pd.DataFrame) -> NDArray[np.float32]:
        self.check_columns(inputs)
        return inputs[self.columns].to_numpy(np.float32)


def varying_columns(examples: Sample) -> list[str]:
    """The columns that vary, blanks counting as a value."""
    x = examples.x
    return list(x.columns[(x.min() < x.max()) | (x.isna().any() & x.notna().any())])


def boost(
    examples: Sample,
    settings: TreeSettings,
    seed: int,
    columns: list[str] | None = None,
    rough: bool = False,
) -> BoostedTrees:
    """On one thread. By default it uses the columns that vary. `rough` bins are quicker to find."""
    labels = examples.rows["label"].to_numpy()
    columns = varying_columns(examples) if columns is None else columns
    columns = columns or [examples.x.columns[0]]  # a constant column gives a constant score
    parameters = SETTINGS | {
        "learning_rate": settings.learning_rate,
        "num_leaves": settings.leaves,
        "feature_fraction": settings.feature_fraction,
        "extra_trees": settings.extra_trees,
        "seed": seed,
        # Regularise less on small data, or the trees could not fit a few dozen cases at all.
        "min_data_in_leaf": int(np.clip(len(labels) / 50, 2, 30)),
        "lambda_l2": float(np.clip(labels.sum() / 100, 1, 10)),
    }
    if rough:
        parameters["bin_construct_sample_cnt"] = 2000
    x = examples.x[columns].to_numpy(np.float32)
    data = lightgbm.Dataset(x, labels, weight=examples.weights())
    return BoostedTrees(lightgbm.train(parameters, data, settings.rounds), columns)
