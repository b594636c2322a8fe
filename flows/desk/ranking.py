"""What the verdicts of each step do to the order of its other transactions."""

import threading
from collections import defaultdict
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from cypher.graph import Graph
from flows.desk.alerts import Snapshot, read_rows, with_rows
from flows.desk.background import Background
from ml.feedback import MOST_VERDICTS, POOL, Feedback, log_odds

PATIENCE = 0.5  # seconds that a request waits for a new ranking
KEPT = 3 * POOL  # transactions whose relations stay in memory, at 7 kB each
NOTICED, RAISED = 0.5, 1.0  # log-odds: a move that is explained, and one that may add an alert
MOST_RAISED = 50  # in one step
UNSCORED = 0.5  # the score that stands in for none
MOVES = {"shift": "float64", "raised": "bool", "by": "str", "illicit": "object", "relation": "str"}


@dataclass(frozen=True)
class _Step:
    number: int
    snapshot: Snapshot
    verdicts: dict[str, bool]

    @property
    def mark(self) -> int:
        return self.snapshot.marks[self.number]

    @property
    def rows(self) -> pd.DataFrame:
        return self.snapshot.rows[self.snapshot.rows["step"] == self.number]


@dataclass(frozen=True)
class _Pool:
    mark: int
    feedback: Feedback
    asked: set[str]
    may_rise: pd.Series[bool]  # it has a score and no label


class Rankings:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._background, self._lock = graph, Background(), threading.Lock()
        self._pools: dict[int, _Pool] = {}  # only the background's thread changes it
        self._jobs: dict[int, tuple[object, Future[None]]] = {}
        self._results: dict[int, tuple[pd.DataFrame, pd.DataFrame]] = {}

    def applied(self, snapshot: Snapshot) -> tuple[pd.DataFrame, bool]:
        """Its rows with MOVES, and whether any step is still being ranked.

        `raised` is for a transaction that verdicts have lifted to the level of an alert.
        """
        rows, verdicts = snapshot.rows, _verdicts(snapshot.rows)
        steps = sorted(verdicts.keys() & snapshot.marks, reverse=True)
        jobs = [self._job(_Step(step, snapshot, verdicts[step])) for step in steps]
        done, running = wait(jobs, PATIENCE)
        for job in done:
            if not job.cancelled():
                job.result()
        found = [self._results[step] for step in steps if step in self._results]
        empty = pd.DataFrame(columns=list(MOVES), index=rows.index[:0]).astype(MOVES)
        moves = pd.concat([empty, *(moves for moves, _ in found)])
        rows = with_rows(rows, pd.concat([rows[:0], *(raised for _, raised in found)]))
        rows = rows.join(moves[~moves.index.duplicated()])
        return rows.assign(raised=rows["raised"].eq(True)), bool(running)

    def prepare(self, snapshot: Snapshot, step: int) -> None:
        """Start on a step's relations, which its first verdict will need."""
        if step in snapshot.marks and step not in self._pools:
            verdicts = _verdicts(snapshot.rows).get(step, {})
            self._background.submit(partial(self._pool, _Step(step, snapshot, verdicts)))

    def _job(self, step: _Step) -> Future[None]:
        with self._lock:
            asked, job = self._jobs.get(step.number, (None, Future[None]()))
            if asked != (step.mark, step.verdicts) or (job.done() and job.exception()):
                job.cancel()
                job = self._background.submit(partial(self._rank, step))
                self._jobs[step.number] = (step.mark, step.verdicts), job
        return job

    def _rank(self, step: _Step) -> None:
        pool, rows = self._pool(step), step.rows
        feedback, ids = pool.feedback, pool.feedback.ids
        ranking = feedback.rank(step.verdicts)
        lowest = log_odds(np.nan_to_num(rows.loc[rows["by_model"], "score"].min(), nan=UNSCORED))
        level = pd.Series(feedback.log_odds + ranking.shifts, ids)
        is_alert = rows.query("by_model or by_rule").index.get_indexer(ids) >= 0
        candidates = pool.may_rise[ids] & ~is_alert & (ranking.related >= RAISED)
        raised = ids.isin(level[candidates & (level >= lowest)].nlargest(MOST_RAISED).index)
        shown = raised | (rows.index.get_indexer(ids) >= 0)
        moves = pd.DataFrame({"shift": ranking.shifts, "raised": raised}, ids)[shown]
        noticed = np.sign(ranking.shifts) * ranking.related >= NOTICED
        if len(positions := np.flatnonzero(shown & noticed)):
            moves = moves.join(ranking.causes(positions))
        moves = moves.reindex(columns=list(MOVES)).astype(MOVES)
        self._results[step.number] = moves, read_rows(self._graph, ids[raised].tolist())

    def _pool(self, step: _Step) -> _Pool:
        pool = self._pools.pop(step.number, None)
        if not (pool and pool.mark == step.mark and pool.asked >= step.verdicts.keys()):
            also = [*step.verdicts, *step.rows.query("by_rule").index[:POOL]]
            [found] = self._graph.read("desk/pool", step=step.number, most=POOL, ids=also)
            table = pd.DataFrame(found["rows"], columns=["id", "score", "labelled"]).set_index("id")
            scores = table["score"].astype(float).fillna(UNSCORED)
            feedback = Feedback.of(self._graph, step.number, scores)
            may_rise = table["score"].notna() & ~table["labelled"].astype(bool)
            pool = _Pool(step.mark, feedback, {*table.index, *also}, may_rise)
        while self._pools and sum(len(p.asked) for p in [pool, *self._pools.values()]) > KEPT:
            del self._pools[next(iter(self._pools))]
        self._pools[step.number] = pool
        return pool


def _verdicts(rows: pd.DataFrame) -> dict[int, dict[str, bool]]:
    """By step, whether each of its newest verdicts is illicit, the oldest first."""
    decided = rows.loc[rows["decided"].notna(), ["step", "decided", "state"]]
    newest = decided.sort_values("decided", kind="stable").groupby("step").tail(MOST_VERDICTS)
    verdicts = defaultdict[int, dict[str, bool]](dict)
    for id, step, state in newest.reset_index()[["id", "step", "state"]].to_numpy().tolist():
        verdicts[step][id] = state == "illicit"
    return verdicts
