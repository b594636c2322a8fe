"""A user's torch network, on the inputs of the papers' models."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from cypher.errors import TxsiftError
from ml import model_settings
from ml.encoders import Encoder, Training, fit
from ml.encoders.network import Network
from ml.encoders.plain import Plain
from ml.encoders.registry import EncoderEntry
from ml.models import outside
from ml.models.embedded import example
from ml.models.examples import targets_of
from ml.models.interface import FEATURES_CHANGED, BuiltIn, Scores
from ml.network_settings import TrainingSettings
from ml.splits import Split
from ml.store.steps import Steps


class NetworkModel(BuiltIn):
    """Stopped early on validation, then fitted on both parts for the best number of epochs."""

    encoder: Encoder
    columns: list[str]

    @classmethod
    def settings_of(cls, name: str) -> type[model_settings.Settings]:
        return _entry(name).settings

    def validated_fit(self, store: Steps, split: Split, ablation: bool) -> dict[int, Scores]:
        entry, targets = _entry(self.name), targets_of(store, split, "train", "val")
        training = Training.of(entry, self.settings, self.seed)
        self.columns = list(store.inputs(next(iter(targets))).columns)
        examples = (example(store, step, split) for step in targets)
        self.encoder = fit(self.name, examples, training, store.folder, entry)
        validation = {step: self.score(store, step) for step in split.steps("val")}
        examples = (replace(example(store, step), train=targets[step]) for step in targets)
        training = replace(training, epochs=self.encoder.epochs)
        self.encoder = fit(self.name, examples, training, store.folder, entry)
        return validation

    def score(self, store: Steps, step: int) -> Scores:
        if list(store.inputs(step).columns) != self.columns:
            raise TxsiftError(FEATURES_CHANGED)
        scores: Scores = expit(self.encoder.encode(example(store, step)).logits.astype(np.float64))
        return scores

    def save(self, folder: Path) -> None:
        (folder / "columns.json").write_text(json.dumps(self.columns))
        self.encoder.save(folder / "encoder.safetensors")

    def load(self, folder: Path) -> None:
        self.columns = json.loads((folder / "columns.json").read_text())
        self.encoder = Encoder.load(folder / "encoder.safetensors", _entry(self.name))


def _entry(name: str) -> EncoderEntry:
    """The arguments of its class, after the widths of its inputs, are settings."""
    module = outside.imported(name)
    is_encoder = issubclass(module, Network)
    network = module if is_encoder else Plain.around(module)
    fields = model_settings.of_parameters(module.__init__, skip=3 if is_encoder else 2)
    for taken in fields.keys() & TrainingSettings.model_fields:
        raise TxsiftError(
            f"{name} has the argument {taken}, which txsift's training uses; rename it"
        )
    settings = model_settings.extended(TrainingSettings, fields)
    return EncoderEntry(module.__name__, lambda: network, needs_dgl=False, settings=settings)
