"""Features from the labels of earlier steps.

Illicit senders hardly ever return, but the services that they withdraw from and pay into do. So
each label is spread along several random walks to the addresses around it, and a later transaction
collects the labels at the ends of its own walks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.features.feature import LABELS, Feature
from ml.features.neighbourhoods import NEIGHBOURHOODS
from ml.features.walks import Hops, Values, Walk
from ml.features.wording import Sentence, percent
from ml.subgraph import ILLICIT, LICIT, Subgraph

WINDOW = 48  # the labelled steps that features look back over, which bounds their cost
HALF_LIVES = (6, 1)  # of a label's weight, in labelled steps: normally, and in `*_recent_*`
# An address that gets less of a label is dropped. Not a round number, so that float error cannot
# tip the comparison.
MIN_WEIGHT = 0.00471
WEAK_EVIDENCE = 0.05  # a tenth of what one label gives; below it, a reason says so
LABELS_OF = "labels of "  # and a lookup's name: what its features are `about`

ROUTES = {
    "senders": Walk(end="senders"),
    "receivers": Walk(end="receivers"),
    "sources": Walk("parents", "parents", 24, 0.9, "senders", through_new=True),
    "destinations": Walk("children", "children", 24, 0.9, "senders", through_new=True),
    "near": Walk("", "linked", 3, 0.6, "senders"),
    "far": Walk("", "linked", 16, 0.92, "senders"),
    "community": Walk("", "addresses users", 6, 0.8, "senders"),
}


class Lookup(NamedTuple):
    """Labels that were spread along the route `spread`, and are collected along `collect`.

    `where` completes "labelled transactions ...".
    """

    where: str
    spread: str
    collect: str
    recent: bool = False


LOOKUPS = {
    "senders": Lookup("sent by its senders", "senders", "senders"),
    "receivers": Lookup("that paid its receivers", "receivers", "receivers"),
    "senders_paid": Lookup("that paid its senders", "receivers", "senders"),
    "receivers_sent": Lookup("sent by its receivers", "senders", "receivers"),
    "sources": Lookup("with the same source of funds", "sources", "sources"),
    "destinations": Lookup("with the same destination of funds", "destinations", "destinations"),
    "near": Lookup("within 3 hops", "near", "near"),
    "far": Lookup("within 16 hops", "far", "far"),
    "community": Lookup("linked to it by shared addresses", "community", "community"),
    "far_senders": Lookup("sent by addresses within 16 hops", "senders", "far"),
    "community_senders": Lookup("sent by addresses linked to its own", "senders", "community"),
}
LOOKUPS |= {
    f"{name}_recent": LOOKUPS[name]._replace(recent=True)
    for name in ("senders", "receivers", "near", "far", "community")
}
# One transaction has few links to the past, so these lookups are also averaged over its peers.
_AVERAGED = {
    "sources": "with the same source of funds as",
    "destinations": "with the same destination of funds as",
    "community": "linked by shared addresses to",
}
_PEERS = ("cospenders", "copayers", "merged")

# By the start of a feature's name: which labelled transactions it counts, in words.
_COUNTED = {
    **{
        name: ("recent" if lookup.recent else "earlier", lookup.where)
        for name, lookup in LOOKUPS.items()
    },
    **{
        f"{peers}_{name}": ("earlier", f"{link} {NEIGHBOURHOODS[peers].title}")
        for peers in _PEERS
        for name, link in _AVERAGED.items()
    },
}


def _evidence_feature(name: str, when: str, kind: str, where: str) -> Feature:
    none = f"There is no {when} {kind} transaction {where}"
    some = f"There are {when} {kind} transactions {where} (evidence {{n}} on a scale of 0 to 1)"
    title = f"evidence of {when} {kind} transactions {where}"
    return Feature(name, title, LABELS, Sentence(some, unknown=none, none=none))


def _usual_share(prefix: str, value: float, usual: float, others: Mapping[str, float]) -> str:
    illicit, other = (others.get(f"{prefix}_{kind}", 0) for kind in ("illicit", "other"))
    if not illicit + other:
        return "usual: none is labelled"
    return f"usual: {percent(round(illicit / (illicit + other), 3))} illicit"


def _share_reason(
    prefix: str, when: str, where: str, value: float, inputs: Mapping[str, float]
) -> str:
    """The model's input is smoothed towards a prior of 0.1. This states only what was observed."""
    illicit = inputs[f"{prefix}_illicit"]
    evidence = illicit + inputs[f"{prefix}_other"]
    if not evidence > 0:  # or NaN, where the transaction has no peers
        return f"There is no {when} labelled transaction {where}"
    caveat = ", on weak evidence" if evidence < WEAK_EVIDENCE else ""
    share = percent(illicit / evidence)
    return f"Of the {when} labelled transactions {where}, {share} were illicit{caveat}"


