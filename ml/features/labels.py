"""Features from the labels of earlier steps.

Illicit senders hardly ever return, but the services that they withdraw from and pay into do. So
each label is carried along several walks to the addresses around it, and a later transaction
collects what lies at the ends of its own walks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.features.feature import LABELS, Feature
from ml.features.neighbourhoods import NEIGHBOURHOODS
from ml.features.walks import Hops, Values, Walk
from ml.subgraph import ILLICIT, LICIT, Subgraph

WINDOW = 48  # labelled steps that are remembered, which bounds the cost of scoring a step
HALF_LIVES = (6, 1)  # in labelled steps: of a record, and of a recent record
FAINT = 0.00471  # of one label; less is not kept. No simple fraction, or rounding would decide.

ROUTES = {
    "senders": Walk(end="senders"),
    "receivers": Walk(end="receivers"),
    "sources": Walk("parents", "parents", 24, 0.9, "senders", through_new=True),
    "destinations": Walk("children", "children", 24, 0.9, "senders", through_new=True),
    "near": Walk("", "linked", 3, 0.6, "senders"),
    "far": Walk("", "linked", 16, 0.92, "senders"),
    "community": Walk("", "addresses users", 6, 0.8, "senders"),
}


class Record(NamedTuple):
    """Labels that were carried along the route `left`, and are collected along `found`."""

    title: str
    left: str
    found: str
    recent: bool = False


RECORDS = {
    "senders": Record("its senders", "senders", "senders"),
    "receivers": Record("earlier payments to its receivers", "receivers", "receivers"),
    "senders_paid": Record("earlier payments to its senders", "receivers", "senders"),
    "receivers_sent": Record("its receivers", "senders", "receivers"),
    "sources": Record("earlier payments with the same source", "sources", "sources"),
    "destinations": Record(
        "earlier payments with the same destination", "destinations", "destinations"
    ),
    "near": Record("the addresses within 3 hops", "near", "near"),
    "far": Record("the addresses within 16 hops", "far", "far"),
    "community": Record("its community of addresses", "community", "community"),
    "far_senders": Record("the senders within 16 hops", "senders", "far"),
    "community_senders": Record("the senders in its community", "senders", "community"),
}
RECORDS |= {
    f"{name}_recent": RECORDS[name]._replace(recent=True)
    for name in ("senders", "receivers", "near", "far", "community")
}
# One transaction shows little of its past, and those that it is grouped with show more.
_SHARED = {
    "sources": "the sources",
    "destinations": "the destinations",
    "community": "the communities",
}
_PEERS = ("cospenders", "copayers", "merged")
_MEASURES = {"illicit": "illicit record", "other": "non-illicit record", "share": "illicit share"}

_TITLES = {
    **{name: record.title + " lately" * record.recent for name, record in RECORDS.items()},
    **{
        f"{peers}_{name}": f"{title} of {NEIGHBOURHOODS[peers].title}"
        for peers in _PEERS
        for name, title in _SHARED.items()
    },
}
FEATURES = tuple(
    Feature(f"{name}_{measure}", f"{words} of {title}", LABELS)
    for name, title in _TITLES.items()
    for measure, words in _MEASURES.items()
)
LABELLED = tuple(feature.name for feature in FEATURES)


class Trace(NamedTuple):
    """What later steps may learn from one step's labels. Addresses are kept as hashes."""

    addresses: NDArray[np.uint64]  # in order
    labels: NDArray[np.float32]  # (addresses, ROUTES, illicit or not): what each route brought


def trace(subgraph: Subgraph, targets: NDArray[np.int8]) -> Trace:
    """`targets` has the label that may be known of each transaction, or UNKNOWN."""
    hops = Hops(subgraph)
    classes = np.column_stack([targets == ILLICIT, targets == LICIT]).astype(np.float64)
    labels = np.stack([route.scatter(hops, classes) for route in ROUTES.values()], axis=1)
    keys = _hashes(subgraph)
    kept = np.flatnonzero(labels.max(axis=(1, 2)) > FAINT)
    kept = kept[np.argsort(keys[kept])]
    return Trace(keys[kept], labels[kept].astype(np.float32))


def remembered(labelled_steps: Sequence[int], step: int, known_until: int) -> list[int]:
    """Those of the ordered `labelled_steps` whose traces `step` gets: never its own."""
    return [earlier for earlier in labelled_steps if earlier <= min(known_until, step - 1)][
        -WINDOW:
    ]


def label_features(subgraph: Subgraph, traces: Sequence[Trace]) -> pd.DataFrame:
    """A float32 row for each transaction, from the traces of the `remembered` steps, in order."""
    hops = Hops(subgraph)
    labels = _recall(_hashes(subgraph), traces)
    # One label gives a record of a half, and no number of them gives more than 1.
    standing = labels / (labels.sum(axis=-1, keepdims=True) + 1)
    found = {}
    for name, record in RECORDS.items():
        left = standing[int(record.recent), :, list(ROUTES).index(record.left)]
        illicit, other = ROUTES[record.found].gather(hops, left).T
        found[name] = np.column_stack(
            [illicit, other, (illicit + 0.001) / (illicit + other + 0.01)]
        )
    for peers in _PEERS:
        for name in _SHARED:
            found[f"{peers}_{name}"] = NEIGHBOURHOODS[peers].walk.average(hops, found[name])
    values = np.hstack([found[name] for name in _TITLES], dtype=np.float32)
    return pd.DataFrame(values, columns=LABELLED, copy=False)


def _recall(keys: NDArray[np.uint64], traces: Sequence[Trace]) -> Values:
    """(HALF_LIVES, keys, ROUTES, 2): the labels that the traces left at these addresses."""
    labels = np.zeros((len(HALF_LIVES), len(keys), len(ROUTES), 2))
    order = np.argsort(keys)  # searching in order is several times faster
    keys = keys[order]
    for age, earlier in enumerate(reversed(traces)):
        if len(earlier.addresses):
            at = np.searchsorted(earlier.addresses[:-1], keys)
            hit = earlier.addresses[at] == keys
            fading = 0.5 ** (age / np.array(HALF_LIVES))
            labels[:, order[hit]] += np.multiply.outer(fading, earlier.labels[at[hit]])
    return labels


def _hashes(subgraph: Subgraph) -> NDArray[np.uint64]:
    return pd.util.hash_array(subgraph.adds["address"].to_numpy(object), categorize=False)
