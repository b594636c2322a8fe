"""The papers' models: a classifier on the features, with or without an encoder's embeddings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.errors import TxsiftError
from ml import model_settings
from ml.classifiers import CLASSIFIERS, Classifier, load_classifier
from ml.features import EMBEDDING
from ml.features.named import unfetched_as_blank
from ml.models.calibration import log_odds_of
from ml.models.examples import Matrix, Rows, examples, sampled, targets_of
from ml.models.interface import FEATURES_CHANGED, BuiltIn, Refitter, Scores, ShapValues
from ml.shapley import classifier_shap
from ml.splits import Split
from ml.splits.target_history import TargetHistory, Targets
from ml.store.steps import Steps
from ml.subgraph import UNKNOWN

if TYPE_CHECKING:
    from ml.encoders import Encoder


class PaperModel(BuiltIn):
    """Named `CLASSIFIER` or `ENCODER+CLASSIFIER`."""

    classifier: Classifier
    columns: list[str]
    encoder: Encoder | None = None

    @classmethod
    def settings_of(cls, name: str) -> type[model_settings.Settings]:
        """Beside an encoder's learning rate, the classifier's is `classifier_learning_rate`."""
        encoder, _, classifier = name.rpartition("+")
        own = CLASSIFIERS[classifier].settings
        if not encoder:
            return own
        from ml.encoders import ENCODERS

        base = ENCODERS[encoder].settings
        fields = {
            "classifier_" * (key in base.model_fields) + key: (field.annotation, field)
            for key, field in own.model_fields.items()
        }
        return model_settings.extended(base, fields)

    @property
    def encoder_name(self) -> str:
        return self.name.rpartition("+")[0]

    def validated_fit(self, store: Steps, split: Split, ablation: bool) -> dict[int, Scores]:
        self._fit_encoder(store, split)
        targets = sampled(targets_of(store, split, "train", "val"), split.positives_only, self.seed)
        x, y = examples(targets, partial(self._matrix, store))
        in_train = np.concatenate(
            [
                split.targets(store.txs(step), step, "train")[labels != UNKNOWN] != UNKNOWN
                for step, labels in targets.items()
            ]
        )
        self.classifier = self._fit_classifier(x[in_train], y[in_train])
        validation = {step: self.score(store, step) for step in split.steps("val")}
        self.classifier = self._fit_classifier(x, y)
        return validation

    def score(self, store: Steps, step: int) -> Scores:
        return self.classifier.score(self._matrix(store, step))

    def explain(self, store: Steps, step: int, positions: Rows) -> ShapValues:
        x, width = self._matrix(store, step, positions), len(self.columns)
        contributions, base = classifier_shap(self.classifier, x)
        values = pd.DataFrame(x[:, :width], columns=self.columns)
        if not store.feature_names:
            values = unfetched_as_blank(values, store.txs(step).iloc[positions])
        if self.encoder is not None:  # one dimension of an embedding means nothing to a reader
            values[EMBEDDING.name] = np.nan
            contributions = np.add.reduceat(contributions, np.arange(width + 1), axis=1)
        return ShapValues(values, list(values.columns), contributions, base)

    def attention(self, store: Steps, step: int, position: int) -> pd.DataFrame | None:
        if self.encoder is None:
            return None
        from ml.models.embedded import example

        return self.encoder.attention(example(store, step), position)

    def refitter(self, store: Steps, first: Split, history: TargetHistory, delay: int) -> Refitter:
        self._fit_encoder(store, first)
        targets = history.as_of(first.until)
        training = {step: targets[step] for step in first.steps("train")}
        validation = self.log_odds(store, training, first.positives_only, first.steps("val"))
        return PaperRefitter(self, store, history, first.positives_only, validation)

    def log_odds(
        self, store: Steps, targets: Targets, positives_only: bool, steps: Sequence[int]
    ) -> dict[int, Scores]:
        """Of `steps`, by a new classifier fitted on `targets`. The model itself is unchanged."""
        targets = sampled(targets, positives_only, self.seed)
        classifier = self._fit_classifier(*examples(targets, partial(self._matrix, store)))
        return {step: log_odds_of(classifier.score(self._matrix(store, step))) for step in steps}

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

    def _fit_encoder(self, store: Steps, split: Split) -> None:
        if self.encoder_name:
            from ml.models.embedded import fitted_encoder

            self.encoder = fitted_encoder(self.encoder_name, store, split, self.seed, self.settings)
        self.columns = list(store.inputs(split.steps("train")[0]).columns)

    def _fit_classifier(self, x: Matrix, y: NDArray[np.int8]) -> Classifier:
        entry, given = CLASSIFIERS[self.name.rpartition("+")[2]], vars(self.settings)
        own = {
            key: given.get(f"classifier_{key}", given[key]) for key in entry.settings.model_fields
        }
        return entry.fit(x, y, self.seed, entry.settings(**own))

    def _matrix(self, store: Steps, step: int, rows: Rows | None = None) -> Matrix:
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
    store: Steps
    history: TargetHistory
    positives_only: bool
    validation: dict[int, Scores]
    lowest_threshold: float = -np.inf
    fits_at_once: int = 1  # scikit-learn uses every core for one fit

    @property
    def uses_magnn(self) -> bool:
        return self.model.encoder_name.endswith("magnn")

    def with_history(self, history: TargetHistory) -> PaperRefitter:
        return replace(self, history=history)

    def prepare(self, step: int) -> None:
        """The store already holds the inputs of these models."""

    def refit(self, until: int, steps: Sequence[int]) -> dict[int, Scores]:
        known = self.history.as_of(until)
        return self.model.log_odds(self.store, known, self.positives_only, steps)
