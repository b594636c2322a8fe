"""The graph's alerts as a table in memory, which is read again when the graph changes."""

import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cypher.graph import Graph
from cypher.investigate.reviews import decisions
from flows.desk.background import Background

MOST_VERDICTS = 100_000  # that are listed, the newest first
PATIENCE = 0.3  # seconds that a request waits for a newer table
REST = 5  # a table that takes longer is read during at most one part in this many of the time
# `decided` is the time of a user's verdict, and NaN without one.
COLUMNS = {
    "id": "str",
    "step": "int64",
    "time": "float64",
    "satoshis": "float64",
    "score": "float64",
    "by_model": "bool",
    "by_rule": "bool",
    "categories": "object",
    "state": "str",
    "decided": "float64",
    "wallet": "str",
    "chain": "object",
}


@dataclass(frozen=True)
class Snapshot:
    """`rows` are by id, with COLUMNS and a `group`. `since` is when reading them began."""

    rows: pd.DataFrame
    version: frozenset[str]
    since: int
    marks: dict[int, int]  # for each step with an alert; it changes with its size and its scores
    window_days: int | None


class Alerts:
    def __init__(self, graph: Graph, background: Background) -> None:
        self._graph, self._background, self._lock = graph, background, threading.Lock()
        self._took = self._next_reading = 0.0
        self._last: Snapshot | None = None
        self._reading: Future[Snapshot] = background.submit(self._read)

    def current(self, first_patience: float | None) -> tuple[Snapshot, bool] | None:
        """With every review so far, and whether other changes of the graph are yet to be read.

        None if the first reading takes over `first_patience` seconds.
        """
        version = self._graph.version()
        with self._lock:
            is_old = not (self._last and self._last.version == version)
            if is_old and self._reading.done() and time.monotonic() >= self._next_reading:
                self._reading = self._background.submit(self._read)
            reading = self._reading
        patience = PATIENCE * (self._took < PATIENCE) if self._last else first_patience
        if wait([reading], patience).done:
            reading.result()
        if not (last := self._last):
            return None
        return self._with_reviews(last), is_old and last.version != version

    def _read(self) -> Snapshot:
        graph, start = self._graph, time.monotonic()
        version, [later] = graph.version(), graph.read("desk/later")
        rows = read_rows(graph, None)
        rows.loc[rows.index.isin(later["ids"]) & (rows["state"] == "open"), "state"] = "later"
        sizes = {step.step: step.size for step in graph.steps()}
        rows["group"] = _groups(rows)
        scores = rows[rows["by_model"]].groupby("step")["score"].sum()
        steps = rows.loc[rows["by_model"] | rows["by_rule"], "step"].unique().tolist()
        marks = {step: hash((sizes.get(step), scores.get(step))) for step in steps}
        self._took = time.monotonic() - start
        self._next_reading = start + self._took * (1 if self._took < PATIENCE else REST)
        # A review's time is taken before it commits, so look back a little further.
        self._last = Snapshot(rows, version, later["now"] - 10_000, marks, graph.window_days)
        return self._last

    def _with_reviews(self, snapshot: Snapshot) -> Snapshot:
        keys = self._graph.read("reviews/changed", since=snapshot.since)[0]["keys"]
        if not (changed := decisions(self._graph, keys) if keys else {}):
            return snapshot
        rows = snapshot.rows.copy()
        if lacking := [id for id in changed if id not in rows.index]:
            rows = with_rows(rows, read_rows(self._graph, lacking))
        ids = [id for id in changed if id in rows.index]
        rows.loc[ids, "state"] = [changed[id].state for id in ids]
        rows.loc[ids, "decided"] = [
            np.nan if changed[id].verdict is None else changed[id].reviews[-1].time for id in ids
        ]
        return replace(snapshot, rows=rows)


def read_rows(graph: Graph, ids: list[str] | None) -> pd.DataFrame:
    batches = graph.stream("desk/alerts", 20_000, ids=ids, most=MOST_VERDICTS)
    rows = pd.DataFrame([row for batch in batches for row in batch], columns=list(COLUMNS))
    return rows.astype(COLUMNS).set_index("id").sort_index()


def with_rows(rows: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A copy with those of `new` that it lacks, each of which joins its wallet's group."""
    if (new := new[rows.index.get_indexer(new.index) < 0]).empty:
        return rows
    known = rows[rows["wallet"].isin(new["wallet"].dropna())].groupby("wallet")["group"].first()
    own = new["wallet"].fillna(pd.Series(new.index, new.index))
    return pd.concat([rows, new.assign(group=new["wallet"].map(known).fillna(own).astype("str"))])


def _groups(rows: pd.DataFrame) -> pd.Series[str]:
    """Rows that share a wallet or a chain, even through others, get the lowest id among them."""
    own = pd.Series(rows.index, range(len(rows)))
    chains = rows["chain"].reset_index(drop=True).explode().dropna().astype("str")
    wallets = rows["wallet"].reset_index(drop=True).dropna()
    keys = pd.concat([own, chains, "wallet " + wallets])
    size = len(rows) + len(keys)
    ends = keys.index.to_numpy(np.int64), len(rows) + pd.factorize(keys)[0]
    links = coo_array((np.ones(len(keys), bool), ends), (size, size))
    part = pd.Series(connected_components(links, directed=False)[1][: len(rows)], rows.index)
    lowest = part.sort_index().drop_duplicates()
    return part.map(pd.Series(lowest.index, lowest.to_numpy())).astype("str")
