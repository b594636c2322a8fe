"""The labels that a saved model keeps, so that scoring reads no earlier step."""

from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID, uuid4

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from ml.features import AddressLabels, label_features, label_window
from ml.features.labels import illicit_evidence
from ml.features.walks import Values
from ml.models.detector.inputs import InputBuilder, address_inputs, inputs
from ml.store.steps import Steps
from ml.subgraph import Subgraph

FILE = "traces.safetensors"


@dataclass(frozen=True)
class LabelMemory:
    """The address labels of the last labelled steps."""

    by_step: dict[int, AddressLabels]
    _key: UUID = field(default_factory=uuid4, init=False)  # so that a changed copy gets a new one

    @classmethod
    def of(cls, builder: InputBuilder) -> LabelMemory:
        return cls(builder.address_labels(builder.history.changes[-1]))

    def inputs(self, store: Steps, step: int) -> pd.DataFrame:
        from_labels = store.memo(
            f"from-labels-{step}-{self._key}",
            lambda: label_features(store.subgraph(step), self._earlier(step)),
        )
        return inputs(store, step, from_labels)

    def addresses(self, store: Steps, step: int) -> NDArray[np.float32]:
        return address_inputs(store.subgraph(step), self._earlier(step))

    def illicit_evidence(self, subgraph: Subgraph) -> dict[str, Values]:
        return illicit_evidence(subgraph, self._earlier(subgraph.step))

    def save(self, folder: Path) -> None:
        arrays = {
            f"{step}.{name}": array
            for step, spread in self.by_step.items()
            for name, array in spread._asdict().items()
        }
        (folder / FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> LabelMemory:
        arrays = load_file(folder / FILE)
        steps = sorted({int(key.partition(".")[0]) for key in arrays})
        fields = AddressLabels._fields
        return cls({s: AddressLabels(*(arrays[f"{s}.{name}"] for name in fields)) for s in steps})

    def _earlier(self, step: int) -> list[AddressLabels]:
        return [self.by_step[earlier] for earlier in label_window(list(self.by_step), step, step)]
