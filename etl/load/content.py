"""What loads have put in a step, or in part of one, as frames to be merged and compared."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.graph import Run

# Text is held as objects: it goes to the driver as such, and Arrow strings are slow to look up.
CHAIN_COLUMNS = ["time", "value", "fee", "size", "input_count", "output_count"]
# Of dated transactions only, and no part of a digest: their block's height, how much of their
# context was loaded, and their inputs and outputs one by one.
COIN_COLUMNS = ["coins", "coinjoin"]
CONTEXT_TYPES = {
    **{"height": "Int64", "hops": "Int64", "history": "boolean", "context": "boolean"},
    **dict.fromkeys(COIN_COLUMNS, "object"),
}
TX_TYPES = {
    "row": "Int64",
    "hash": "object",
    **dict.fromkeys(CHAIN_COLUMNS, "Int64"),
    "label": "Int64",
    "corrected": "boolean",
    "label_known": "Int64",
    **CONTEXT_TYPES,
}
LABEL_COLUMNS = ["label", "corrected", "label_known"]
EDGE_TYPES = {"id": "object", "address": "object", "spends": "bool", "value": "Int64"}
EDGE_KEY = ["id", "address", "spends"]
LINK_TYPES = {"id": "object", "parent": "object", "by_hash": "bool"}


@dataclass(frozen=True)
class Content:
    """`txs` and the two feature frames are indexed by id.

    A transaction's label came from a correction if `corrected`, and otherwise from a class file.
    Its `edges` came from the chain if it has a `time`, and otherwise from address lists.
    `links` are its parents: the ids that an edge list gave, and the hashes that it spends.
    """

    txs: pd.DataFrame
    file_features: pd.DataFrame
    own_features: pd.DataFrame
    edges: pd.DataFrame
    links: pd.DataFrame

    @classmethod
    def read(cls, run: Run, step: int, only: Sequence[str] | None = None) -> Self:
        """The whole step, or `only` those of these ids that are in it."""
        nothing: dict[str, list[Any]] = {"txs": [], "file_columns": [], "own_columns": []}
        [stored] = run("load/read_step", step=step, ids=only) or [nothing]
        rows, names = stored["txs"], [*stored["file_columns"], *stored["own_columns"]]
        ids = pd.Index([tx["id"] for tx in rows], dtype=object, name="id")
        blank = [np.nan] * len(names)
        # A list of another length has been edited by hand, and no longer says which is which.
        lists = [tx["features"] if len(tx["features"] or ()) == len(names) else None for tx in rows]
        values = np.array([row or blank for row in lists], float).reshape(len(ids), len(names))
        features = pd.DataFrame(values, ids, names)
        links = [
            (tx["id"], parent, kind == "spends")
            for tx in rows
            for kind in ("parents", "spends")
            for parent in tx[kind] or ()
        ]
        return cls(
            _frame([[tx[name] for name in TX_TYPES] for tx in rows], TX_TYPES).set_index(ids),
            features[stored["file_columns"]],
            features[stored["own_columns"]],
            _frame([(tx["id"], *edge) for tx in rows for edge in tx["edges"]], EDGE_TYPES),
            _frame(links, LINK_TYPES),
        )

    def of(self, ids: pd.Index[str]) -> Self:
        """The content with just these transactions; those that are new to it are blank."""
        if ids.equals(self.txs.index):
            return replace(self, txs=self.txs.copy())
        return replace(
            self,
            txs=self.txs.reindex(ids),
            file_features=self.file_features.reindex(ids),
            own_features=self.own_features.reindex(ids),
            edges=self.edges[self.edges["id"].isin(ids)],
            links=self.links[self.links["id"].isin(ids)],
        )

    def without(self, ids: Sequence[str] | pd.Index[str]) -> Self:
        return self.of(self.txs.index[~self.txs.index.isin(ids)])

    def joined(self, other: Content, renamed: dict[str, str]) -> Content:
        """Both contents' transactions, `other`'s under the ids that `renamed` gives them."""

        def indexed(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
            return pd.concat([ours, theirs.rename(index=renamed)])

        def listed(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
            theirs = theirs.assign(id=theirs["id"].map(renamed).astype(object))
            return pd.concat([ours, theirs], ignore_index=True)

        return Content(
            indexed(self.txs, other.txs),
            indexed(self.file_features, other.file_features),
            indexed(self.own_features, other.own_features),
            listed(self.edges, other.edges),
            listed(self.links, other.links),
        )

    @property
    def features(self) -> pd.DataFrame:
        return pd.concat([self.file_features, self.own_features], axis=1)

    def digest(self) -> str:
        """The same for the same content, whatever loads led to it."""
        txs = self.txs.drop(columns=[*CONTEXT_TYPES]).reset_index().fillna({"hash": ""})
        if not txs["label_known"].count():  # saved runs hold digests from before labels had dates
            txs = txs.drop(columns="label_known")
        return fingerprint([txs, self.edges, self.links], [self.features.sort_index()])

    def checksum(self) -> int:
        """A sum over rows, so that a dated step's digest can follow each batch by a difference.

        Context does not count, so that fetching it does not make a saved run look outdated.
        """
        own = self.without(self.txs.index[self.txs["context"].notna()])
        if own.txs.empty:
            return 0
        txs = own.txs.drop(columns=[*CONTEXT_TYPES]).reset_index()
        cells = own.features.to_numpy(np.float64)
        row, column = np.nonzero(~np.isnan(cells))
        names = own.features.columns.to_numpy(object)[column]
        values = pd.DataFrame({"id": txs["id"].array[row], "name": names, "x": cells[row, column]})
        frames = (txs.fillna({"hash": ""}), own.edges, own.links, values)
        return sum(
            sum(pd.util.hash_pandas_object(frame, index=False, categorize=False).tolist())
            for frame in frames
        )


def fingerprint(unordered: Sequence[pd.DataFrame], matrices: Sequence[pd.DataFrame]) -> str:
    """A digest of frames whose row order does not matter, and of float frames where it does."""
    digest = hashlib.sha256()
    for frame in unordered:
        rows = pd.util.hash_pandas_object(frame, index=False, categorize=False)
        digest.update(repr((len(frame), list(frame))).encode() + np.sort(rows).tobytes())
    for frame in matrices:
        digest.update(repr((len(frame), list(frame))).encode())
        digest.update(np.ascontiguousarray(frame.to_numpy(np.float64)).data)
    return digest.hexdigest()


def beyond(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The rows that `others` lacks, judged by the columns that both have."""
    return rows if rows.empty or others.empty else rows.merge(others, how="left_anti")


def differs(old: pd.DataFrame, new: pd.DataFrame) -> NDArray[np.bool_]:
    """Row by row, of two frames with the same index and columns."""
    same = (old == new).fillna(False) | (old.isna() & new.isna())
    return np.asarray(~same.to_numpy(bool).all(axis=1))


def _frame(rows: Sequence[Sequence[object]], types: dict[str, str]) -> pd.DataFrame:
    # As objects first: a float column in between would round amounts.
    return pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)
