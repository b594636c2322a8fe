"""Local features, averaged over the transactions around each one."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ml.features.feature import AMOUNTS, METAPATHS, NEIGHBOURS, Feature, Reason
from ml.features.walks import Hops, Values, Walk
from ml.features.wording import Sentence, percent


class Neighbourhood(NamedTuple):
    title: str
    walk: Walk
    group: str = NEIGHBOURS


NEIGHBOURHOODS = {
    "parents": Neighbourhood("its parent transactions", Walk("parents")),
    "children": Neighbourhood("its child transactions", Walk("children")),
    "siblings": Neighbourhood(
        "the transactions that share a parent with it", Walk("parents children")
    ),
    "merged": Neighbourhood(
        "the transactions that share a child with it", Walk("children parents")
    ),
    "merged_parents": Neighbourhood(
        "the parents of transactions that share a child with it", Walk("children parents parents")
    ),
    "upstream": Neighbourhood(
        "the transactions upstream of it", Walk("parents", "parents", 12, 0.8)
    ),
    "downstream": Neighbourhood(
        "the transactions downstream of it", Walk("children", "children", 12, 0.8)
    ),
    "near": Neighbourhood("the transactions within 3 hops", Walk("", "linked", 3, 0.6)),
    "far": Neighbourhood("the transactions within 16 hops", Walk("", "linked", 16, 0.92)),
    "copayers": Neighbourhood(
        "the transactions that pay its receivers", Walk("receivers payers"), METAPATHS
    ),
    "copayer_parents": Neighbourhood(
        "the parents of transactions that pay its receivers",
        Walk("receivers payers parents"),
        METAPATHS,
    ),
    "cospenders": Neighbourhood(
        "the transactions sent by its senders", Walk("senders spenders"), METAPATHS
    ),
    "inflow": Neighbourhood(
        "the transactions that pay its senders", Walk("senders payers"), METAPATHS
    ),
    "outflow": Neighbourhood(
        "the transactions sent by its receivers", Walk("receivers spenders"), METAPATHS
    ),
    "outflow_parents": Neighbourhood(
        "the parents of transactions sent by its receivers",
        Walk("receivers spenders parents"),
        METAPATHS,
    ),
    "community": Neighbourhood(
        "the transactions linked to it by shared addresses",
        Walk("", "addresses users", 6, 0.8),
        METAPATHS,
    ),
}


class Measure(NamedTuple):
    """A local feature that is averaged. `predicate` completes "These transactions typically"."""

    title: str
    predicate: str


STRUCTURE = {
    "fan_in": Measure("number of parents", "have {n} parent transaction{s}"),
    "fan_out": Measure("number of children", "have {n} child transaction{s}"),
    "fork": Measure("frequency of having exactly two children", "have exactly two children"),
    "change": Measure("use of change addresses", "return change to {n} sending address{es}"),
    "depth_up": Measure("length of the preceding chain", "follow a chain of {n} transaction{s}"),
    "depth_down": Measure("length of the following chain", "start a chain of {n} transaction{s}"),
    "sender_spends": Measure(
        "sender activity", "have a sender that sent {n} transaction{s} in this step"
    ),
    "sender_steps": Measure(
        "length of sender history", "have a sender that was active in {n} earlier step{s}"
    ),
    "sender_spending": Measure("outgoing share of senders", "have a sender that {direction}"),
    "receiver_receipts": Measure(
        "receiver activity", "have a receiver that got {n} payment{s} in this step"
    ),
}
MONEY = {
    "value": Measure("amount", "move {btc}"),
    "fee_rate": Measure("fee per byte", "pay a fee of {n} satoshi{s} per byte"),
    "output_count": Measure("number of outputs", "have {n} output{s}"),
}
_WITH_MONEY = ("parents", "children", "near", "copayers", "community")
# Spread tells a service, whose customers differ, from a script, whose transactions are alike.
_WITH_SPREAD = ("merged", "copayers")


def _measures(neighbourhood: str) -> dict[str, Measure]:
    return STRUCTURE | MONEY if neighbourhood in _WITH_MONEY else STRUCTURE


def _reason(name: str, known: Reason, value: float, inputs: Mapping[str, float]) -> str:
    """Every transaction has a fan-in, so an unknown mean of it shows an empty neighbourhood."""
    if math.isnan(inputs.get(f"{name}_fan_in", 0)):
        return f"This step holds none of {NEIGHBOURHOODS[name].title}"
    return known(value, inputs)


def _fork_reason(subject: str, value: float, inputs: Mapping[str, float]) -> str:
    """For a flag of 0 or 1, the mean of log2(1 + x) is the share of ones."""
    return f"{percent(math.log2(1 + value))} of {subject} {STRUCTURE['fork'].predicate}"


def _usual_fork(value: float, usual: float, others: Mapping[str, float]) -> str:
    return f"usual: {percent(math.log2(1 + usual))}"


def _typical(name: str, key: str, measure: Measure) -> Feature:
    subject, _, group = NEIGHBOURHOODS[name]
    title = f"typical {measure.title} among {subject}"
    said = Sentence(f"{subject.capitalize()} typically {measure.predicate}", f"Not known: {title}")
    known, usual = (
        (partial(_fork_reason, subject), _usual_fork) if key == "fork" else (said, said.usual)
    )
    group = AMOUNTS if key in MONEY else group
    return Feature(f"{name}_{key}", title, group, partial(_reason, name, known), usual, name)


def _spread(name: str, key: str, measure: Measure) -> Feature:
    subject, _, group = NEIGHBOURHOODS[name]
    title = f"variation in {measure.title} among {subject}"
    known = Sentence(
        f"{subject.capitalize()} differ in {measure.title} by about {{percent}}",
        unknown=f"Not known: {title}",
        none=f"{subject.capitalize()} are all alike in {measure.title}",
    )
    reason = partial(_reason, name, known)
    return Feature(f"{name}_{key}_spread", title, group, reason, known.usual, name)


FEATURES = (
    *(_typical(name, *entry) for name in NEIGHBOURHOODS for entry in _measures(name).items()),
    *(_spread(name, *entry) for name in _WITH_SPREAD for entry in STRUCTURE.items()),
)


def neighbourhood_features(hops: Hops, local: dict[str, Values]) -> dict[str, Values]:
    """Means are of log(1 + x), so that no hub dominates, and are converted back to x's unit."""
    logs = np.log1p(np.column_stack([local[measure] for measure in STRUCTURE | MONEY]))
    columns: dict[str, Values] = {}
    for name, around in NEIGHBOURHOODS.items():
        measures = _measures(name)
        means = around.walk.average(hops, logs[:, : len(measures)])
        columns |= dict(zip((f"{name}_{m}" for m in measures), np.expm1(means).T, strict=True))
        if name in _WITH_SPREAD:
            squares = around.walk.average(hops, logs[:, : len(STRUCTURE)] ** 2)
            variance = squares - means[:, : len(STRUCTURE)] ** 2
            variance[variance < 1e-6] = 0  # float error, which would depend on the order of rows
            names = (f"{name}_{measure}_spread" for measure in STRUCTURE)
            columns |= dict(zip(names, np.sqrt(variance).T, strict=True))
    return columns
