"""What is known of a feature besides its values."""

from collections.abc import Mapping
from dataclasses import dataclass

AMOUNTS = "amounts"
ADDRESSES = "address activity"
METAPATHS = "metapaths"
SHAPE = "fans and chains"
NEIGHBOURS = "neighbours along payments"
LABELS = "earlier labels"
SUPPLIED = "supplied columns"
MAGNN = "MAGNN"


@dataclass(frozen=True)
class Feature:
    name: str
    title: str  # in plain language, as reasons show it
    group: str  # what the ablation leaves out together


def features(group: str, titles: Mapping[str, str]) -> tuple[Feature, ...]:
    return tuple(Feature(name, title, group) for name, title in titles.items())
