"""What crosses a split: the graph counts it, and this module chooses the split and words it."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from cypher import counts
from cypher.counts import PARTS
from cypher.dates import span
from cypher.graph import Graph
from ml import export, splits

PAIRS = tuple("-".join(pair) for pair in combinations(PARTS, 2))


def choose_split(
    graph: Graph,
    kind: str | None = None,
    cuts: Sequence[int] | None = None,
    seed: int = splits.PAPER_SEED,
) -> splits.Split:
    """One of the leakage paper's splits or, by default, that of `ml train`. Parts may be empty."""
    labels = export.labels(graph)
    splits.require_labels(labels)
    if kind == "random":
        return splits.shuffled(labels, seed)
    if cuts or (kind == "temporal" and graph.window_days is None):
        return splits.cut(labels, *(cuts or splits.PAPER_CUTS))
    steps = [step.step for step in graph.steps()]
    return splits.temporal(labels, splits.default_until(labels, steps))


def audit(graph: Graph, split: splits.Split) -> dict[str, Any]:
    """Partition `sizes` and `spans`, and each pair's `edges`, `addresses` and `metapaths`.

    The last two are None where no address is loaded: nothing was there to be counted.
    """
    result = counts.audit(graph, split.ids())
    if not graph.read("scores/any_address")[0]["found"]:
        for pair in PAIRS:
            result[pair] |= {"addresses": None, "metapaths": None}
    spans = {
        part: span(steps, graph.window_days) if (steps := split.steps(part)) else None
        for part in PARTS
    }
    return {"split": split.kind, "spans": spans, **result}


def partition_rows(result: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"partition": part, "covers": result["spans"][part], "labelled": result["sizes"][part]}
        for part in PARTS
    ]


def crossing_rows(result: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"between": pair, **result[pair]} for pair in PAIRS]


def summary(result: dict[str, Any]) -> str:
    crossing = result["train-test"]
    if not result["sizes"]["train"] or not result["sizes"]["test"]:
        said = "Training or testing has no labelled transaction, so nothing can cross between them."
    else:
        said = f"Payments between training and test transactions: {crossing['edges']:,}."
        if crossing["addresses"] is not None:
            said += f" Addresses that both touch: {crossing['addresses']:,}."
        said += (
            " A random split lets a model learn from the test cases' own neighbours."
            if result["split"] == "random"
            else " These reach only from the past to the future, as they do in live use."
            * any(crossing.values())
        )
    if crossing["addresses"] is None:
        said += (
            " No addresses are loaded, so shared addresses and metapaths were not counted; get "
            "them with `txsift fetch` or `txsift scrape`."
        )
    return said
