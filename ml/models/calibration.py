"""From a model's log-odds to probabilities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from ml.models.interface import Scores
from ml.splits.target_history import Targets
from ml.subgraph import UNKNOWN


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


def calibrate_known(log_odds: dict[int, Scores], targets: Targets) -> Calibration:
    """On those rows of the steps of `log_odds` that have a label."""
    scores = np.concatenate([*log_odds.values()])
    labels = np.concatenate([targets[step] for step in log_odds])
    return calibrate(scores[labels != UNKNOWN], labels[labels != UNKNOWN])


def log_odds_of(scores: Scores) -> Scores:
    """Finite even for a score of 0 or 1, and in the same order."""
    log_odds: Scores = logit(1e-6 + (1 - 2e-6) * scores)
    return log_odds
