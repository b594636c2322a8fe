"""One fit of the detector: what it learns from, what validation chooses, and the refit."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from ml.features import MAGNN_LOGIT, describe
from ml.models.detector.boosting import Boosted, boost, informative
from ml.models.detector.examples import Examples, sample
from ml.models.detector.inputs import History, Targets
from ml.models.detector.stacking import Stack
from ml.models.interface import Scores

# A saved model scores the next step and ever later ones with the same labels, so its training
# steps take these delays in turn.
MIXED_DELAYS = (1, 2, 1, 4, 1, 8)
RESAMPLES = 100
CLEAR_GAIN = 0.01  # of PR-AUC; seeds alone differ by about this much


@dataclass(frozen=True)
class Course:
    """`delay` is the label delay in use, or None for a model that is fitted once and then kept."""

    history: History
    train: Targets
    val: Targets
    seed: int
    delay: int | None = None
    stack: Stack | None = None

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        """For scoring."""
        inputs = self.history.inputs(step, known_until)
        if self.stack is None:
            return inputs
        return inputs.assign(**{MAGNN_LOGIT.name: self.stack.for_scoring(step)})

    @cached_property
    def training(self) -> Examples:
        return self._examples(self.train)

    @cached_property
    def validation(self) -> Examples:
        return sample(self.val, self._validation_inputs, self.seed)

    def choose(self) -> tuple[Boosted, dict[str, Any] | None]:
        """Trees of the training steps, with MAGNN's logit only if that is clearly the better."""
        columns = informative(self.training)
        if self.stack is None:
            return boost([(self.training, columns)], self.seed)[0], None
        columns = [name for name in columns if name != MAGNN_LOGIT.name]
        choices = [columns, [*columns, MAGNN_LOGIT.name]]
        models = boost([(self.training, choice) for choice in choices], self.seed)
        plain, stacked = (model.log_odds(self.validation.x) for model in models)
        without, with_it = self._pr_auc(plain), self._pr_auc(stacked)
        used = with_it - without >= CLEAR_GAIN and self._surely_better(stacked, plain)
        return models[used], {"with": with_it, "without": without, "used": used}

    def ablate(self, model: Boosted) -> dict[str, Any]:
        """Validation PR-AUC of `model`, and of the same trees without each group of features."""
        groups = {name: describe(name).group for name in model.columns}
        left_out = list(dict.fromkeys(groups.values()))
        rest = ([name for name in groups if groups[name] != group] for group in left_out)
        models = boost([(self.training, columns) for columns in rest], self.seed)
        everything, *without = (
            self._pr_auc(one.log_odds(self.validation.x)) for one in (model, *models)
        )
        rows = [{"group": g, "pr_auc": value} for g, value in zip(left_out, without, strict=True)]
        return {"validation_pr_auc": everything, "ablation": rows}

    def validate(self, model: Boosted) -> dict[int, Scores]:
        """The log-odds of every transaction of the validation steps."""
        return {step: model.log_odds(self._validation_inputs(step)) for step in self.val}

    def refit(self) -> Boosted:
        """On training and validation together."""
        parts = (self.train, self.val)
        steps = sorted(self.train.keys() | self.val.keys())
        both = {s: reduce(np.maximum, [part[s] for part in parts if s in part]) for s in steps}
        examples = self._examples(both)
        return boost([(examples, informative(examples))], self.seed)[0]

    def _examples(self, targets: Targets) -> Examples:
        steps = sorted(self.train.keys() | self.val.keys(), reverse=True)
        delays = dict(zip(steps, cycle([self.delay] if self.delay else MIXED_DELAYS)))
        examples = sample(targets, lambda s: self.history.inputs(s, s - delays[s]), self.seed)
        if self.stack is None:
            return examples
        return examples.with_column(MAGNN_LOGIT.name, self.stack.for_training)

    def _validation_inputs(self, step: int) -> pd.DataFrame:
        return self.inputs(step, max(self.train) if self.delay is None else step - self.delay)

    def _pr_auc(self, scores: Scores, counts: Any = 1) -> float:
        rows = self.validation.rows
        weights = rows["stands_for"] * counts
        return float(average_precision_score(rows["label"], scores, sample_weight=weights))

    def _surely_better(self, scores: Scores, others: Scores) -> bool:
        """In 95% of the paired resamples of a Bayesian bootstrap."""
        random = np.random.default_rng(self.seed)
        draws = (random.exponential(size=len(scores)) for _ in range(RESAMPLES))
        wins = sum(self._pr_auc(scores, draw) > self._pr_auc(others, draw) for draw in draws)
        return wins >= 0.95 * RESAMPLES
