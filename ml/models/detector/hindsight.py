"""The detector of numbered steps, whose scores read the whole of a step."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from cypher.errors import InputError, TxsiftError
from ml.features import MAGNN_LOGIT, AddressLabels, label_features, label_window
from ml.features.named import unfetched_as_blank
from ml.models.detector.boosting import BoostedTrees
from ml.models.detector.fitting import fit_trees, start_backtest
from ml.models.detector.inputs import InputBuilder, inputs
from ml.models.detector.stacking import StackedMagnn, fit_stacked_magnn, logits
from ml.models.interface import Findings, Refitter, Scores, ShapValues
from ml.splits import Split
from ml.splits.target_history import TargetHistory
from ml.store import Store
from ml.store.workers import Workers

if TYPE_CHECKING:
    from ml.encoders import Encoder

FORMAT = 1
ADDRESS_LABELS_FILE = "traces.safetensors"


class HindsightDetector:
    """Holds the address labels of its last labelled steps, so scoring reads no earlier step."""

    probabilities = True
    trees: BoostedTrees

    def __init__(self, name: str, seed: int) -> None:
        self.seed = seed
        self.notes: list[str] = []
        self._encoder_file: Path | None = None
        self.address_labels: dict[int, AddressLabels] = {}
        self.findings = Findings()

    @cached_property
    def encoder(self) -> Encoder | None:
        """Loaded on first use: where MAGNN is not stacked, scoring need not wait for PyTorch."""
        if self._encoder_file is None or not self._encoder_file.exists():
            return None
        from ml.encoders import Encoder

        return Encoder.load(self._encoder_file)

    def fit(self, store: Store, split: Split, workers: Workers) -> dict[int, Scores]:
        builder = InputBuilder(store, split.target_history(store.txs))
        stack = self._fit_magnn(store, split)
        if stack is not None:
            self.encoder = stack.encoder  # explanations show its attention, stacked or not
        self.trees, self.findings, validation = fit_trees(builder, store, split, self.seed, stack)
        self.probabilities = not split.positives_only
        self.address_labels = builder.address_labels(builder.history.changes[-1])
        return validation

    def score(self, store: Store, step: int) -> Scores:
        return self.trees.score(self._inputs(store, step))

    def explain(self, store: Store, step: int, positions: NDArray[np.int64]) -> ShapValues:
        found = self.trees.explain(self._inputs(store, step).iloc[positions])
        txs = store.txs(step).iloc[positions]
        return replace(found, inputs=unfetched_as_blank(found.inputs, txs))

    def attention(self, store: Store, step: int, position: int) -> pd.DataFrame | None:
        if self.encoder is None:
            return None
        from ml.models.embedded import example

        return self.encoder.attention(example(store, step), position)

    def refitter(self, store: Store, first: Split, history: TargetHistory, delay: int) -> Refitter:
        stack = self._fit_magnn(store, first)
        return start_backtest(InputBuilder(store, history), first, self.seed, delay, stack)

    def save(self, folder: Path) -> None:
        about = {
            "format": FORMAT,
            "probabilities": self.probabilities,
            "steps": list(self.address_labels),
        }
        (folder / "detector.json").write_text(json.dumps(about))
        self.trees.save(folder)
        arrays = {
            f"{step}.{name}": array
            for step, spread in self.address_labels.items()
            for name, array in spread._asdict().items()
        }
        (folder / ADDRESS_LABELS_FILE).write_bytes(save(arrays))
        if self.encoder is not None:
            self.encoder.save(folder / "encoder.safetensors")

    def load(self, folder: Path) -> None:
        about = json.loads((folder / "detector.json").read_text())
        if about["format"] > FORMAT:
            raise InputError(folder, None, "a newer txsift saved this model; upgrade txsift")
        self.probabilities, self.trees = about["probabilities"], BoostedTrees.load(folder)
        arrays = load_file(folder / ADDRESS_LABELS_FILE)
        self.address_labels = {
            step: AddressLabels(*(arrays[f"{step}.{name}"] for name in AddressLabels._fields))
            for step in about["steps"]
        }
        self._encoder_file = folder / "encoder.safetensors"

    def _fit_magnn(self, store: Store, split: Split) -> StackedMagnn | None:
        try:
            return fit_stacked_magnn(store, split, self.seed)
        except TxsiftError as cause:
            self.notes.append(f"MAGNN is not stacked: {cause}.")
            return None

    def _inputs(self, store: Store, step: int) -> pd.DataFrame:
        window = label_window(list(self.address_labels), step, step)
        history = [self.address_labels[earlier] for earlier in window]
        found = inputs(store, step, label_features(store.subgraph(step), history))
        if MAGNN_LOGIT.name not in self.trees.columns or self.encoder is None:
            return found
        return found.assign(**{MAGNN_LOGIT.name: logits(self.encoder, store, step)})
