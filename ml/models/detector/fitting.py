"""How both detectors fit their trees: for a saved run, and for a backtest."""

import logging
from dataclasses import replace

import numpy as np

from ml.models.calibration import UNCALIBRATED, calibrate
from ml.models.detector.boosting import BoostedTrees
from ml.models.detector.inputs import Inputs
from ml.models.detector.refitter import DetectorRefitter
from ml.models.detector.stacking import StackedMagnn
from ml.models.detector.training_set import TrainingSet
from ml.models.interface import Findings, Scores
from ml.splits import Split
from ml.store import Store
from ml.subgraph import UNKNOWN

log = logging.getLogger(__name__)


def fit_trees(
    builder: Inputs, store: Store, split: Split, seed: int, stack: StackedMagnn | None = None
) -> tuple[BoostedTrees, Findings, dict[int, Scores]]:
    """The final trees, and what was found and scored on validation before they were refitted."""
    train, val = (
        {step: split.targets(store.txs(step), step, part) for step in split.steps(part)}
        for part in ("train", "val")
    )
    training_set = TrainingSet(builder, train, val, seed, stack=stack)
    trained, stacking = training_set.choose()
    log.info("Leaving out each group of features in turn")
    findings = training_set.ablate(trained)
    findings.stacking = stacking

    validation = training_set.validate(trained)
    log_odds, labels = (np.concatenate([*by_step.values()]) for by_step in (validation, val))
    known = labels != UNKNOWN
    calibration = (
        UNCALIBRATED if split.positives_only else calibrate(log_odds[known], labels[known])
    )
    trees = replace(training_set.after(stacking).refit(), calibration=calibration)
    return trees, findings, {step: calibration.score(z) for step, z in validation.items()}


def start_backtest(
    builder: Inputs, first: Split, seed: int, delay: int, stack: StackedMagnn | None = None
) -> DetectorRefitter:
    targets = builder.history.as_of(first.until)
    train, val = ({s: targets[s] for s in first.steps(part)} for part in ("train", "val"))
    training_set = TrainingSet(builder, train, val, seed, delay, stack)
    trees, stacking = training_set.choose()
    return DetectorRefitter(training_set.after(stacking), delay, training_set.validate(trees))
