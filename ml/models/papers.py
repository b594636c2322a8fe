"""The papers' models: a classifier on the features, with or without an encoder's embeddings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from cypher.errors import TxsiftError
from ml.classifiers import CLASSIFIERS, Classifier, load_classifier
from ml.features import EMBEDDING
from ml.features.named import unfetched_as_blank
from ml.models.interface import FEATURES_CHANGED, Findings, Refitter, Scores, ShapValues
from ml.shapley import classifier_shap
from ml.splits import Split
from ml.splits.target_history import TargetHistory, Targets
from ml.store import Store
from ml.store.workers import Workers
from ml.subgraph import LICIT, UNKNOWN

if TYPE_CHECKING:
    from ml.encoders import Encoder

# With positives only, every other transaction is an example, and a sample of them will do.
MAX_UNLABELLED = 60_000

type Rows = NDArray[np.int64]


class PaperModel:
    """Named `CLASSIFIER` or `ENCODER+CLASSIFIER`."""

    probabilities = False
    classifier: Classifier
    columns: list[str]

    def __init__(self, name: str, seed: int) -> None:
        self.encoder_name, _, classifier = name.rpartition("+")
        self.entry, self.seed = CLASSIFIERS[classifier], seed
        self.encoder: Encoder | None = None
        self.notes: list[str] = []
        self.findings = Findings()

    def fit(self, store: Store, split: Split, workers: Workers) -> dict[int, Scores]:
        self._fit_encoder(store, split)
        steps = split.steps("train", "val")
        targets = {step: split.targets(store.txs(step), step, "train", "val") for step in steps}
        targets = self._sampled(targets, split.positives_only)
        x, y = self._examples(store, targets)
        in_train = np.concatenate(
            [
                split.targets(store.txs(step), step, "train")[labels != UNKNOWN] != UNKNOWN
                for step, labels in targets.items()
            ]
        )
        self.classifier = self.entry.fit(x[in_train], y[in_train], self.seed)
        validation = {step: self.score(store, step) for step in split.steps("val")}
        self.classifier = self.entry.fit(x, y, self.seed)
        return validation

    def score(self, store: Store, step: int) -> Scores:
        return self.classifier.score(self._matrix(store, step))

    def explain(self, store: Store, step: int, positions: Rows) -> ShapValues:
        x, width = self._matrix(store, step, positions), len(self.columns)
        contributions, base = classifier_shap(self.classifier, x)
        values = pd.DataFrame(x[:, :width], columns=self.columns)
        if not store.feature_names:
            values = unfetched_as_blank(values, store.txs(step).iloc[positions])
        if self.encoder is not None:  # one dimension of an embedding means nothing to a reader
            values[EMBEDDING.name] = np.nan
            contributions = np.add.reduceat(contributions, np.arange(width + 1), axis=1)
        return ShapValues(values, list(values.columns), contributions, base)

    def attention(self, store: Store, step: int, position: int) -> pd.DataFrame | None:
        if self.encoder is None:
            return None
        from ml.models.embedded import example

        return self.encoder.attention(example(store, step), position)

    def refitter(self, store: Store, first: Split, history: TargetHistory, delay: int) -> Refitter:
        self._fit_encoder(store, first)
        targets = history.as_of(first.until)
        training = {step: targets[step] for step in first.steps("train")}
        validation = self.log_odds(store, training, first.positives_only, first.steps("val"))
        return PaperRefitter(self, store, history, first.positives_only, validation)

    def log_odds(
        self, store: Store, targets: Targets, positives_only: bool, steps: Sequence[int]
    ) -> dict[int, Scores]:
        """Of `steps`, by a new classifier fitted on `targets`. The model itself is unchanged."""
        x, y = self._examples(store, self._sampled(targets, positives_only))
        classifier = self.entry.fit(x, y, self.seed)
        scores = {step: classifier.score(self._matrix(store, step)) for step in steps}
        return {step: logit(score.clip(1e-6, 1 - 1e-6)) for step, score in scores.items()}

    def save(self, folder: Path) -> None:
        (folder / "columns.json").write_text(json.dumps(self.columns))
        self.classifier.save(folder / "classifier.safetensors")
        if self.encoder is not None:
            self.encoder.save(folder / "encoder.safetensors")

    def load(self, folder: Path) -> None:
        self.columns = json.loads((folder / "columns.json").read_text())
        self.classifier = load_classifier(folder / "classifier.safetensors")
        if self.encoder_name:
            from ml.encoders import Encoder

            self.encoder = Encoder.load(folder / "encoder.safetensors")

    def _fit_encoder(self, store: Store, split: Split) -> None:
        if self.encoder_name:
            from ml.models.embedded import fitted_encoder

            self.encoder = fitted_encoder(self.encoder_name, store, split, self.seed)
        self.columns = list(store.inputs(split.steps("train")[0]).columns)

    def _sampled(self, targets: Targets, positives_only: bool) -> Targets:
        """With positives only, keep about MAX_UNLABELLED of the rows that stand in for licit."""
        if not positives_only:
            return targets
        rng = np.random.default_rng(self.seed)
        sampled = {step: labels.copy() for step, labels in targets.items()}
        for labels in sampled.values():
            others = rng.permutation(np.flatnonzero(labels == LICIT))
            labels[others[MAX_UNLABELLED // len(targets) + 1 :]] = UNKNOWN
        return sampled

    def _examples(
        self, store: Store, targets: Targets
    ) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """The inputs and labels of the rows that have a label."""
        rows = {step: np.flatnonzero(labels != UNKNOWN) for step, labels in targets.items()}
        x = np.concatenate([self._matrix(store, step, rows[step]) for step in targets])
        return x, np.concatenate([labels[rows[step]] for step, labels in targets.items()])

    def _matrix(self, store: Store, step: int, rows: Rows | None = None) -> NDArray[np.float32]:
        inputs = store.inputs(step)
        if list(inputs.columns) != self.columns:
            raise TxsiftError(FEATURES_CHANGED)
        x = inputs.to_numpy(np.float32)[slice(None) if rows is None else rows]
        if self.encoder is None:
            return x
        from ml.models.embedded import example

        return np.hstack([x, self.encoder.encode(example(store, step), rows).embeddings])


@dataclass(frozen=True)
class PaperRefitter:
    """A paper's model in a backtest: the encoder is fitted once, the classifier for each step."""

    model: PaperModel
    store: Store
    history: TargetHistory
    positives_only: bool
    validation: dict[int, Scores]
    fits_at_once: int = 1  # scikit-learn uses every core for one fit

    @property
    def uses_magnn(self) -> bool:
        return self.model.encoder_name == "magnn"

    def prepare(self, step: int) -> None:
        """The store already holds the inputs of these models."""

    def refit(self, until: int, steps: Sequence[int]) -> dict[int, Scores]:
        known = self.history.as_of(until)
        return self.model.log_odds(self.store, known, self.positives_only, steps)