def described(prefix: str, when: str, where: str) -> tuple[Feature, ...]:
    """The entries of the three columns that `with_share` gives."""
    share = Feature(
        f"{prefix}_share",
        f"illicit share of {when} labelled transactions {where}",
        LABELS,
        partial(_share_reason, prefix, when, where),
        partial(_usual_share, prefix),
    )
    is_own = prefix.startswith(("senders", "receivers"))
    about, topic = LABELS_OF + prefix, "labels at its addresses" if is_own else "labels around it"
    illicit = _evidence_feature(f"{prefix}_illicit", when, "illicit", where)
    other = _evidence_feature(f"{prefix}_other", when, "non-illicit", where)
    return tuple(
        replace(one, about=about, topic=topic, stated_by=share.name)
        for one in (illicit, other, share)
    )


def as_evidence(labels: Values) -> Values:
    """The last axis counts illicit and other labels. One gives 0.5, and any number under 1."""
    return labels / (labels.sum(axis=-1, keepdims=True) + 1)


def with_share(evidence: Values) -> Values:
    illicit, other = evidence.T
    return np.column_stack([illicit, other, (illicit + 0.001) / (illicit + other + 0.01)])


FEATURES = tuple(one for prefix, words in _COUNTED.items() for one in described(prefix, *words))
LABELLED = tuple(feature.name for feature in FEATURES)


class AddressLabels(NamedTuple):
    """One step's labels, spread over its addresses for later steps to look up."""

    addresses: NDArray[np.uint64]  # hashes, sorted
    labels: NDArray[np.float32]  # (addresses, ROUTES, illicit or not): the weight from each route


def spread_labels(subgraph: Subgraph, targets: NDArray[np.int8]) -> AddressLabels:
    """`targets` has the label that may be known of each transaction, or UNKNOWN."""
    hops = Hops(subgraph)
    classes = np.column_stack([targets == ILLICIT, targets == LICIT]).astype(np.float64)
    labels = np.stack([route.scatter(hops, classes) for route in ROUTES.values()], axis=1)
    keys = _hashes(subgraph)
    reached = np.flatnonzero(labels.max(axis=(1, 2)) > MIN_WEIGHT)
    reached = reached[np.argsort(keys[reached])]
    return AddressLabels(keys[reached], labels[reached].astype(np.float32))


def label_window(labelled_steps: Sequence[int], step: int, known_until: int) -> list[int]:
    """Those of the sorted `labelled_steps` whose labels `step` may use: never its own."""
    last = min(known_until, step - 1)
    return [earlier for earlier in labelled_steps if earlier <= last][-WINDOW:]


def label_features(subgraph: Subgraph, history: Sequence[AddressLabels]) -> pd.DataFrame:
    """A float32 row for each transaction, from the steps of its `label_window`, in order."""
    hops = Hops(subgraph)
    evidence = as_evidence(_decayed_labels(_hashes(subgraph), history))
    found = {}
    for name, lookup in LOOKUPS.items():
        spread = evidence[int(lookup.recent), :, list(ROUTES).index(lookup.spread)]
        found[name] = with_share(ROUTES[lookup.collect].gather(hops, spread))
    for peers in _PEERS:
        for name in _AVERAGED:
            found[f"{peers}_{name}"] = NEIGHBOURHOODS[peers].walk.average(hops, found[name])
    values = np.hstack([found[name] for name in _COUNTED], dtype=np.float32)
    return pd.DataFrame(values, columns=LABELLED, copy=False)


def address_evidence(subgraph: Subgraph, history: Sequence[AddressLabels]) -> Values:
    """A row for each address: the evidence of each class that each of ROUTES has brought to it."""
    evidence = as_evidence(_decayed_labels(_hashes(subgraph), history)[0])
    return evidence.reshape(len(subgraph.adds), 2 * len(ROUTES))


def illicit_evidence(subgraph: Subgraph, history: Sequence[AddressLabels]) -> dict[str, Values]:
    """For each of ROUTES, the weight of the illicit labels that it has brought to each address."""
    labels = _decayed_labels(_hashes(subgraph), history)[0]
    return {route: labels[:, at, 0] for at, route in enumerate(ROUTES)}


def _decayed_labels(keys: NDArray[np.uint64], history: Sequence[AddressLabels]) -> Values:
    """(HALF_LIVES, keys, ROUTES, 2): the decayed sum of the labels at these addresses."""
    labels = np.zeros((len(HALF_LIVES), len(keys), len(ROUTES), 2))
    order = np.argsort(keys)  # searching in order is several times faster
    keys = keys[order]
    for age, earlier in enumerate(reversed(history)):
        if len(earlier.addresses):
            at = np.searchsorted(earlier.addresses[:-1], keys)
            hit = earlier.addresses[at] == keys
            decay = 0.5 ** (age / np.array(HALF_LIVES))
            labels[:, order[hit]] += np.multiply.outer(decay, earlier.labels[at[hit]])
    return labels


def _hashes(subgraph: Subgraph) -> NDArray[np.uint64]:
    return pd.util.hash_array(subgraph.adds["address"].to_numpy(object), categorize=False)
