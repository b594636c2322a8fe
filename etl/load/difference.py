"""What must be written to turn one content into another, ready to send."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cypher.graph import Run
from cypher.investigate.coins import by_parent
from etl.load.content import LABEL_COLUMNS, Content, beyond, differs

# Neo4j holds each number of a query as an object; in small queries they die before a collection.
VALUES_AT_ONCE = 100_000


@dataclass(frozen=True)
class Difference:
    """`new`, `reshaped` and `relabelled` are ids of `after`; `deleted` are those that it lacks.

    A stored transaction is `reshaped` if more than its label and its address edges differ.
    """

    before: Content
    after: Content
    new: pd.Index[str]
    reshaped: pd.Index[str]
    relabelled: pd.Index[str]
    deleted: pd.Index[str]
    new_edges: pd.DataFrame
    deleted_edges: pd.DataFrame

    @classmethod
    def between(cls, before: Content, after: Content) -> Difference:
        ids = after.txs.index
        stored = ids.isin(before.txs.index)
        reshaped = relabelled = stored
        if stored.any():
            was = before.of(ids)
            reshaped = stored & _reshaped(was, after)
            # A height where none was known changes nothing that is derived.
            quiet = [*LABEL_COLUMNS, "height"]
            relabelled = stored & differs(was.txs[quiet], after.txs[quiet])
        return cls(
            before,
            after,
            ids[~stored],
            ids[reshaped],
            ids[relabelled],
            before.txs.index.difference(ids),
            beyond(after.edges, before.edges),
            beyond(before.edges, after.edges),
        )

    @property
    def changes_structure(self) -> bool:
        """New labels alone change nothing that is derived, and leave the scores as they are."""
        parts = (self.new, self.reshaped, self.deleted, self.new_edges, self.deleted_edges)
        return not all(part.empty for part in parts)

    @property
    def changes_anything(self) -> bool:
        return self.changes_structure or len(self.relabelled) > 0

    def delete(self, run: Run, step: int, addresses: list[str]) -> None:
        """Delete the transactions and edges, and the nodes of `addresses`."""
        edges = self.deleted_edges
        if len(self.deleted) or len(edges):
            alone = edges.loc[~edges["id"].isin(self.deleted), ["id", "address", "spends"]]
            txs, lists = self.deleted.tolist(), alone.to_numpy().tolist()
            run("load/delete", step=step, txs=txs, edges=lists, addresses=addresses)

    def transaction_queries(self, to_score: bool = False) -> list[tuple[str, list[Any]]]:
        """The queries that create and update the transactions, each with its `rows`."""
        changed = self.reshaped.union(self.relabelled)
        return [
            *_queries("load/create", self.after.of(self.new), to_score),
            *(_queries("load/update", self.after.of(changed), False) if len(changed) else ()),
        ]

    def edge_parameters(self, addresses: pd.Index[str]) -> dict[str, list[Any]]:
        """Those of the query load/edges, which is to be given the nodes of `addresses` in order."""
        txs = distinct(self.new_edges["id"])
        parameters: dict[str, list[Any]] = {"txs": txs.tolist()}
        for side, spends in (("in", True), ("out", False)):
            edges = self.new_edges[self.new_edges["spends"] == spends]
            parameters |= {
                f"{side}_tx": txs.get_indexer(pd.Index(edges["id"], dtype=object)).tolist(),
                f"{side}_add": addresses.get_indexer(
                    pd.Index(edges["address"], dtype=object)
                ).tolist(),
                f"{side}_value": cells(edges["value"]) if edges["value"].count() else [],
            }
        return parameters


def _reshaped(old: Content, new: Content) -> Any:
    was, now = old.features, new.features
    if list(was) != list(now):
        return np.ones(len(now), bool)
    links = pd.concat([beyond(old.links, new.links), beyond(new.links, old.links)])
    txs = old.txs.fillna({"height": new.txs["height"]})
    return (
        differs(txs.drop(columns=LABEL_COLUMNS), new.txs.drop(columns=LABEL_COLUMNS))
        | differs(was, now)
        | new.txs.index.isin(links["id"])
    )


def distinct(keys: pd.Series[str]) -> pd.Index[str]:
    found: pd.Index[str] = pd.Index(keys.unique(), dtype=object)
    return found


def _queries(query: str, content: Content, to_score: bool) -> list[tuple[str, list[Any]]]:
    ids = content.txs.index.tolist()
    parents: dict[tuple[str, bool], list[str]] = defaultdict(list)
    links = content.links.sort_values("parent")
    for key, parent, by_hash in zip(*(links[name].tolist() for name in links), strict=True):
        parents[key, by_hash].append(parent)
    columns = {f"{name}": cells(column) for name, column in content.txs.items()}
    labels = columns.pop("label")
    columns["parents"] = [parents.get((key, False)) for key in ids]
    columns["spends"] = [parents.get((key, True)) for key in ids]
    if any(columns["coins"]):
        spends = (hashes or () for hashes in columns["spends"])
        flows = [*map(by_parent, columns["coins"], spends, strict=True)]
        columns["spent"] = [values or None for values, _ in flows]
        columns["spent_outputs"] = [outputs or None for _, outputs in flows]
    if to_score:
        columns["unscored"] = [None if context else True for context in columns["context"]]
    if query == "load/create":  # a new node has nothing for a null to erase
        columns = {name: found for name, found in columns.items() if found.count(None) < len(ids)}

    features = content.features.to_numpy(np.float64)
    blank = np.isnan(features).all(axis=1)
    rows = []
    for at, values in enumerate(features.tolist()):
        properties = {name: found[at] for name, found in columns.items()}
        properties["features"] = None if blank[at] else values
        rows.append([ids[at], labels[at], properties])
    size = max(VALUES_AT_ONCE // (features.shape[1] + len(columns) + 1), 1)
    return [(query, rows[start : start + size]) for start in range(0, len(rows), size)]


def cells(column: pd.Series[Any]) -> list[Any]:
    """Plain Python values, with None for the missing."""
    found: list[Any] = pa.array(column, from_pandas=True).to_pylist()
    return found
