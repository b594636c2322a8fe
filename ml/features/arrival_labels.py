"""Features from the labels that were known when a transaction arrived.

A label counts at its transaction's addresses from the moment when it became known. A later
transaction looks up its own addresses, and the senders of its ancestors.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher import HOPS
from cypher.context import Depth
from ml.features import labels
from ml.features.arrival import Keys
from ml.features.labels import Lookup, as_evidence, with_share
from ml.features.walks import Values, ratio

LOOKUPS = {
    **{name: labels.LOOKUPS[name] for name in ("senders", "receivers")},
    **{name: labels.LOOKUPS[name] for name in ("senders_paid", "receivers_sent")},
    "parent_senders": Lookup("sent by the senders of its parents", "senders", "parent_senders"),
    "upstream_senders": Lookup(
        "sent by the senders of its ancestors", "senders", "upstream_senders"
    ),
    "upstream_paid": Lookup(
        "that paid the senders of its ancestors", "receivers", "upstream_senders"
    ),
    "same_upstream": Lookup(
        "whose ancestors had the same senders", "upstream_senders", "upstream_senders"
    ),
}
ROUTES = tuple(dict.fromkeys(lookup.spread for lookup in LOOKUPS.values()))
_HOPS = {"parent_senders": 1, "upstream_senders": HOPS}
_DESCRIBED = [
    (feature, Depth(_HOPS.get(lookup.collect, 0), False))
    for name, lookup in LOOKUPS.items()
    for feature in labels.described(name, "earlier", lookup.where)
]
FEATURES = tuple(feature for feature, _ in _DESCRIBED)
NEEDS = {feature.name: depth for feature, depth in _DESCRIBED}
_TIME_BITS = 33


@dataclass(frozen=True)
class Counts:
    """The labels at the addresses of one route, at any time.

    `events` are sorted, and hold an address's position in `keys` above a time. `totals` has the
    illicit and other labels of all events before each one.
    """

    keys: Keys
    events: NDArray[np.int64]
    totals: NDArray[np.int64]

    @classmethod
    def of(cls, addresses: Keys, times: NDArray[np.int64], changes: NDArray[np.int64]) -> Counts:
        """At `times`, each row's `changes` add to the two counts of each of its `addresses`."""
        addresses = np.sort(addresses, axis=1)
        row, slot = np.nonzero(np.diff(addresses, axis=1, prepend=np.uint64(0)))
        keys, position = np.unique(addresses[row, slot], return_inverse=True)
        events = (position << _TIME_BITS) + times[row]
        order = np.argsort(events)
        totals = np.vstack([[0, 0], changes[row[order]]]).cumsum(axis=0)
        return cls(keys, events[order], totals)

    def at(self, addresses: Keys, times: NDArray[np.int64]) -> Values:
        """(rows, addresses, 2): the counts at each row's time."""
        position = np.searchsorted(self.keys, addresses)
        found = np.append(self.keys, np.uint64(0))[position] == addresses
        first = position << _TIME_BITS
        start = np.searchsorted(self.events, first)
        end = np.searchsorted(self.events, first + times[:, None], "right")
        return np.where(found[..., None], self.totals[end] - self.totals[start], 0).astype(float)


def arrival_label_features(
    counts: Mapping[str, Counts], addresses: Mapping[str, Keys], times: NDArray[np.int64]
) -> pd.DataFrame:
    """A float32 row for each transaction, from the labels known at its entry of `times`."""
    columns = []
    for lookup in LOOKUPS.values():
        keys = addresses[lookup.collect]
        evidence = as_evidence(counts[lookup.spread].at(keys, times)).sum(axis=1)
        columns.append(with_share(ratio(evidence, (keys > 0).sum(axis=1, keepdims=True))))
    return pd.DataFrame(np.hstack(columns, dtype=np.float32), columns=list(NEEDS))
