"""The HBTBD paper's fits. One job trains an encoder once, and then everything that reads it."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from cypher.counts import PARTS
from ml import encoders, splits
from ml.classifiers import CLASSIFIERS
from ml.encoders import ENCODERS, Example, Training
from ml.models import PAPER_FOREST
from ml.models.embedded import example
from ml.reproduce.hbtbd.dataset import Totals
from ml.reproduce.kept import Record
from ml.reproduce.study import Study, among, by_period, judge

log = logging.getLogger(__name__)

CLASSIFIER_TITLES = {PAPER_FOREST: "forest", "svm": "SVM"}
SHUFFLED_SIZES = (20, 40, 60, 80)  # per cent
TRAINING_SIZES = (*SHUFFLED_SIZES, 100)
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101) ** 2  # dense where a ROC curve bends

type Matrix = NDArray[np.float32]
type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Fit:
    encoder: str | None
    features: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.encoder or 'none'}-{self.features}-{self.seed}"

    @property
    def title(self) -> str:
        return ENCODERS[self.encoder].title if self.encoder else "none"


def fits(seed: int) -> list[Fit]:
    return [Fit(name, features, seed) for name in (*ENCODERS, None) for features in ("LF", "AF")]


def run(study: Study, fit: Fit) -> Record:
    x, record = study.matrix(fit.features), {}
    if fit.encoder:
        embeddings = study.kept.array(fit.name, partial(_embed, study, fit, fit.encoder))
        x = np.hstack([x, embeddings])
        if fit.features == "AF":
            record = _embeddings_alone(study, embeddings, fit.seed)
    log.info("Fitting classifiers: %s, encoder %s, seed %d", fit.features, fit.title, fit.seed)
    return record | {
        title: _classify(study, x, name, fit.seed) for name, title in CLASSIFIER_TITLES.items()
    }


def _embed(study: Study, fit: Fit, name: str) -> Matrix:
    """Fitted on "train" and stopped on "val". Test steps come too, without their labels."""
    lifetime = Totals.left_in(study.store)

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


def _classify(study: Study, x: Matrix, name: str, seed: int) -> Record:
    """Table 4 and Figure 8: fitted before the test period and, as the authors did, inside it."""
    rows, test = study.split.rows, among(study.split, "test")
    classifier = CLASSIFIERS[name].fit(x[~test], rows["label"][~test], seed)
    scores = classifier.score(x[test])
    inside = among(splits.shuffled(rows[test], seed), "train")
    return {
        "before": judge(rows[test], scores),
        "inside": judge(
            rows[test][~inside], _scores(name, x[test], rows[test], inside, ~inside, seed)
        ),
        "periods": by_period(study, scores),
        "weights": classifier.weights.tolist(),
    }


def _embeddings_alone(study: Study, embeddings: Matrix, seed: int) -> Record:
    """Figure 9, on the test steps, and Figure 10, on all steps shuffled."""
    rows, test = study.split.rows, among(study.split, "test")
    sizes, shuffled = [], []
    for size in TRAINING_SIZES:
        train = sample(rows["label"], ~test, size, seed)
        scores = _scores("svm", embeddings, rows, train, test, seed)
        sizes.append({"training_size": size, **judge(rows[test], scores)})
    for size in SHUFFLED_SIZES:
        train = sample(rows["label"], np.ones(len(rows), bool), size, seed)
        scores = _scores("svm", embeddings, rows, train, ~train, seed)
        curve = np.interp(FALSE_POSITIVE_RATES, *roc_curve(rows["label"][~train], scores)[:2])
        shuffled.append(
            {"training_size": size, "curve": curve.tolist(), **judge(rows[~train], scores)}
        )
    return {"sizes": sizes, "shuffled": shuffled}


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
