"""Flow-MAGNN on the detector's inputs: as a part of the detector, and as a model by itself."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from cypher.errors import TxsiftError
from ml.encoders import ENCODERS, Encoder, Example, Training, fit
from ml.models.calibration import UNCALIBRATED, Calibration, calibrate_known
from ml.models.detector import unfamiliar
from ml.models.detector.inputs import InputBuilder, label_delays
from ml.models.detector.memory import LabelMemory
from ml.models.detector.sampling import recency_weights, sender_weights, with_unlabelled
from ml.models.detector.settings import FlowModelSettings
from ml.models.examples import targets_of
from ml.models.interface import FEATURES_CHANGED, BuiltIn, Scores
from ml.splits import Split
from ml.splits.target_history import Targets
from ml.store.steps import Steps

NAME = "flow-magnn"


def example(builder: InputBuilder, step: int, known_until: int) -> Example:
    inputs, addresses = builder.inputs(step, known_until), builder.addresses(step, known_until)
    return Example(builder.store.subgraph(step), inputs, address_features=addresses)


def fit_network(
    builder: InputBuilder,
    targets: Targets,
    delays: dict[int, int],
    settings: FlowModelSettings,
    seed: int,
) -> Encoder:
    """For a fixed number of epochs, with the trees' weights."""
    recency = dict(zip(targets, recency_weights(targets, settings.recent_cases), strict=True))

    def examples() -> Iterator[Example]:
        for step, labels in targets.items():
            found = example(builder, step, step - delays[step])
            weights = recency[step] * sender_weights(pd.DataFrame(found.features))
            yield replace(found, train=labels, weights=weights)

    return fit(NAME, examples(), Training.of(ENCODERS[NAME], settings, seed), builder.store.folder)


class FlowModel(BuiltIn):
    Settings = FlowModelSettings

    encoder: Encoder
    memory: LabelMemory
    columns: list[str]
    calibration = UNCALIBRATED
    ceiling = 0.0

    def validated_fit(self, store: Steps, split: Split, ablation: bool) -> dict[int, Scores]:
        builder = InputBuilder(store, split.target_history(store.txs))
        train, val, both = (
            targets_of(store, split, *p) for p in (["train"], ["val"], ["train", "val"])
        )
        delays, labels = label_delays(both), np.concatenate([*val.values()])
        orders_low_scores = self.settings.unfamiliar and unfamiliar.applies(split, both)
        if orders_low_scores:
            train, both = with_unlabelled(train, self.seed), with_unlabelled(both, self.seed)

        def validation() -> dict[int, Scores]:
            return {step: self._log_odds(example(builder, step, max(train))) for step in val}

        self.encoder = fit_network(builder, train, delays, self.settings, self.seed)
        if orders_low_scores:
            plain = np.concatenate([*validation().values()])
            self.ceiling = unfamiliar.choose_ceiling(self.settings.unfamiliar, plain, labels)
        log_odds, self.probabilities = validation(), not split.positives_only
        if self.probabilities:
            self.calibration = calibrate_known(log_odds, val)
        self.lowest_threshold = float(self.calibration.score(logit(self.ceiling)))
        self.encoder = fit_network(builder, both, delays, self.settings, self.seed)
        self.memory = LabelMemory.of(builder)
        self.columns = list(builder.inputs(max(val), max(train)).columns)
        return {step: self.calibration.score(z) for step, z in log_odds.items()}

    def score(self, store: Steps, step: int) -> Scores:
        return self.calibration.score(self._log_odds(self._example(store, step)))

    def attention(self, store: Steps, step: int, position: int) -> pd.DataFrame | None:
        return self.encoder.attention(self._example(store, step), position)

    def save(self, folder: Path) -> None:
        about = {"columns": self.columns, "calibration": self.calibration, "ceiling": self.ceiling}
        (folder / "network.json").write_text(json.dumps(about))
        self.memory.save(folder)
        self.encoder.save(folder / "encoder.safetensors")

    def load(self, folder: Path) -> None:
        about = json.loads((folder / "network.json").read_text())
        self.columns, self.ceiling = about["columns"], about["ceiling"]
        self.calibration, self.memory = Calibration(*about["calibration"]), LabelMemory.load(folder)
        self.encoder = Encoder.load(folder / "encoder.safetensors")

    def _example(self, store: Steps, step: int) -> Example:
        inputs, addresses = self.memory.inputs(store, step), self.memory.addresses(store, step)
        if list(inputs.columns) != self.columns:
            raise TxsiftError(FEATURES_CHANGED)
        return Example(store.subgraph(step), inputs, address_features=addresses)

    def _log_odds(self, example: Example) -> Scores:
        embeddings, logits = self.encoder.encode(example)
        not_licit = expit(self.encoder.not_licit(embeddings).astype(np.float64))
        return unfamiliar.raised(logits.astype(np.float64), not_licit, self.ceiling)
