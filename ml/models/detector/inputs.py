"""The trees' inputs for a step, given how far the labels are known."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.features import CATALOGUE, Trace, label_features, remembered, trace
from ml.store import Store

type Targets = dict[int, NDArray[np.int8]]  # by step, in order: each label, or UNKNOWN


@dataclass(frozen=True)
class History:
    """The labels that features may be drawn from. Each result is computed once a command."""

    store: Store
    targets: Targets

    def trace(self, step: int) -> Trace:
        return self.store.memo(
            f"trace-{self._key}-{step}",
            lambda: trace(self.store.subgraph(step), self.targets[step]),
        )

    def features(self, step: int, known_until: int) -> pd.DataFrame:
        steps = remembered(list(self.targets), step, known_until)
        return self.store.memo(
            f"labels-{self._key}-{step}-{max(steps, default=None)}",
            lambda: label_features(self.store.subgraph(step), [self.trace(s) for s in steps]),
        )

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        return inputs(self.store, step, self.features(step, known_until))

    @cached_property
    def _key(self) -> str:
        digest = hashlib.sha256(repr(list(self.targets)).encode())
        for targets in self.targets.values():
            digest.update(targets.tobytes())
        return digest.hexdigest()[:16]


def inputs(store: Store, step: int, from_labels: pd.DataFrame) -> pd.DataFrame:
    """The named features, those from labels, and the supplied columns."""
    parts = [store.named(step), from_labels]
    if store.feature_names:
        taken = {name: f"{name} (supplied)" for name in CATALOGUE.keys() & store.feature_names}
        parts.append(store.inputs(step).rename(columns=taken))
    return pd.concat(parts, axis=1)
