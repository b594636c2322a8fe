"""The detector of numbered steps, whose scores read the whole of a step."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.errors import InputError
from ml.features import MAGNN_LOGIT
from ml.features.named import unfetched_as_blank
from ml.models.detector import unfamiliar
from ml.models.detector.blend import Blend
from ml.models.detector.fitting import DetectorRefitter, fit_detector
from ml.models.detector.inputs import InputBuilder, label_delays
from ml.models.detector.memory import LabelMemory
from ml.models.detector.sampling import count
from ml.models.detector.settings import HindsightSettings
from ml.models.detector.training_set import TrainingSet
from ml.models.examples import targets_of
from ml.models.interface import BuiltIn, Refitter, Scores, ShapValues
from ml.splits import Split
from ml.splits.target_history import TargetHistory
from ml.store.steps import Steps
from ml.subgraph import ILLICIT

if TYPE_CHECKING:
    from ml.encoders import Encoder, Example

FORMAT = 2
MEASURED_CASES = 500  # in training: about the fewest with which the network and adapting were tried


class HindsightDetector(BuiltIn):
    Settings = HindsightSettings

    blend: Blend
    memory: LabelMemory
    _folder: Path

    @cached_property
    def encoder(self) -> Encoder | None:
        """Only if it is part of the score. Without one, scoring need not wait for PyTorch."""
        if not self.blend.reads_network:
            return None
        from ml.encoders import Encoder

        return Encoder.load(self._folder / "encoder.safetensors")

    def validated_fit(self, store: Steps, split: Split, ablation: bool) -> dict[int, Scores]:
        builder = InputBuilder(store, split.target_history(store.txs))
        offered = self._offered(builder, split, label_delays(split.steps("train", "val")))
        fit, self.findings, validation = fit_detector(offered, store, split, ablation)
        self.blend, self.encoder, self.memory = fit.blend, fit.encoder, LabelMemory.of(builder)
        self.probabilities = not split.positives_only
        self.lowest_threshold = self.blend.lowest_threshold
        return validation

    def score(self, store: Steps, step: int) -> Scores:
        return self.blend.score(self._inputs(store, step))

    def explain(self, store: Steps, step: int, positions: NDArray[np.int64]) -> ShapValues:
        found = self.blend.explain(self._inputs(store, step).iloc[positions])
        txs = store.txs(step).iloc[positions]
        return replace(found, inputs=unfetched_as_blank(found.inputs, txs))

    def attention(self, store: Steps, step: int, position: int) -> pd.DataFrame | None:
        if self.encoder is None:
            return None
        return self.encoder.attention(
            self._example(store, step, self.memory.inputs(store, step)), position
        )

    def refitter(self, store: Steps, first: Split, history: TargetHistory, delay: int) -> Refitter:
        delays = label_delays(store.steps, delay)
        offered = self._offered(InputBuilder(store, history), first, delays)
        return DetectorRefitter.start(offered, first, delay)

    def save(self, folder: Path) -> None:
        (folder / "detector.json").write_text(json.dumps({"format": FORMAT}))
        self.blend.save(folder)
        self.memory.save(folder)
        if self.encoder is not None:
            self.encoder.save(folder / "encoder.safetensors")

    def load(self, folder: Path) -> None:
        if json.loads((folder / "detector.json").read_text())["format"] > FORMAT:
            raise InputError(folder, None, "a newer txsift saved this model; upgrade txsift")
        self.blend, self.memory, self._folder = Blend.load(folder), LabelMemory.load(folder), folder

    def _offered(self, builder: InputBuilder, split: Split, delays: dict[int, int]) -> TrainingSet:
        """With the parts that were measured to help on such data. Validation may drop one."""
        store = builder.store
        if store.feature_names and "extra_trees" not in self.settings.model_fields_set:
            self.settings = self.settings.model_copy(update={"extra_trees": False})
        settings = self.settings
        train = targets_of(store, split, "train")
        measured = count(train, ILLICIT) >= MEASURED_CASES and not split.positives_only
        network = settings.network
        if network is None:
            network = measured and store.has_addresses(train) and not store.feature_names
        return TrainingSet(
            builder,
            delays,
            settings,
            self.seed,
            adapts=settings.adapt and measured and split.kind == "temporal",
            network_share=settings.network_share * network,
            ceiling=settings.unfamiliar * unfamiliar.applies(split, train),
            checks_ceiling=bool(store.feature_names),
        )

    def _inputs(self, store: Steps, step: int) -> pd.DataFrame:
        found = self.memory.inputs(store, step)
        if self.encoder is None:
            return found
        self.blend.trees.check_columns(found.assign(**{MAGNN_LOGIT.name: 0}))
        logits = self.encoder.encode(self._example(store, step, found)).logits
        return found.assign(**{MAGNN_LOGIT.name: logits})

    def _example(self, store: Steps, step: int, inputs: pd.DataFrame) -> Example:
        from ml.encoders import Example

        if not self.blend.network_share:  # format 1, whose trees read the papers' MAGNN
            return Example(store.subgraph(step), store.inputs(step))
        addresses = self.memory.addresses(store, step)
        return Example(store.subgraph(step), inputs, address_features=addresses)
