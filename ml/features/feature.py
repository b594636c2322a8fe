"""A feature's description: its name, title and group, and how to say its value in words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

AMOUNTS = "amounts"
ADDRESSES = "address activity"
METAPATHS = "metapaths"
SHAPE = "fans and chains"
NEIGHBOURS = "neighbours along payments"
ANCESTORS = "ancestors"
ADDRESS_PAST = "addresses' past"
OWNERS = "wallets and tags"
LABELS = "earlier labels"
SUPPLIED = "supplied columns"
MAGNN = "MAGNN"

# From the feature's value and all of the transaction's inputs by name, to a sentence.
type Reason = Callable[[float, Mapping[str, float]], str]


@dataclass(frozen=True)
class Feature:
    name: str
    title: str  # in plain language, for tables and charts
    group: str  # the ablation leaves out one group at a time
    reason: Reason
