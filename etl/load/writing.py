"""Writing the difference between what a step holds and what it should hold."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cypher.graph import Run
from etl.load.content import Content

_LABEL_COLUMNS = ["label", "corrected"]


def write(run: Run, step: int, before: Content, after: Content, loaded: str | None = None) -> bool:
    """Turn `before` into `after`, and record `loaded`, the digest of the rows that asked for it.

    Returns whether anything changed.
    """
    deleted = _delete(run, step, before, after)
    ids = after.txs.index
    new = ~ids.isin(before.txs.index)
    relabelled = _differs(before.txs[_LABEL_COLUMNS].reindex(ids), after.txs[_LABEL_COLUMNS])
    reshaped = new if new.all() else new | _reshaped(before.of(ids), after)
    changed = ids[relabelled | reshaped]
    edges = _beyond(after.edges, before.edges)

    if len(changed) or len(edges):
        stored_txs = ids[~new & (relabelled | reshaped | ids.isin(edges["id"]))]
        addresses = _addresses(edges)
        known = addresses.isin(before.edges["address"])
        txs, adds = stored_txs.append(ids[new]), addresses[known].append(addresses[~known])
        labels = after.txs.loc[relabelled, "label"].fillna(-1)
        run(
            "load/write",
            step=step,
            stored_txs=stored_txs.tolist(),
            new_txs=ids[new].tolist(),
            stored_addresses=addresses[known].tolist(),
            new_addresses=addresses[~known].tolist(),
            changed=_positions(txs, changed),
            properties=_properties(after.of(changed), erasing=not before.txs.empty),
            relabelled=_positions(txs, ids[relabelled & ~new]),
            illicit=_positions(txs, labels.index[labels == 1]),
            licit=_positions(txs, labels.index[labels == 0]),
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
    return stale or bool(len(changed))


def _delete(run: Run, step: int, before: Content, after: Content) -> bool:
    """Delete what `before` has and `after` lacks. Returns whether there was any."""
    txs = before.txs.index.difference(after.txs.index)
    edges = _beyond(before.edges, after.edges)
    if txs.empty and edges.empty:
        return False
    run(
        "load/delete",
        step=step,
        txs=txs.tolist(),
        edges=edges.loc[~edges["id"].isin(txs), ["id", "address", "spends"]].to_numpy().tolist(),
        addresses=_addresses(edges).difference(_addresses(after.edges)).tolist(),
    )
    return True


def _reshaped(old: Content, new: Content) -> Any:
    """Which transactions differ in more than their label and their address edges."""
    was, now = old.features, new.features
    if list(was) != list(now):
        return np.ones(len(now), bool)
    links = pd.concat([_beyond(old.links, new.links), _beyond(new.links, old.links)])
    return (
        _differs(old.txs.drop(columns=_LABEL_COLUMNS), new.txs.drop(columns=_LABEL_COLUMNS))
        | _differs(was, now)
        | new.txs.index.isin(links["id"])
    )


def _differs(old: pd.DataFrame, new: pd.DataFrame) -> Any:
    same = (old == new).fillna(False) | (old.isna() & new.isna())
    return ~same.to_numpy(bool).all(axis=1)


def _beyond(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The rows that `others` lacks."""
    return rows if rows.empty or others.empty else rows.merge(others, how="left_anti")


def _addresses(edges: pd.DataFrame) -> "pd.Index[str]":
    return pd.Index(edges["address"].unique(), dtype=object)


def _positions(among: "pd.Index[str]", keys: "pd.Index[str] | pd.Series[str]") -> list[int]:
    return among.get_indexer(pd.Index(keys, dtype=object)).tolist()


def _edges(
    name: str, edges: pd.DataFrame, txs: "pd.Index[str]", adds: "pd.Index[str]"
) -> dict[str, list[int]]:
    return {
        f"{name}_tx": _positions(txs, edges["id"]),
        f"{name}_add": _positions(adds, edges["address"]),
        f"{name}_value": pa.array(edges["value"]).to_pylist() if edges["value"].count() else [],
    }


def _properties(content: Content, erasing: bool) -> list[dict[str, Any]]:
    """Each transaction's properties. A null erases one, so new nodes need none of them."""
    parents: dict[tuple[str, bool], list[str]] = defaultdict(list)
    links = content.links.sort_values("parent")
    for key, parent, by_hash in zip(*(links[name].tolist() for name in links), strict=True):
        parents[key, by_hash].append(parent)
    values = content.features.to_numpy(np.float64)
    blank = np.isnan(values).all(axis=1)
    columns = {name: pa.array(column, from_pandas=True).to_pylist() for name, column in content.txs.items()}
    del columns["label"]
    ids = content.txs.index.tolist()
    columns["parents"] = [parents.get((key, False)) for key in ids]
    columns["spends"] = [parents.get((key, True)) for key in ids]
    columns["features"] = [
        None if b else row for b, row in zip(blank, values.tolist(), strict=True)
    ]
    kept = {f"{n}": c for n, c in columns.items() if erasing or c.count(None) < len(c)}
    return [{name: cells[at] for name, cells in kept.items()} for at in range(len(ids))]
