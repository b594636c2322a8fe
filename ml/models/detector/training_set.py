"""The detector's training and validation data, and the fits and choices that are made on it."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import cycle

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from ml.features import MAGNN_LOGIT, describe
from ml.models.detector.boosting import BoostedTrees, boost, varying_columns
from ml.models.detector.inputs import Inputs
from ml.models.detector.sampling import Sample, sample
from ml.models.detector.stacking import StackedMagnn
from ml.models.interface import Ablation, Findings, Scores, Stacking
from ml.splits.target_history import Targets

# A saved model scores steps that lie further and further past its last labels. To match that, its
# training steps cycle through these label delays.
MIXED_DELAYS = (1, 2, 1, 4, 1, 8)
RESAMPLES = 100
CLEAR_GAIN = 0.01  # of PR-AUC; seeds alone differ by about this much


@dataclass(frozen=True)
class TrainingSet:
    """`delay` is the label delay in use, or None for a model that is fitted only once."""

    builder: Inputs
    train: Targets
    val: Targets
    seed: int
    delay: int | None = None
    stack: StackedMagnn | None = None

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        """The inputs with which a step is scored, given the labels as of `known_until`."""
        inputs = self.builder.inputs(step, known_until)
        if self.stack is None:
            return inputs
        return inputs.assign(**{MAGNN_LOGIT.name: self.stack.for_scoring(step)})

    @cached_property
    def training(self) -> Sample:
        return self._examples(self.train)

    @cached_property
    def validation(self) -> Sample:
        return sample(self.val, self._validation_inputs, self.seed)

    def choose(self) -> tuple[BoostedTrees, Stacking | None]:
        """Fit on the training steps, with MAGNN's logit only if validation clearly favours it."""
        columns = varying_columns(self.training)
        if self.stack is None:
            return boost([(self.training, columns)], self.seed)[0], None
        columns = [name for name in columns if name != MAGNN_LOGIT.name]
        choices = [columns, [*columns, MAGNN_LOGIT.name]]
        models = boost([(self.training, choice) for choice in choices], self.seed)
        plain, stacked = (model.log_odds(self.validation.x) for model in models)
        without, with_it = self._pr_auc(plain), self._pr_auc(stacked)
        used = with_it - without >= CLEAR_GAIN and self._significantly_better(stacked, plain)
        return models[used], Stacking(with_magnn=with_it, without_magnn=without, used=used)

    def after(self, stacking: Stacking | None) -> TrainingSet:
        """Without MAGNN, unless `choose` chose it. The copy also drops the cached samples."""
        return replace(self, stack=self.stack if stacking and stacking.used else None)

    def ablate(self, model: BoostedTrees) -> Findings:
        """Validation PR-AUC of `model`, and of the same trees without each group of features."""
        groups = {name: describe(name).group for name in model.columns}
        left_out = list(dict.fromkeys(groups.values()))
        rest = ([name for name in groups if groups[name] != group] for group in left_out)
        models = boost([(self.training, columns) for columns in rest], self.seed)
        everything, *without = (
            self._pr_auc(one.log_odds(self.validation.x)) for one in (model, *models)
        )
        rows = [Ablation(group=g, pr_auc=value) for g, value in zip(left_out, without, strict=True)]
        return Findings(validation_pr_auc=everything, ablation=rows)

    def validate(self, model: BoostedTrees) -> dict[int, Scores]:
        """The log-odds of every transaction of the validation steps."""
        return {step: model.log_odds(self._validation_inputs(step)) for step in self.val}

    def refit(self) -> BoostedTrees:
        """Fit on the training and validation steps together."""
        parts = (self.train, self.val)
        steps = sorted(self.train.keys() | self.val.keys())
        both = {s: reduce(np.maximum, [part[s] for part in parts if s in part]) for s in steps}
        examples = self._examples(both)
        return boost([(examples, varying_columns(examples))], self.seed)[0]

    def _examples(self, targets: Targets) -> Sample:
        steps = sorted(self.train.keys() | self.val.keys(), reverse=True)
        delays = dict(zip(steps, cycle([self.delay] if self.delay else MIXED_DELAYS)))
        examples = sample(targets, lambda s: self.builder.inputs(s, s - delays[s]), self.seed)
        if self.stack is None:
            return examples
        return examples.with_column(MAGNN_LOGIT.name, self.stack.for_training)

    def _validation_inputs(self, step: int) -> pd.DataFrame:
        return self.inputs(step, max(self.train) if self.delay is None else step - self.delay)

    def _pr_auc(self, scores: Scores, counts: Scores | int = 1) -> float:
        rows = self.validation.rows
        weights = rows["stands_for"] * counts
        return float(average_precision_score(rows["label"], scores, sample_weight=weights))

    def _significantly_better(self, scores: Scores, others: Scores) -> bool:
        """Whether `scores` win in 95% of the paired resamples of a Bayesian bootstrap."""
        random = np.random.default_rng(self.seed)
        draws = (random.exponential(size=len(scores)) for _ in range(RESAMPLES))
        wins = sum(self._pr_auc(scores, draw) > self._pr_auc(others, draw) for draw in draws)
        return wins >= 0.95 * RESAMPLES
