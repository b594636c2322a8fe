"""What each feature is called in plain language, and the group that it belongs to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    name: str
    title: str
    group: str


def describe(name: str) -> Feature:
    """A named feature's entry; any other name is a supplied column's."""
    return Feature(name, name.replace("_", " "), "supplied")
