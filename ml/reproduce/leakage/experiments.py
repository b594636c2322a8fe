"""The leakage paper's fits: three models, a random split, and a forest without the time step."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from cypher.counts import PARTS
from ml import splits
from ml.classifiers import CLASSIFIERS, Classifier
from ml.evaluation.results import Metrics
from ml.reproduce.checkpoints import JobResult
from ml.reproduce.study import PeriodF1, Study, by_period, in_parts, measure
from ml.scoring.explaining import SAMPLE
from ml.shapley import classifier_shap

log = logging.getLogger(__name__)

MODELS = ("logistic", "forest", "boosting")
FEATURES = "all"
TIME_STEP = "time_step"
TOP = 10


@dataclass(frozen=True)
class LeakageFit:
    seed: int
    model: str = "forest"
    split: str = "temporal"
    time_step: bool = True

    @property
    def name(self) -> str:
        return f"{self.model}-{self.split}-{'with' if self.time_step else 'no'}-step-{self.seed}"


def fits(seed: int) -> list[LeakageFit]:
    variants = [LeakageFit(seed, split="random"), LeakageFit(seed, time_step=False)]
    return [*(LeakageFit(seed, model) for model in MODELS), *variants]


class ShapSample(BaseModel, ser_json_inf_nan="constants"):
    """Each column's mean |SHAP| in a sample, and the sample itself for the `top` columns."""

    effects: list[float] = Field(default=[])
    top: list[int] = Field(default=[])
    values: list[list[float]] = Field(default=[])
    contributions: list[list[float]] = Field(default=[])
    base: float = 0


class LeakageResult(JobResult):
    """Only each model's main fit has `scores` and `periods`, and only the forest's `shap`."""

    val: Metrics
    test: Metrics
    scores: list[float] = Field(default=[])
    periods: list[PeriodF1] = Field(default=[])
    shap: ShapSample = ShapSample()


def run(study: Study, fit: LeakageFit) -> LeakageResult:
    """Fit on "train" alone: the paper gives the validation steps no part in it."""
    split, x, entry = study.split, study.matrix(FEATURES), CLASSIFIERS[fit.model]
    log.info(
        "Fitting the %s: %s split%s, seed %d",
        *(entry.title, fit.split, ", no time step" * (not fit.time_step), fit.seed),
    )
    if fit.split == "random":
        split = splits.shuffled(split.rows, fit.seed)
    if fit.time_step:
        x = np.column_stack([split.rows["step"].to_numpy(np.float32), x])
    train, val, test = (in_parts(split, part) for part in PARTS)
    classifier = entry.fit(x[train], split.rows["label"][train], fit.seed)
    scores = classifier.score(x[test])
    result = LeakageResult(
        val=measure(split.rows[val], classifier.score(x[val])),
        test=measure(split.rows[test], scores),
    )
    if fit == LeakageFit(fit.seed, fit.model):
        result.scores, result.periods = scores.tolist(), by_period(study, scores)
    if fit == LeakageFit(fit.seed):
        result.shap = _shap(classifier, x[test], fit.seed)
    return result


def _shap(forest: Classifier, x: NDArray[np.float32], seed: int) -> ShapSample:
    log.info("Computing SHAP values")
    sample = x[np.random.default_rng(seed).permutation(len(x))[:SAMPLE]]
    contributions, base = classifier_shap(forest, sample)
    effects = np.abs(contributions).mean(axis=0)
    top = np.argsort(-effects, kind="stable")[:TOP]
    return ShapSample(
        effects=effects.tolist(),
        top=top.tolist(),
        values=sample[:, top].tolist(),
        contributions=contributions[:, top].tolist(),
        base=base,
    )
