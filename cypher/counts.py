"""Counts of the graph, and of what crosses a split. Both are computed in the database."""

from collections.abc import Iterable, Mapping
from typing import Final, TypedDict, cast

from cypher.derive import derive
from cypher.graph import Graph

PARTS = ("train", "val", "test")
PAIRS: Final = ("train-val", "train-test", "val-test")
ADDRESS_ROLES = {"A": "only receives", "B": "only spends", "C": "receives and spends"}


# Flows return these results, so they are dictionaries with the keys of the commands' JSON.
GraphCounts = TypedDict(
    "GraphCounts",
    {
        "transactions": int,
        "illicit": int,
        "licit": int,
        "with_addresses": int,
        "steps": int,
        "flows_to": int,
        "in": int,
        "out": int,
        "addresses": dict[str, int],  # by the keys of ADDRESS_ROLES
        "metapaths": dict[str, int],
    },
)


class Crossing(TypedDict):
    """What two partitions share. None stands for "not counted, since no address is loaded"."""

    edges: int
    addresses: int | None
    metapaths: int | None


SplitCounts = TypedDict(
    "SplitCounts",
    {"sizes": dict[str, int], "train-val": Crossing, "train-test": Crossing, "val-test": Crossing},
)


def stats(graph: Graph, scope: str = "all") -> GraphCounts:
    """Node, edge and metapath counts, of scope "all" or "labelled"."""
    derive(graph)
    [row] = graph.read({"all": "counts/all", "labelled": "counts/labelled"}[scope])
    return cast(GraphCounts, row)


def audit(graph: Graph, parts: Mapping[str, Iterable[str]]) -> SplitCounts:
    """The edges, addresses and metapath instances that each pair of partitions shares.

    `parts` gives the transaction ids of "train", "val" and "test".
    """
    derive(graph)
    ids = {name: list(parts[name]) for name in PARTS}
    part = {key: number for number, name in enumerate(PARTS) for key in ids[name]}
    [row] = graph.read("counts/audit", part=part)
    train_val, train_test, val_test = (
        Crossing(edges=edges, addresses=addresses, metapaths=metapaths)
        for edges, addresses, metapaths in zip(
            row["edges"], row["addresses"], row["metapaths"], strict=True
        )
    )
    return {
        "sizes": {name: len(ids[name]) for name in PARTS},
        "train-val": train_val,
        "train-test": train_test,
        "val-test": val_test,
    }
