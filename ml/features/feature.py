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
# From its value, its usual value and all usual values by name, to the words for what is usual.
type Comparison = Callable[[float, float, Mapping[str, float]], str | None]


@dataclass(frozen=True)
class Feature:
    name: str
    title: str  # in plain language, for tables and charts
    group: str  # the ablation leaves out one group at a time
    reason: Reason
    usual: Comparison = lambda value, usual, others: None
    about: str = ""  # which transactions or addresses it describes; see ml.scoring.witnesses
    topic: str = ""  # the features of one topic give one reason; by default, `about`
    stated_by: str = ""  # another feature, whose sentence says the same more plainly
    is_flag: bool = False  # its usual value is the share of transactions in which it is not 0
