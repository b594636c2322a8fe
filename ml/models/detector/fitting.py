"""What both detectors choose and measure on validation: for a saved run, and for a backtest."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit
from sklearn.metrics import average_precision_score

from ml.features import describe
from ml.models.calibration import UNCALIBRATED, calibrate_known
from ml.models.detector import unfamiliar
from ml.models.detector.blend import Blend
from ml.models.detector.boosting import FITS_AT_ONCE, BoostedTrees, boost
from ml.models.detector.sampling import Sample, sample
from ml.models.detector.training_set import Fit, TrainingSet
from ml.models.examples import targets_of
from ml.models.interface import Ablation, Findings, Scores, Stacking
from ml.splits import Split
from ml.splits.target_history import TargetHistory, Targets
from ml.store.steps import Steps

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Validated:
    """A fit on the training steps, and the parts that its validation leaves for later fits."""

    chosen: TrainingSet
    trees: BoostedTrees
    examples: Sample  # of validation
    log_odds: dict[int, Scores]
    stacking: Stacking | None


def validate(
    offered: TrainingSet, train: Targets, val: Targets, delay: int | None = None
) -> Validated:
    """The network is kept only if it helps. Without a `delay`, no validation label is an input."""
    fit = offered.fit(train)
    inputs = {s: offered.inputs(fit, s, s - delay if delay else max(train)) for s in val}
    examples = sample(val, inputs.__getitem__, offered.seed, offered.settings.recent_cases)
    blend, stacking = replace(fit.blend, not_licit=None, ceiling=0), None
    if blend.network_share:
        alone = replace(blend, network_share=0)
        with_it, without = _pr_auc(examples, blend), _pr_auc(examples, alone)
        stacking = Stacking(with_magnn=with_it, without_magnn=without, used=with_it > without)
        blend = blend if stacking.used else alone
    if offered.ceiling:
        plain = np.concatenate([blend.log_odds(inputs[step]) for step in val])
        ceiling = unfamiliar.choose_ceiling(offered.ceiling, plain, np.concatenate([*val.values()]))
        raised = replace(blend, not_licit=fit.blend.not_licit, ceiling=ceiling)
        if not offered.checks_ceiling or _pr_auc(examples, raised) >= _pr_auc(examples, blend):
            blend = raised
    chosen = replace(offered, network_share=blend.network_share, ceiling=blend.ceiling)
    log_odds = {step: blend.log_odds(inputs[step]) for step in val}
    return Validated(chosen, blend.trees, examples, log_odds, stacking)


def fit_detector(
    offered: TrainingSet, store: Steps, split: Split, ablation: bool
) -> tuple[Fit, Findings, dict[int, Scores]]:
    """The final fit, and what was found and scored on validation before it."""
    train, val = targets_of(store, split, "train"), targets_of(store, split, "val")
    first = validate(offered, train, val)
    findings = _ablate(first, train) if ablation else Findings()
    findings.stacking = first.stacking
    calibration = UNCALIBRATED if split.positives_only else calibrate_known(first.log_odds, val)
    blend, encoder = first.chosen.fit(targets_of(store, split, "train", "val"))
    validation = {step: calibration.score(z) for step, z in first.log_odds.items()}
    return Fit(blend.calibrated(calibration), encoder), findings, validation


def _ablate(first: Validated, train: Targets) -> Findings:
    """Validation PR-AUC of quickly fitted trees: on all features, and without each group."""
    log.info("Leaving out each group of features in turn")
    chosen, examples = first.chosen, first.chosen.examples(train)
    groups = {name: describe(name).group for name in first.trees.columns}

    def without(group: str | None) -> float:
        columns = [name for name in groups if groups[name] != group]
        trees = boost(examples, chosen.settings.fewer_rounds(4), chosen.seed, columns, rough=True)
        return _pr_auc(first.examples, trees)

    names = [*dict.fromkeys(groups.values())]
    with ThreadPoolExecutor(FITS_AT_ONCE) as pool:
        whole, *parts = pool.map(without, [None, *names])
    rows = [Ablation(group=name, pr_auc=part) for name, part in zip(names, parts, strict=True)]
    return Findings(validation_pr_auc=whole, ablation=rows)


def _pr_auc(examples: Sample, model: Blend | BoostedTrees) -> float:
    labels, weights = examples.rows["label"], examples.rows["stands_for"]
    return float(average_precision_score(labels, model.log_odds(examples.x), sample_weight=weights))


@dataclass(frozen=True)
class DetectorRefitter:
    """The detector in a backtest: its parts are chosen once, and fitted again for each step."""

    training_set: TrainingSet
    delay: int
    validation: dict[int, Scores]
    fits_at_once: int = FITS_AT_ONCE

    @classmethod
    def start(cls, offered: TrainingSet, first: Split, delay: int) -> DetectorRefitter:
        targets = offered.builder.history.as_of(first.until)
        train, val = ({s: targets[s] for s in first.steps(part)} for part in ("train", "val"))
        found = validate(offered, train, val, delay)
        return cls(found.chosen, delay, found.log_odds)

    @property
    def uses_magnn(self) -> bool:
        return self.training_set.network_share > 0

    @property
    def lowest_threshold(self) -> float:
        return float(logit(self.training_set.ceiling))

    def with_history(self, history: TargetHistory) -> DetectorRefitter:
        builder = self.training_set.builder.with_history(history)
        return replace(self, training_set=replace(self.training_set, builder=builder))

    def prepare(self, step: int) -> None:
        self.training_set.builder.inputs(step, step - self.delay)

    def refit(self, until: int, steps: Sequence[int]) -> dict[int, Scores]:
        fit = self.training_set.fit(self.training_set.builder.history.as_of(until))
        return {s: fit.blend.log_odds(self.training_set.inputs(fit, s, until)) for s in steps}
