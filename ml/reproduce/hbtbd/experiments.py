"""The HBTBD paper's fits. One job trains an encoder once, and then everything that reads it."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from sklearn.metrics import roc_curve

from cypher.counts import PARTS
from ml import encoders, splits
from ml.classifiers import CLASSIFIERS
from ml.encoders import ENCODERS, Example, Training
from ml.evaluation.results import Metrics
from ml.models import PAPER_FOREST
from ml.models.embedded import example
from ml.optional import Unavailable
from ml.reproduce.checkpoints import JobResult
from ml.reproduce.hbtbd.dataset import Totals
from ml.reproduce.study import PeriodF1, Study, by_period, in_parts, measure

log = logging.getLogger(__name__)

CLASSIFIER_TITLES = {PAPER_FOREST: "forest", "svm": "SVM"}
SHUFFLED_SIZES = (20, 40, 60, 80)  # per cent
TRAINING_SIZES = (*SHUFFLED_SIZES, 100)
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101) ** 2  # dense where a ROC curve bends

type Matrix = NDArray[np.float32]
type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class HbtbdFit:
    encoder: str | None
    features: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.encoder or 'none'}-{self.features}-{self.seed}"

    @property
    def title(self) -> str:
        return ENCODERS[self.encoder].title if self.encoder else "none"


def fits(seed: int) -> list[HbtbdFit]:
    names = [*(name for name in ENCODERS if name != "flow-magnn"), None]  # not in the paper
    return [HbtbdFit(name, features, seed) for name in names for features in ("LF", "AF")]


class ClassifierResult(BaseModel):
    before: Metrics  # fitted before the test period
    inside: Metrics  # fitted on a part of the test period, as in the authors' code
    periods: list[PeriodF1]
    weights: list[float]


class SizeResult(BaseModel):
    """The SVM on embeddings alone, fitted on `training_size` per cent of the rows."""

    training_size: int
    metrics: Metrics
    curve: list[float] | None = None  # recall at FALSE_POSITIVE_RATES


class HbtbdResult(JobResult):
    classifiers: dict[str, ClassifierResult] = Field(default={})  # by title
    sizes: list[SizeResult] = Field(default=[])  # Figure 9
    shuffled: list[SizeResult] = Field(default=[])  # Figure 10


def run(study: Study, fit: HbtbdFit) -> HbtbdResult:
    x, result = study.matrix(fit.features), HbtbdResult()
    if fit.encoder:
        try:
            embeddings = study.checkpoints.array(fit.name, partial(_embed, study, fit, fit.encoder))
        except Unavailable as error:
            return HbtbdResult(missing=str(error))
        x = np.hstack([x, embeddings])
        if fit.features == "AF":
            result.sizes, result.shuffled = _embeddings_alone(study, embeddings, fit.seed)
    log.info("Fitting classifiers: %s, encoder %s, seed %d", fit.features, fit.title, fit.seed)
    for name, title in CLASSIFIER_TITLES.items():
        result.classifiers[title] = _classify(study, x, name, fit.seed)
    return result


def _embed(study: Study, fit: HbtbdFit, name: str) -> Matrix:
    """Fitted on "train" and stopped on "val". Test steps come too, without their labels."""
    lifetime = Totals.saved_in(study.store)

    def example_of(step: int) -> Example:
        given = example(study.store, step, study.split)
        addresses = given.subgraph.adds["address"]
        return replace(
            given,
            features=study.features(step, fit.features),
            address_features=None if lifetime is None else lifetime.reindex(addresses),
        )

    log.info("Training %s on %s, seed %d", fit.title, fit.features, fit.seed)
    examples = map(example_of, study.split.steps(*PARTS))
    encoder = encoders.fit(name, examples, Training(seed=fit.seed), scratch=study.store.folder)
    return study.gather(lambda step: encoder.encode(example_of(step)).embeddings)


def _classify(study: Study, x: Matrix, name: str, seed: int) -> ClassifierResult:
    """Table 4 and Figure 8: fitted before the test period and, as the authors did, inside it."""
    rows, test = study.split.rows, in_parts(study.split, "test")
    classifier = CLASSIFIERS[name].fit(x[~test], rows["label"][~test], seed)
    scores = classifier.score(x[test])
    inside = in_parts(splits.shuffled(rows[test], seed), "train")
    inside_scores = _scores(name, x[test], rows[test], inside, ~inside, seed)
    return ClassifierResult(
        before=measure(rows[test], scores),
        inside=measure(rows[test][~inside], inside_scores),
        periods=by_period(study, scores),
        weights=classifier.weights.tolist(),
    )


def _embeddings_alone(
    study: Study, embeddings: Matrix, seed: int
) -> tuple[list[SizeResult], list[SizeResult]]:
    """Figure 9, on the test steps, and Figure 10, on all steps shuffled."""
    rows, test = study.split.rows, in_parts(study.split, "test")
    sizes, shuffled = [], []
    for size in TRAINING_SIZES:
        train = sample(rows["label"], ~test, size, seed)
        scores = _scores("svm", embeddings, rows, train, test, seed)
        sizes.append(SizeResult(training_size=size, metrics=measure(rows[test], scores)))
    for size in SHUFFLED_SIZES:
        train = sample(rows["label"], np.ones(len(rows), bool), size, seed)
        scores = _scores("svm", embeddings, rows, train, ~train, seed)
        curve = np.interp(FALSE_POSITIVE_RATES, *roc_curve(rows["label"][~train], scores)[:2])
        shuffled.append(
            SizeResult(
                training_size=size, metrics=measure(rows[~train], scores), curve=curve.tolist()
            )
        )
    return sizes, shuffled


def _scores(
    name: str, x: Matrix, rows: pd.DataFrame, train: Mask, test: Mask, seed: int
) -> NDArray[np.float64]:
    return CLASSIFIERS[name].fit(x[train], rows["label"][train], seed).score(x[test])


def sample(labels: pd.Series[int], pool: Mask, percent: int, seed: int) -> Mask:
    """That share of each class in `pool`, and at least one. A larger sample contains a smaller."""
    chosen, order = (
        np.zeros(len(labels), bool),
        np.random.default_rng(seed).permutation(len(labels)),
    )
    for label in labels.unique():
        members = order[(pool & (labels == label).to_numpy())[order]]
        chosen[members[: max(len(members) * percent // 100, 1)]] = True
    return chosen
