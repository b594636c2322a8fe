"""What crosses a split: the database counts it; this module chooses the split and describes it."""

from collections.abc import Sequence

from cypher import counts
from cypher.counts import PAIRS, PARTS
from cypher.dates import span
from cypher.graph import Graph
from ml import export, splits
from ml.evaluation.results import Audit
from ml.runs import Run, TrainOptions
from ml.store import Store


def choose_split(
    graph: Graph,
    kind: str | None = None,
    cuts: Sequence[int] | None = None,
    seed: int = splits.PAPER_SEED,
) -> splits.Split:
    """One of the leakage paper's splits or, by default, that of `ml train`. Parts may be empty."""
    history = export.label_history(graph)
    labels = history.latest
    splits.require_labels(labels)
    if kind == "random":
        return splits.shuffled(labels, seed)
    if cuts or (kind == "temporal" and graph.window_days is None):
        return splits.cut(labels, *(cuts or splits.PAPER_CUTS))
    return export.chosen_split(graph, history, TrainOptions())


def audit(graph: Graph, split: splits.Split) -> Audit:
    """Partition `sizes` and `spans`, and each pair's `edges`, `addresses` and `metapaths`.

    The last two are None where no address is loaded: nothing was there to be counted.
    """
    result = counts.audit(graph, split.ids())
    if not graph.read("scores/any_address")[0]["found"]:
        for pair in PAIRS:
            result[pair]["addresses"] = result[pair]["metapaths"] = None
    spans = {
        part: span(steps, graph.window_days) if (steps := split.steps(part)) else None
        for part in PARTS
    }
    return {"split": split.kind, "spans": spans, **result}


def audit_run(graph: Graph, store: Store, run: Run) -> Audit:
    """The audit of a run's own split, cached in the store."""
    return run.memo(store, "audit", lambda: audit(graph, run.split(store.labels(graph))))


def partition_rows(result: Audit) -> list[dict[str, object]]:
    return [
        {"partition": part, "covers": result["spans"][part], "labelled": result["sizes"][part]}
        for part in PARTS
    ]


def crossing_rows(result: Audit) -> list[dict[str, object]]:
    return [{"between": pair, **result[pair]} for pair in PAIRS]


def summary(result: Audit) -> str:
    crossing = result["train-test"]
    if not result["sizes"]["train"] or not result["sizes"]["test"]:
        text = "Training or testing has no labelled transaction, so nothing can cross between them."
    else:
        text = f"Payments between training and test transactions: {crossing['edges']:,}."
        if crossing["addresses"] is not None:
            text += f" Addresses that both touch: {crossing['addresses']:,}."
        text += (
            " A random split lets a model learn from the test cases' own neighbours."
            if result["split"] == "random"
            else " These reach only from the past to the future, as they do in live use."
            * any(crossing.values())
        )
    if crossing["addresses"] is None:
        text += (
            " No addresses are loaded, so shared addresses and metapaths were not counted; get "
            "them with `txsift fetch` or `txsift scrape`."
        )
    return text
