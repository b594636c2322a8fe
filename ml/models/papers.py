"""The papers' recipe: a classifier on the features, with or without an encoder's embeddings."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.errors import TxsiftError
from ml.classifiers import CLASSIFIERS, Classifier, load_classifier
from ml.models.interface import OTHER_FEATURES, Explanation, Scores
from ml.splits import Split
from ml.store import Store
from ml.store.workers import Workers
from ml.subgraph import LICIT, UNKNOWN

if TYPE_CHECKING:
    from ml.encoders import Encoder

# With positives only, every other transaction is an example, and a sample of them will do.
MOST_UNLABELLED = 60_000

type Rows = NDArray[np.int64]


class PaperModel:
    """Named `CLASSIFIER` or `ENCODER+CLASSIFIER`."""

    probabilities = False
    classifier: Classifier
    columns: list[str]

    def __init__(self, name: str, seed: int) -> None:
        self.encoder_name, _, classifier = name.rpartition("+")
        self.recipe, self.seed = CLASSIFIERS[classifier], seed
        self.encoder: Encoder | None = None
        self.notes: list[str] = []

    def fit(self, store: Store, split: Split, workers: Workers) -> dict[int, Scores]:
        if self.encoder_name:
            from ml.models.embedded import fitted_encoder

            self.encoder = fitted_encoder(self.encoder_name, store, split, self.seed)
        self.columns = list(store.inputs(split.steps("train")[0]).columns)
        x, y, in_train = self._examples(store, split)
        self.classifier = self.recipe.fit(x[in_train], y[in_train], self.seed)
        validation = {step: self.score(store, step) for step in split.steps("val")}
        self.classifier = self.recipe.fit(x, y, self.seed)
        return validation

    def score(self, store: Store, step: int) -> Scores:
        return self.classifier.score(self._matrix(store, step))

    def explain(self, store: Store, step: int, positions: Rows) -> Explanation:
        x, width = self._matrix(store, step, positions), len(self.columns)
        contributions, base = self.classifier.shap(x)
        values = pd.DataFrame(x[:, :width], columns=self.columns)
        if self.encoder is not None:  # one dimension of an embedding means nothing to a reader
            values[Explanation.EMBEDDING] = np.nan
            contributions = np.add.reduceat(contributions, np.arange(width + 1), axis=1)
        return Explanation(values, contributions, base)

    def attention(self, store: Store, step: int, position: int) -> pd.DataFrame | None:
        if self.encoder is None:
            return None
        from ml.models.embedded import example

        return self.encoder.attention(example(store, step), position)

    def findings(self) -> dict[str, Any]:
        return {}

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

    def _examples(self, store: Store, split: Split) -> list[NDArray[Any]]:
        """Inputs and labels of "train" and "val", and which of them are in "train"."""
        steps, rng = split.steps("train", "val"), np.random.default_rng(self.seed)
        blocks = []
        for step in steps:
            txs = store.txs(step)
            y = split.targets(txs, step, "train", "val")
            if split.positives_only:
                others = rng.permutation(np.flatnonzero(y == LICIT))
                y[others[MOST_UNLABELLED // len(steps) + 1 :]] = UNKNOWN
            rows = np.flatnonzero(y != UNKNOWN)
            in_train = split.targets(txs, step, "train") != UNKNOWN
            blocks.append((self._matrix(store, step, rows), y[rows], in_train[rows]))
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]

    def _matrix(self, store: Store, step: int, rows: Rows | None = None) -> NDArray[np.float32]:
        inputs = store.inputs(step)
        if list(inputs.columns) != self.columns:
            raise TxsiftError(OTHER_FEATURES)
        x = inputs.to_numpy(np.float32)[slice(None) if rows is None else rows]
        if self.encoder is None:
            return x
        from ml.models.embedded import example

        return np.hstack([x, self.encoder.encode(example(store, step), rows).embeddings])
