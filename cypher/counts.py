"""Counts of the graph, and of what crosses a split. Both are computed in the database."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from cypher.derive import derive
from cypher.graph import Graph

PARTS = ("train", "val", "test")
ADDRESS_ROLES = {"A": "only receives", "B": "only spends", "C": "receives and spends"}


def stats(graph: Graph, scope: str = "all") -> dict[str, Any]:
    """Node, edge and metapath counts, of scope "all" or "labelled"."""
    derive(graph)
    return graph.read({"all": "counts/all", "labelled": "counts/labelled"}[scope])[0]


def audit(graph: Graph, parts: Mapping[str, Iterable[str]]) -> dict[str, Any]:
    """The edges, addresses and metapath instances that each pair of partitions shares.

    `parts` gives the transaction ids of "train", "val" and "test".
    """
    derive(graph)
    ids = {name: list(parts[name]) for name in PARTS}
    part = {key: number for number, name in enumerate(PARTS) for key in ids[name]}
    [crossing] = graph.read("counts/audit", part=part)
    result: dict[str, Any] = {"sizes": {name: len(ids[name]) for name in PARTS}}
    for at, pair in enumerate(combinations(PARTS, 2)):
        result["-".join(pair)] = {kind: counts[at] for kind, counts in crossing.items()}
    return result
