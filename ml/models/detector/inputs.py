"""The trees' inputs for a step, given how far the labels are known."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.features import (
    MAGNN_LOGIT,
    UNFAMILIAR,
    AddressLabels,
    address_features,
    label_features,
    label_window,
    spread_labels,
)
from ml.features.labels import address_evidence
from ml.splits.target_history import TargetHistory
from ml.store.steps import Steps
from ml.subgraph import Subgraph

# A saved model scores steps that lie further and further past its last labels. To match that, its
# training steps cycle through these label delays.
MIXED_DELAYS = (1, 2, 1, 4, 1, 8)


class Inputs(Protocol):
    @property
    def history(self) -> TargetHistory: ...

    def with_history(self, history: TargetHistory) -> Inputs: ...

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        """A row for each transaction, with the labels known at the end of `known_until`."""
        ...


@dataclass(frozen=True)
class InputBuilder:
    """Builds inputs whose label features come from `history`. Each part is cached in the store."""

    store: Steps
    history: TargetHistory

    def with_history(self, history: TargetHistory) -> InputBuilder:
        return replace(self, history=history)

    def address_labels(self, known_until: int) -> dict[int, AddressLabels]:
        """Of the last labelled steps, with the labels known at the end of `known_until`."""
        targets = self.history.as_of(known_until)
        steps = label_window(list(targets), known_until + 1, known_until)
        return {step: self._spread(step, targets[step]) for step in steps}

    def earlier(self, step: int, known_until: int) -> list[AddressLabels]:
        """What the label features of `step` are drawn from."""
        return list(self.address_labels(min(known_until, step - 1)).values())

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        """No label of `step` itself is used, and none that became known during it or later."""
        known_until = min(known_until, step - 1)
        from_labels = self.store.memo(
            f"labels-{step}-{self.history.digest(known_until)}",
            lambda: label_features(self.store.subgraph(step), self.earlier(step, known_until)),
        )
        return inputs(self.store, step, from_labels)

    def addresses(self, step: int, known_until: int) -> NDArray[np.float32]:
        known = self.history.digest(min(known_until, step - 1))
        return self.store.memo(
            f"addresses-{step}-{known}",
            lambda: address_inputs(self.store.subgraph(step), self.earlier(step, known_until)),
        )

    def _spread(self, step: int, targets: NDArray[np.int8]) -> AddressLabels:
        digest = hashlib.sha256(targets.tobytes()).hexdigest()[:16]
        return self.store.memo(
            f"address-labels-{step}-{digest}",
            lambda: spread_labels(self.store.subgraph(step), targets),
        )


def inputs(store: Steps, step: int, from_labels: pd.DataFrame) -> pd.DataFrame:
    """The named features, those from labels, and the supplied columns."""
    supplied = store.inputs(step) if store.feature_names else pd.DataFrame()
    return with_supplied([store.named(step), from_labels], supplied)


def address_inputs(subgraph: Subgraph, earlier: list[AddressLabels]) -> NDArray[np.float32]:
    """For Flow-MAGNN: each address's features, and the labels that have reached it."""
    return np.hstack(
        [address_features(subgraph), address_evidence(subgraph, earlier)], dtype=np.float32
    )


def label_delays(steps: Iterable[int], delay: int | None = None) -> dict[int, int]:
    """Of each training step's label features: `delay`, or without one MIXED_DELAYS in turn."""
    return dict(zip(sorted(steps, reverse=True), cycle([delay] if delay else MIXED_DELAYS)))


def with_supplied(named: list[pd.DataFrame], supplied: pd.DataFrame) -> pd.DataFrame:
    names = [MAGNN_LOGIT.name, UNFAMILIAR.name, *(name for frame in named for name in frame)]
    taken = {name: f"{name} (supplied)" for name in names}
    return pd.concat([*named, supplied.rename(columns=taken)], axis=1)
