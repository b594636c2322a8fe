"""The trees' inputs for a step, given how far the labels are known."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ml.features import CATALOGUE, AddressLabels, label_features, label_window, spread_labels
from ml.models.interface import Targets
from ml.store import Store


@dataclass(frozen=True)
class LabelHistory:
    """The labels that features may be drawn from. Each result is cached in the store."""

    store: Store
    targets: Targets

    def address_labels(self, step: int) -> AddressLabels:
        return self.store.memo(
            f"address-labels-{self._key}-{step}",
            lambda: spread_labels(self.store.subgraph(step), self.targets[step]),
        )

    def features(self, step: int, known_until: int) -> pd.DataFrame:
        steps = label_window(list(self.targets), step, known_until)
        return self.store.memo(
            f"labels-{self._key}-{step}-{max(steps, default=None)}",
            lambda: label_features(
                self.store.subgraph(step), [self.address_labels(s) for s in steps]
            ),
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
