"""From a model's log-odds to probabilities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from ml.models.interface import Scores


class Calibration(NamedTuple):
    slope: float
    intercept: float

    def score(self, log_odds: Scores) -> Scores:
        scores: Scores = expit(self.slope * log_odds + self.intercept)
        return scores


UNCALIBRATED = Calibration(1, 0)


def calibrate(log_odds: Scores, labels: NDArray[np.int8]) -> Calibration:
    """Platt scaling, regularised towards the identity for when cases are few."""

    def loss(parameters: NDArray[np.float64]) -> float:
        z = parameters[0] * log_odds + parameters[1]
        return float(
            np.sum(np.logaddexp(0, z) - labels * z) + np.sum((parameters - UNCALIBRATED) ** 2)
        )

    # A positive slope keeps the ranking, whatever validation looked like.
    return Calibration(*minimize(loss, UNCALIBRATED, bounds=[(0.1, None), (None, None)]).x.tolist())
