"""The graph's alerts as a table in memory, which is read again when the graph changes."""

import threading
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
PATIENCE = 0.25  # seconds that a request waits for a newer table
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
    sizes: dict[int, int]  # of the steps
    window_days: int | None


class Alerts:
    def __init__(self, graph: Graph, background: Background) -> None:
        self._graph, self._background, self._lock = graph, background, threading.Lock()
        self._last: Snapshot | None = None
        self._reading: Future[Snapshot] = background.submit(self._read)

    def current(self, first_patience: float | None) -> tuple[Snapshot, bool] | None:
        """With every review so far, and whether other changes of the graph are still being read.

        None if the first reading takes over `first_patience` seconds.
        """
        version = self._graph.version()
        with self._lock:
            if self._reading.done() and not (self._last and self._last.version == version):
                self._reading = self._background.submit(self._read)
            reading = self._reading
        if wait([reading], PATIENCE if self._last else first_patience).done:
            reading.result()
        if not (last := self._last):
            return None
        return self._with_reviews(last), not reading.done()

    def _read(self) -> Snapshot:
        graph = self._graph
        version, [later] = graph.version(), graph.read("desk/later")
        rows = read_rows(graph, None)
        rows.loc[rows.index.isin(later["ids"]) & (rows["state"] == "open"), "state"] = "later"
        sizes = {step.step: step.size for step in graph.steps()}
        rows["group"] = _groups(rows)
        # A review's time is taken before it commits, so look back a little further.
        self._last = Snapshot(rows, version, later["now"] - 10_000, sizes, graph.window_days)
        return self._last

    def _with_reviews(self, snapshot: Snapshot) -> Snapshot:
        keys = self._graph.read("reviews/changed", since=snapshot.since)[0]["keys"]
        if not (changed := decisions(self._graph, keys) if keys else {}):
            return snapshot
        rows = with_rows(self._graph, snapshot.rows, list(changed))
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


def with_rows(graph: Graph, rows: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """A copy that also has these transactions. One that is added joins its wallet's group."""
    if not (lacking := [id for id in ids if id not in rows.index]):
        return rows.copy()
    new = read_rows(graph, lacking)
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
