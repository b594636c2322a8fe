"""Ordering the scores below the alerts by how unlike the licit labels a transaction is.

A new kind of crime resembles no illicit label, but it does not resemble the licit ones either.
Neither do most unlabelled transactions, so this alone must never raise an alert.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ml.alert_rule import AlertRule
from ml.models.detector.sampling import count
from ml.models.interface import Scores
from ml.splits import Split
from ml.splits.target_history import Targets
from ml.subgraph import LICIT, UNKNOWN


def applies(split: Split, targets: Targets) -> bool:
    """It needs licit labels, and many transactions that have no label at all."""
    if split.positives_only or split.kind == "random":
        return False
    return count(targets, UNKNOWN) >= count(targets, LICIT)


def choose_ceiling(most: float, log_odds: Scores, labels: NDArray[np.int8]) -> float:
    """The alert threshold that validation gives, if that is below `most`."""
    known = labels != UNKNOWN
    return min(most, AlertRule.fit(labels[known], expit(log_odds[known])).threshold)


def raised(log_odds: Scores, not_licit: Scores, ceiling: float) -> Scores:
    """A score below `ceiling` goes the share `not_licit` of the way up to it."""
    score = expit(log_odds)
    return np.where(score < ceiling, logit(score + (ceiling - score) * not_licit), log_odds)
