"""Subgraphs and labels, read from the graph as it is now."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher import context
from cypher.derive import derive
from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.investigate.tag_labels import TagLabel, tag_labels
from cypher.step_ranges import until_of
from cypher.support.threads import each_step
from ml import splits
from ml.features.arrival import Arrivals, arrival_features
from ml.options import TrainOptions
from ml.splits.label_history import LabelHistory
from ml.subgraph import HISTORY_COLUMNS, TX_TYPES, Subgraph

_LABEL_TYPES = {"id": "str", "step": "int64", "row": "float64", "label": "int64"}


def feature_names(graph: Graph) -> tuple[str, ...]:
    """The graph's feature columns. A step that lacks one of them has NaN there."""
    lists = graph.read("export/columns")
    return tuple(dict.fromkeys(name for row in lists for name in row["columns"]))


def labels(graph: Graph) -> pd.DataFrame:
    """`id`, `step`, `row` and `label` of the labelled transactions, in file order."""
    return _labels(graph, tag_labels(graph))


def _labels(graph: Graph, from_tags: list[TagLabel]) -> pd.DataFrame:
    rows = graph.read("export/labels")[0]["rows"] + [list(one[:4]) for one in from_tags]
    return _frame(rows, _LABEL_TYPES).sort_values(["row", "step", "id"], ignore_index=True)


def label_history(graph: Graph) -> LabelHistory:
    """Every label with the step in which it became known. Numbered steps have no dates."""
    if (window_days := graph.window_days) is None:
        return LabelHistory.undated(labels(graph))
    types = _LABEL_TYPES | {"known": "float64", "rank": "int64"}
    from_tags, records = tag_labels(graph), graph.read("export/label_records")[0]["rows"]
    records += [[*one[:5], -1] for one in from_tags if one.known is not None]
    return LabelHistory.dated(_labels(graph, from_tags), _frame(records, types), window_days)


def chosen_split(graph: Graph, history: LabelHistory, options: TrainOptions) -> splits.Split:
    """The partitions that `ml train` would make with these options, any of which may be empty."""
    until = None if options.until is None else until_of(graph, str(options.until))
    steps = [step.step for step in graph.steps()]
    return splits.unchecked(history, steps, options.split, until, options.seed)


def keys(graph: Graph, step: int) -> pd.DataFrame:
    """`id`, `hash`, `step`, `has_addresses`, `verdict` and `context` of a step, ordered by id."""
    types = {"id": "str", "hash": "str"} | dict.fromkeys(
        ("has_addresses", "verdict", "context"), "bool"
    )
    rows = _frame(graph.read("export/keys", step=step)[0]["rows"], types)
    return rows.assign(step=step).sort_values("id")


def subgraph(
    graph: Graph, step: int, scope: str = "all", names: tuple[str, ...] | None = None
) -> Subgraph:
    """One step. Scope "labelled" keeps only the labelled transactions and their addresses.

    `names` are the feature columns wanted; by default, the graph's.
    """
    derive(graph)
    names = feature_names(graph) if names is None else names
    return _subgraph(graph, step, {"all": False, "labelled": True}[scope], names, None)


def part_of_step(graph: Graph, step: int, ids: list[str]) -> Subgraph:
    """These transactions, without supplied columns. It does not wait for a running load."""
    return _subgraph(graph, step, False, (), ids)


def _subgraph(
    graph: Graph, step: int, labelled: bool, names: tuple[str, ...], ids: list[str] | None
) -> Subgraph:
    asked = {"labelled": labelled, "ids": ids, "features": bool(names)}
    found = graph.read("export/step", step=int(step), **asked)
    if not found:
        raise TxsiftError(f"The graph has no step {step}; `txsift stats` shows what it has.")
    [raw] = found

    # Sort everything, so that no result depends on the order in which Neo4j stores it.
    txs = _frame(raw["txs"], TX_TYPES).sort_values("id")
    order = txs.index.to_numpy()
    position = np.argsort(order)
    features = _features(raw["features"], raw["columns"], names)[order]

    add, addresses = pd.factorize(pd.Series(raw["address"], dtype="str"), sort=True)
    value = np.array(raw["value"], np.float64)
    edges = pd.DataFrame(
        {
            "tx": position[np.array(raw["tx"], np.int64)],
            "add": add,
            "spends": np.array(raw["spends"], bool),
            "value": np.where(value < 0, np.nan, value),
        }
    )
    history = _frame(raw["history"], {"address": "str", **dict.fromkeys(HISTORY_COLUMNS, "int64")})
    adds = history.set_index("address").reindex(addresses.rename("address"), fill_value=0)

    links = _frame(raw["flows"], {"tx": "int64", "parent_id": "str", "parent_step": "int64"})
    links = links.assign(tx=position[links["tx"]]).sort_values(["tx", "parent_id"])
    sources = pd.Index(txs["id"]).get_indexer(pd.Index(links["parent_id"]))
    inside = (links["parent_step"].to_numpy() == step) & (sources >= 0)
    return Subgraph(
        step=int(step),
        txs=txs.reset_index(drop=True),
        features=features,
        feature_names=names,
        adds=adds.reset_index(),
        edges=edges.sort_values(["tx", "add", "spends"], ignore_index=True),
        flows=pd.DataFrame({"source": sources[inside], "target": links["tx"].to_numpy()[inside]}),
        parents=links[links["parent_step"] < step].reset_index(drop=True),
    )


def subgraphs(
    graph: Graph, steps: Sequence[int], scope: str = "all", names: tuple[str, ...] | None = None
) -> Iterator[Subgraph]:
    """Several steps, in order. Neo4j reads one while the one before it is unpacked."""
    derive(graph)  # in this thread, which may hold the writer's lock
    names = feature_names(graph) if names is None else names
    return each_step(lambda step: subgraph(graph, step, scope, names), steps, threads=2)


def arrivals(graph: Graph, hashes: Sequence[str], names: tuple[str, ...]) -> Arrivals:
    """These transactions as they were on arrival, with the supplied columns `names`."""
    return arrivals_in(graph, context.read(graph, hashes), names)


def arrivals_in(graph: Graph, found: context.Context, names: tuple[str, ...]) -> Arrivals:
    """Training, evaluation and live scoring all get their features from here."""
    columns = {step.step: list(step.features) for step in graph.steps()} if names else {}
    supplied = np.full((len(found.txs), len(names)), np.nan, np.float32)
    steps = np.array([tx.step for tx in found.txs], np.int64)
    for step in columns.keys() & set(steps.tolist()):
        rows = [tx.features for tx in found.txs if tx.step == step]
        supplied[steps == step] = _features(rows, columns[step], names)
    return arrival_features(found, pd.DataFrame(supplied, columns=names))


def _frame(rows: list[list[Any]], types: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _features(
    rows: list[list[float] | None], columns: list[str], names: tuple[str, ...]
) -> NDArray[np.float32]:
    blank = [np.nan] * len(columns)
    cells = chain.from_iterable(row or blank for row in rows)
    stored = np.fromiter(cells, np.float64).reshape(len(rows), len(columns))
    limit = np.finfo(np.float32).max
    frame = pd.DataFrame(stored.clip(-limit, limit).astype(np.float32), columns=columns, copy=False)
    return frame.reindex(columns=list(names)).to_numpy(np.float32)
