"""Transactions whose block has left the chain. What users said of them waits for their return."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from cypher.graph import Graph, Run
from etl.load import moving, writing
from etl.load.content import LABEL_COLUMNS, TX_TYPES, Content
from etl.load.difference import cells


def take_out(step: int, ids: Sequence[str], run: Run) -> None:
    """Remove these transactions, but keep their labels, own ids and own features."""
    before = Content.read(run, step, ids)
    txs, features = before.txs, before.own_features
    labels = zip(*(cells(txs[name]) for name in LABEL_COLUMNS), strict=True)
    rows = [
        {
            "id": id,
            "hash": hash,
            **dict(zip(LABEL_COLUMNS, label, strict=True)),
            "features": _as_json(features.columns, values),
        }
        for id, hash, label, values in zip(
            txs.index, txs["hash"], labels, features.to_numpy(), strict=True
        )
    ]
    run("orphans/keep", rows=rows)
    writing.write(run, step, before, before.without(ids), dated=True)


def _as_json(names: Iterable[str], values: Iterable[float]) -> str | None:
    known = {name: value for name, value in zip(names, values, strict=True) if pd.notna(value)}
    return json.dumps(known) if known else None


def restore(graph: Graph) -> None:
    """Give back what was kept, to the transactions that have been mined again."""
    for found in graph.read("orphans/returned"):
        graph.atomically(partial(_restore, found["id"], found["step"], found["kept"]))


def _restore(id: str, step: int, kept: dict[str, object], run: Run) -> None:
    before = Content.read(run, step, [id])
    [records] = run("orphans/restore", id=id)
    txs = before.txs
    if not records["relabelled"]:
        label = {name: kept.get(name) for name in LABEL_COLUMNS}
        txs = pd.DataFrame([txs.to_dict("records")[0] | label], txs.index, dtype=object).astype(
            TX_TYPES
        )
    own = pd.DataFrame([json.loads(f"{kept.get('features', '{}')}")], txs.index)
    columns = before.own_features.columns.union(own.columns, sort=False)
    features = before.own_features.reindex(columns=columns).fillna(own).astype(float)
    writing.write(run, step, before, replace(before, txs=txs, own_features=features), dated=True)
    name = f"{kept['id']}"
    if id == kept["hash"] and not run("load/locate", keys=[name])[0]["id"]:
        moving.move(step, step, {id: name}, True, run)
