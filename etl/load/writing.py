"""Writing the difference between what a step holds and what it should hold."""

from collections import defaultdict
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cypher.graph import Run
from etl.load.content import LABEL_COLUMNS, Content, beyond, differs

# Neo4j holds each number of a query as an object; in small queries they die before a collection.
_VALUES_AT_ONCE = 100_000


def write(run: Run, step: int, before: Content, after: Content, loaded: str | None = None) -> bool:
    """Turn `before` into `after`, and record `loaded`, the digest of the rows that asked for it.

    Returns whether anything changed.
    """
    deleted = _delete(run, step, before, after)
    ids = after.txs.index
    new = ~ids.isin(before.txs.index)
    relabelled = differs(before.txs[LABEL_COLUMNS].reindex(ids), after.txs[LABEL_COLUMNS])
    reshaped = new if new.all() else new | _reshaped(before.of(ids), after)
    changed = relabelled | reshaped
    _transactions(run, "load/create", step, after.of(ids[new]))
    _transactions(run, "load/update", step, after.of(ids[changed & ~new]))

    edges = beyond(after.edges, before.edges)
    if len(edges):
        txs, addresses = _distinct(edges["id"]), _distinct(edges["address"])
        known = addresses.isin(before.edges["address"])
        adds = addresses[known].append(addresses[~known])
        run(
            "load/edges",
            step=step,
            txs=txs.tolist(),
            stored_addresses=addresses[known].tolist(),
            new_addresses=addresses[~known].tolist(),
            **_edges("in", edges[edges["spends"]], txs, adds),
            **_edges("out", edges[~edges["spends"]], txs, adds),
        )
    facts = {
        "size": len(ids),
        "digest": after.digest(),
        "loaded": loaded,
        "file_columns": list(after.file_features),
        "own_columns": list(after.own_features),
    }
    # New labels alone change nothing that is derived, and leave the scores as they were issued.
    stale = bool(deleted or reshaped.any() or len(edges))
    run("load/record", step=step, facts=facts, reshaped=stale)
    return stale or bool(changed.any())


def write_records(run: Run, records: pd.DataFrame) -> None:
    """Give each of these transactions these label records, in place of those that it has."""
    columns = {name: _cells(records[name]) for name in records if records[name].count()}
    histories = defaultdict(list)
    for cells in zip(*columns.values(), strict=True):
        record = dict(zip(columns, cells, strict=True))
        histories[record.pop("id")].append(record)
    for rows in batched(histories.items(), _VALUES_AT_ONCE // 10, strict=False):
        run("labels/write", rows=list(rows))


def _delete(run: Run, step: int, before: Content, after: Content) -> bool:
    """Delete what `before` has and `after` lacks. Returns whether there was any."""
    txs = before.txs.index.difference(after.txs.index)
    edges = beyond(before.edges, after.edges)
    if txs.empty and edges.empty:
        return False
    run(
        "load/delete",
        step=step,
        txs=txs.tolist(),
        edges=edges.loc[~edges["id"].isin(txs), ["id", "address", "spends"]].to_numpy().tolist(),
        addresses=_distinct(edges["address"])
        .difference(_distinct(after.edges["address"]))
        .tolist(),
    )
    return True


def _reshaped(old: Content, new: Content) -> Any:
    """Which transactions differ in more than their label and their address edges."""
    was, now = old.features, new.features
    if list(was) != list(now):
        return np.ones(len(now), bool)
    links = pd.concat([beyond(old.links, new.links), beyond(new.links, old.links)])
    return (
        differs(old.txs.drop(columns=LABEL_COLUMNS), new.txs.drop(columns=LABEL_COLUMNS))
        | differs(was, now)
        | new.txs.index.isin(links["id"])
    )


def _distinct(keys: pd.Series[str]) -> pd.Index[str]:
    distinct: pd.Index[str] = pd.Index(keys.unique(), dtype=object)
    return distinct


def _edges(
    name: str, edges: pd.DataFrame, txs: pd.Index[str], adds: pd.Index[str]
) -> dict[str, list[int]]:
    return {
        f"{name}_tx": txs.get_indexer(pd.Index(edges["id"], dtype=object)).tolist(),
        f"{name}_add": adds.get_indexer(pd.Index(edges["address"], dtype=object)).tolist(),
        f"{name}_value": _cells(edges["value"]) if edges["value"].count() else [],
    }


def _transactions(run: Run, query: str, step: int, content: Content) -> None:
    ids = content.txs.index.tolist()
    parents: dict[tuple[str, bool], list[str]] = defaultdict(list)
    links = content.links.sort_values("parent")
    for key, parent, by_hash in zip(*(links[name].tolist() for name in links), strict=True):
        parents[key, by_hash].append(parent)
    columns = {f"{name}": _cells(column) for name, column in content.txs.items()}
    labels = columns.pop("label")
    columns["parents"] = [parents.get((key, False)) for key in ids]
    columns["spends"] = [parents.get((key, True)) for key in ids]
    if query == "load/create":  # a new node has nothing for a null to erase
        columns = {name: cells for name, cells in columns.items() if cells.count(None) < len(ids)}

    features = content.features.to_numpy(np.float64)
    blank = np.isnan(features).all(axis=1)
    batch = max(_VALUES_AT_ONCE // (features.shape[1] + len(columns) + 1), 1)
    for start in range(0, len(ids), batch):
        rows = []
        for at, values in enumerate(features[start : start + batch].tolist(), start):
            properties = {name: cells[at] for name, cells in columns.items()}
            properties["features"] = None if blank[at] else values
            rows.append([ids[at], labels[at], properties])
        run(query, step=step, rows=rows)


def _cells(column: pd.Series[Any]) -> list[Any]:
    """Plain Python values, with None for the missing."""
    cells: list[Any] = pa.array(column, from_pandas=True).to_pylist()
    return cells
