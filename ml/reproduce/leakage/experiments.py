"""The leakage paper's fits: three models, a random split, and a forest without the time step."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cypher.counts import PARTS
from ml import splits
from ml.classifiers import CLASSIFIERS, Classifier
from ml.reproduce.kept import Record
from ml.reproduce.study import Study, among, by_period, judge
from ml.scoring.explaining import SAMPLE

log = logging.getLogger(__name__)

MODELS = ("logistic", "forest", "boosting")
FEATURES = "all"
TIME_STEP = "time_step"
TOP = 10


@dataclass(frozen=True)
class Fit:
    seed: int
    model: str = "forest"
    split: str = "temporal"
    time_step: bool = True

    @property
    def name(self) -> str:
        return f"{self.model}-{self.split}-{'with' if self.time_step else 'no'}-step-{self.seed}"


def fits(seed: int) -> list[Fit]:
    variants = [Fit(seed, split="random"), Fit(seed, time_step=False)]
    return [*(Fit(seed, model) for model in MODELS), *variants]


def run(study: Study, fit: Fit) -> Record:
    """Fit on "train" alone: the paper gives the validation steps no part in it."""
    split, x, recipe = study.split, study.matrix(FEATURES), CLASSIFIERS[fit.model]
    log.info(
        "Fitting the %s: %s split%s, seed %d",
        *(recipe.title, fit.split, ", no time step" * (not fit.time_step), fit.seed),
    )
    if fit.split == "random":
        split = splits.shuffled(split.rows, fit.seed)
    if fit.time_step:
        x = np.column_stack([split.rows["step"].to_numpy(np.float32), x])
    train, val, test = (among(split, part) for part in PARTS)
    classifier = recipe.fit(x[train], split.rows["label"][train], fit.seed)
    scores = classifier.score(x[test])
    record: Record = {
        "val": judge(split.rows[val], classifier.score(x[val])),
        "test": judge(split.rows[test], scores),
    }
    if fit == Fit(fit.seed, fit.model):
        record |= {"scores": scores.tolist(), "periods": by_period(study, scores)}
    if fit == Fit(fit.seed):
        record["shap"] = _shap(classifier, x[test], fit.seed)
    return record


def _shap(forest: Classifier, x: NDArray[np.float32], seed: int) -> Record:
    """Each column's mean |SHAP| in a sample, and the sample itself for the largest of them."""
    log.info("Computing SHAP values")
    sample = x[np.random.default_rng(seed).permutation(len(x))[:SAMPLE]]
    contributions, _ = forest.shap(sample)
    effects = np.abs(contributions).mean(axis=0)
    top = np.argsort(-effects, kind="stable")[:TOP]
    return {
        "effects": effects.tolist(),
        "top": top.tolist(),
        "values": sample[:, top].T.tolist(),
        "contributions": contributions[:, top].T.tolist(),
    }
