"""The detector as a model that `ml train` fits and a run saves."""

import json
import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from cypher.errors import InputError, TxsiftError
from ml.features import MAGNN_LOGIT, Trace, label_features, remembered
from ml.models.detector.boosting import Boosted
from ml.models.detector.calibration import UNCALIBRATED, calibrate
from ml.models.detector.course import Course
from ml.models.detector.inputs import History, Targets, inputs
from ml.models.detector.stacking import fit_stack, logits
from ml.models.interface import Explanation, Scores
from ml.splits import Split
from ml.store import Store
from ml.store.workers import Workers
from ml.subgraph import UNKNOWN

if TYPE_CHECKING:
    from ml.encoders import Encoder

log = logging.getLogger(__name__)

FORMAT = 1


class Detector:
    """Holds the traces of its last labelled steps, so that scoring reads no earlier step."""

    probabilities = True
    trees: Boosted

    def __init__(self, name: str, seed: int) -> None:
        self.seed = seed
        self.notes: list[str] = []
        self._encoder_file: Path | None = None
        self.traces: dict[int, Trace] = {}
        self._findings: dict[str, Any] = {}

    @cached_property
    def encoder(self) -> Encoder | None:
        """Loaded on first use: where MAGNN is not stacked, scoring need not wait for PyTorch."""
        if self._encoder_file is None or not self._encoder_file.exists():
            return None
        from ml.encoders import Encoder

        return Encoder.load(self._encoder_file)

    def fit(self, store: Store, split: Split, workers: Workers) -> dict[int, Scores]:
        train, val = (_targets(store, split, part) for part in ("train", "val"))
        # A random split has validation rows in every step, and their labels must not be features.
        history = History(store, train if split.kind == "random" else train | val)
        course = Course(history, train, val, self.seed)
        try:
            stack = fit_stack(store, split, self.seed)
        except TxsiftError as cause:
            self.notes.append(f"MAGNN is not stacked: {cause}.")
        else:
            course = replace(course, stack=stack)
            self.encoder = stack.encoder  # stacked or not, its attention goes into explanations
        trained, stacking = course.choose()
        log.info("Leaving out each group of features in turn")
        self._findings = course.ablate(trained) | ({"stacking": stacking} if stacking else {})

        validation = course.validate(trained)
        log_odds, labels = (np.concatenate([*by_step.values()]) for by_step in (validation, val))
        known, self.probabilities = labels != UNKNOWN, not split.positives_only
        line = calibrate(log_odds[known], labels[known]) if self.probabilities else UNCALIBRATED
        # A copy also lets go of the examples that validation needed.
        course = replace(course, stack=course.stack if stacking and stacking["used"] else None)
        self.trees = replace(course.refit(), calibration=line)
        kept = remembered(list(history.targets), split.until + 1, split.until)
        self.traces = {step: history.trace(step) for step in kept}
        return {step: line.score(log_odds) for step, log_odds in validation.items()}

    def score(self, store: Store, step: int) -> Scores:
        return self.trees.score(self._inputs(store, step))

    def explain(self, store: Store, step: int, positions: NDArray[np.int64]) -> Explanation:
        return self.trees.explain(self._inputs(store, step).iloc[positions])

    def attention(self, store: Store, step: int, position: int) -> pd.DataFrame | None:
        if self.encoder is None:
            return None
        from ml.models.embedded import example

        return self.encoder.attention(example(store, step), position)

    def findings(self) -> dict[str, Any]:
        return self._findings

    def save(self, folder: Path) -> None:
        about = {"format": FORMAT, "probabilities": self.probabilities, "steps": list(self.traces)}
        (folder / "detector.json").write_text(json.dumps(about))
        self.trees.save(folder)
        arrays = {
            f"{step}.{name}": array
            for step, trace in self.traces.items()
            for name, array in trace._asdict().items()
        }
        (folder / "traces.safetensors").write_bytes(save(arrays))
        if self.encoder is not None:
            self.encoder.save(folder / "encoder.safetensors")

    def load(self, folder: Path) -> None:
        about = json.loads((folder / "detector.json").read_text())
        if about["format"] > FORMAT:
            raise InputError(folder, None, "a newer txsift saved this model; upgrade txsift")
        self.probabilities, self.trees = about["probabilities"], Boosted.load(folder)
        arrays = load_file(folder / "traces.safetensors")
        self.traces = {
            step: Trace(*(arrays[f"{step}.{name}"] for name in Trace._fields))
            for step in about["steps"]
        }
        self._encoder_file = folder / "encoder.safetensors"

    def _inputs(self, store: Store, step: int) -> pd.DataFrame:
        traces = [self.traces[earlier] for earlier in remembered(list(self.traces), step, step)]
        found = inputs(store, step, label_features(store.subgraph(step), traces))
        if MAGNN_LOGIT.name not in self.trees.columns or self.encoder is None:
            return found
        return found.assign(**{MAGNN_LOGIT.name: logits(self.encoder, store, step)})


def _targets(store: Store, split: Split, part: str) -> Targets:
    return {step: split.targets(store.txs(step), step, part) for step in split.steps(part)}
