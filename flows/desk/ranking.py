"""What the verdicts of each step do to the order of its other transactions."""

import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from cypher.graph import Graph
from flows.desk.alerts import Snapshot
from flows.desk.background import Background
from ml.feedback import MOST_VERDICTS, POOL, Feedback, log_odds

PATIENCE = 0.5  # seconds that a request waits for a new ranking
KEPT = 4  # steps whose relations stay in memory
NOTICED, RAISED = 0.5, 1.0  # log-odds: a move that is explained, and one that may add an alert
MOST_RAISED = 50  # in one step
UNSCORED = 0.5  # the score that stands in for none
MOVES = {"shift": "float64", "raised": "bool", "by": "str", "illicit": "object", "relation": "str"}


@dataclass(frozen=True)
class _Pool:
    """`mark` changes with the step's transactions and scores."""

    mark: int
    feedback: Feedback
    asked: set[str]
    unlabelled: pd.Series[bool]


class Rankings:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._background, self._lock = graph, Background(), threading.Lock()
        self._pools: dict[int, _Pool] = {}  # only the background's thread uses it
        self._jobs: dict[int, tuple[object, Future[None]]] = {}
        self._moves: dict[int, pd.DataFrame] = {}

    def moves(self, snapshot: Snapshot) -> tuple[pd.DataFrame, bool]:
        """MOVES by id, and whether any step is still being ranked.

        `raised` is for a transaction that verdicts have lifted to the level of an alert.
        """
        rows = snapshot.rows
        steps = set(rows.loc[rows["decided"].notna(), "step"])
        steps &= set(rows.loc[rows["by_model"] | rows["by_rule"], "step"])
        of_steps = dict(list(rows[rows["step"].isin(steps)].groupby("step")))
        jobs = [self._job(snapshot, step, of_steps[step]) for step in sorted(steps, reverse=True)]
        done, running = wait(jobs, PATIENCE)
        for job in done:
            if not job.cancelled():
                job.result()
        found = [self._moves[step] for step in steps if step in self._moves]
        empty = pd.DataFrame(columns=list(MOVES), index=pd.Index([], dtype="str")).astype(MOVES)
        return pd.concat([empty, *found]), bool(running)

    def prepare(self, snapshot: Snapshot, step: int) -> None:
        """Start on a step's relations, which its first verdict will need."""
        rows = snapshot.rows[snapshot.rows["step"] == step]
        self._background.submit(partial(self._pool, step, rows, _mark(snapshot, step, rows)))

    def _job(self, snapshot: Snapshot, step: int, rows: pd.DataFrame) -> Future[None]:
        mark, verdicts = _mark(snapshot, step, rows), _verdicts(rows)
        with self._lock:
            asked, job = self._jobs.get(step, (None, Future[None]()))
            if asked != (mark, verdicts) or (job.done() and job.exception()):
                job.cancel()
                job = self._background.submit(partial(self._rank, step, rows, mark))
                self._jobs[step] = (mark, verdicts), job
        return job

    def _rank(self, step: int, rows: pd.DataFrame, mark: int) -> None:
        pool = self._pool(step, rows, mark)
        feedback, ids = pool.feedback, pool.feedback.ids
        ranking = feedback.rank(_verdicts(rows))
        lowest = log_odds(np.nan_to_num(rows.loc[rows["by_model"], "score"].min(), nan=UNSCORED))
        level = pd.Series(feedback.log_odds + ranking.shifts, ids)
        is_alert = ids.isin(rows.index[rows["by_model"] | rows["by_rule"]])
        candidates = pool.unlabelled[ids] & ~is_alert & (ranking.related >= RAISED)
        raised = ids.isin(level[candidates & (level >= lowest)].nlargest(MOST_RAISED).index)
        shown = raised | ids.isin(rows.index)
        moves = pd.DataFrame({"shift": ranking.shifts, "raised": raised}, ids)[shown]
        noticed = np.sign(ranking.shifts) * ranking.related >= NOTICED
        if len(positions := np.flatnonzero(shown & noticed)):
            moves = moves.join(ranking.causes(positions))
        self._moves[step] = moves.reindex(columns=list(MOVES)).astype(MOVES)

    def _pool(self, step: int, rows: pd.DataFrame, mark: int) -> _Pool:
        pool, verdicts = self._pools.pop(step, None), _verdicts(rows)
        if not (pool and pool.mark == mark and pool.asked >= verdicts.keys()):
            also = [*verdicts, *rows.index[rows["by_rule"]][:POOL]]
            [found] = self._graph.read("desk/pool", step=step, most=POOL, ids=also)
            table = pd.DataFrame(found["rows"], columns=["id", "score", "labelled"]).set_index("id")
            scores = table["score"].astype(float).fillna(UNSCORED)
            feedback = Feedback.of(self._graph, step, scores)
            pool = _Pool(mark, feedback, {*table.index, *also}, ~table["labelled"].astype(bool))
        self._pools = dict([*self._pools.items(), (step, pool)][-KEPT:])
        return pool


def _mark(snapshot: Snapshot, step: int, rows: pd.DataFrame) -> int:
    scores = rows.loc[rows["by_model"] | rows["by_rule"], "score"].fillna(-1)
    return hash((snapshot.sizes.get(step), np.sort(scores).tobytes()))


def _verdicts(rows: pd.DataFrame) -> dict[str, bool]:
    """The newest, oldest first."""
    decided = rows[rows["decided"].notna()].sort_index().sort_values("decided", kind="stable")
    newest = decided[-MOST_VERDICTS:]
    return dict(zip(newest.index, (newest["state"] == "illicit").tolist(), strict=True))
