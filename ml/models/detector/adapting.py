"""Following the newest cases when those of earlier steps no longer predict them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from ml.models.detector.boosting import BoostedTrees, boost
from ml.models.detector.sampling import Sample
from ml.models.detector.settings import TreeSettings
from ml.subgraph import ILLICIT

PERIOD_CASES = 10  # the fewest in a period, which is one step or more
PROBED = 8  # periods, or a third of them
DECAY = 0.25  # of a case's weight, for each later period
SMALLEST_SHARE = 0.2


def recent_trees(
    examples: Sample, settings: TreeSettings, seed: int
) -> tuple[BoostedTrees, float] | None:
    """Trees on the newest cases and every licit row, and their share of the log-odds, if any."""
    age, illicit = _ages(examples.rows), examples.rows["label"].to_numpy() == ILLICIT
    share = (
        _loss_of_skill(examples, age, settings.fewer_rounds(4), seed) ** 4
    )  # only a large loss counts
    if share < SMALLEST_SHARE:
        return None
    recency, decayed = examples.rows["recency"].to_numpy(), DECAY**age
    decayed *= recency[illicit].sum() / decayed[illicit].sum()
    rows = examples.rows.assign(recency=np.where(illicit, decayed, recency))
    recent = replace(examples, rows=rows).take(~illicit | (age <= 2))
    return boost(recent, settings.fewer_rounds(2), seed), share


def _ages(rows: pd.DataFrame) -> NDArray[np.int64]:
    """How many periods have followed each row's."""
    cases = (rows["label"] == ILLICIT).groupby(rows["step"]).sum()
    ages, age, held = {}, 0, 0
    for step, count in cases.iloc[::-1].items():
        ages[step], held = age, held + count
        if held >= PERIOD_CASES:
            age, held = age + 1, 0
    return np.asarray(rows["step"].map(ages), np.int64)


def _loss_of_skill(
    examples: Sample, age: NDArray[np.int64], settings: TreeSettings, seed: int
) -> float:
    """From 0 to 1: how far older trees' PR-AUC on the newest period is below that on their best."""
    probed = min(PROBED, int(age.max()) // 3)
    if probed < 2:
        return 0
    trees, skill = boost(examples.take(age >= probed), settings, seed), []
    for period in (examples.take(age == at) for at in range(probed)):
        labels, weights = period.rows["label"], period.rows["stands_for"]
        skill.append(
            average_precision_score(labels, trees.log_odds(period.x), sample_weight=weights)
        )
    return float(1 - skill[0] / max(skill))
