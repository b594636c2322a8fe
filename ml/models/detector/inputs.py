"""The trees' inputs for a step, given how far the labels are known."""

import hashlib
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.features import MAGNN_LOGIT, AddressLabels, label_features, label_window, spread_labels
from ml.splits.target_history import TargetHistory
from ml.store import Store


class Inputs(Protocol):
    @property
    def history(self) -> TargetHistory: ...

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        """A row for each transaction, with the labels known at the end of `known_until`."""
        ...


@dataclass(frozen=True)
class InputBuilder:
    """Builds inputs whose label features come from `history`. Each part is cached in the store."""

    store: Store
    history: TargetHistory

    def address_labels(self, known_until: int) -> dict[int, AddressLabels]:
        """Of the last labelled steps, with the labels known at the end of `known_until`."""
        targets = self.history.as_of(known_until)
        steps = label_window(list(targets), known_until + 1, known_until)
        return {step: self._spread(step, targets[step]) for step in steps}

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        """No label of `step` itself is used, and none that became known during it or later."""
        known_until = min(known_until, step - 1)
        from_labels = self.store.memo(
            f"labels-{self.history.digest}-{step}-{self.history.last_change(known_until)}",
            lambda: label_features(
                self.store.subgraph(step), list(self.address_labels(known_until).values())
            ),
        )
        return inputs(self.store, step, from_labels)

    def _spread(self, step: int, targets: NDArray[np.int8]) -> AddressLabels:
        digest = hashlib.sha256(targets.tobytes()).hexdigest()[:16]
        return self.store.memo(
            f"address-labels-{step}-{digest}",
            lambda: spread_labels(self.store.subgraph(step), targets),
        )


def inputs(store: Store, step: int, from_labels: pd.DataFrame) -> pd.DataFrame:
    """The named features, those from labels, and the supplied columns."""
    supplied = store.inputs(step) if store.feature_names else pd.DataFrame()
    return with_supplied([store.named(step), from_labels], supplied)


def with_supplied(named: list[pd.DataFrame], supplied: pd.DataFrame) -> pd.DataFrame:
    taken = {name: f"{name} (supplied)" for frame in named for name in frame}
    taken[MAGNN_LOGIT.name] = f"{MAGNN_LOGIT.name} (supplied)"
    return pd.concat([*named, supplied.rename(columns=taken)], axis=1)
