"""Scoring for use: onto the graph's nodes, with reasons for the alerts, and into a CSV."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from cypher.citations import joined
from cypher.dates import bounds
from cypher.errors import ChangedGraphError, TxsiftError
from cypher.graph import Graph
from cypher.graph import Run as Query
from cypher.support.sql import scratch_database
from cypher.support.threads import each_step
from ml.outputs import check_file
from ml.runs import Run, current, saved_runs
from ml.scoring import arrivals, nodes
from ml.scoring.reasons import Evidence
from ml.scoring.scores import (
    explained,
    filling_step,
    lacking_context,
    score_warnings,
    scored,
    unseen_steps,
    with_open_alerts,
)
from ml.scoring.table import ScoreTable
from ml.store import BATCH, Store, batches
from ml.store.workers import InProcess, Workers

log = logging.getLogger(__name__)

type Written = Iterable[tuple[pd.DataFrame, list[str]]]  # rows, and the alerts that they displace


class ScoreSummary(TypedDict):
    """What was scored. `file` is the CSV, if one was written."""

    run: str
    steps: list[int]
    transactions: int
    alerts: int
    without_context: int  # further transactions, which got no score
    file: str | None
    warnings: list[str]


def score(
    graph: Graph,
    store: Store,
    run: Run,
    steps: Sequence[int] | None = None,
    out: Path | None = None,
    workers: Workers | None = None,
) -> ScoreSummary:
    """Score every transaction of `steps`, write the nodes and the CSV `out`, and return counts."""
    workers = workers or InProcess(graph)
    steps = unseen_steps(store, run) if steps is None else steps
    if out is not None:
        check_file(out, "CSV")
    run.check(graph, store)
    if not run.main.on_arrival:
        store.fill(workers, steps)  # before taking the lock, which a worker's export may need
    with graph.writer(), ExitStack() as stack:
        if saved := saved_runs(run.runs):
            current.publish(graph, run.runs, saved)
        for other in graph.read("scores/other_run", steps=list(steps), run=run.name):
            log.info("The scores of run %s replace those of run %s", run.name, other["run"])
        written: Written
        if run.main.on_arrival:
            hashes = (some for step in steps for some in batches(graph, step))
            written = arrivals.written(graph, store, run, hashes, workers)
        else:
            written = _whole_steps(graph, store, run, steps, workers)
        table = ScoreTable(stack.enter_context(scratch_database(store.folder))[1]) if out else None
        summary = _summary(run, written, table)
        if summary["without_context"] and not summary["transactions"]:
            raise TxsiftError(lacking_context(run, summary["without_context"]))
        if run.main.on_arrival:
            graph.scores_only(lambda q: q("scores/in_hindsight", steps=list(steps), hindsight=None))
        if table and out:
            table.write(out)
    summary["warnings"] += score_warnings(graph, store, run, steps)
    return summary | {"steps": list(steps), "file": None if out is None else str(out)}


def score_new(
    graph: Graph,
    store: Store,
    run: Run,
    steps: Sequence[int],
    since: int = 0,
    workers: Workers | None = None,
) -> ScoreSummary:
    """Score what has no score yet in `steps`, from the time `since` on. Other scores stay.

    A model that reads whole steps waits until a step is complete, and then scores all of it.
    """
    workers, days = workers or InProcess(graph), store.window_days
    run.check(graph, store)
    spans = {step: bounds(step, days) for step in steps} if days else {}
    spans = {step: (max(start, since), end) for step, (start, end) in spans.items() if end > since}
    if not (run.main.on_arrival and run.manifest.context):
        if days:
            spans.pop(filling_step(graph) or 0, None)
            rows = graph.read("arrivals/unscored_steps", rows=[[s, *at] for s, at in spans.items()])
        else:
            rows = graph.read("scores/unscored", steps=list(steps))
        store.fill(workers, due := [row["step"] for row in rows])
        with graph.writer():
            return _summary(run, _whole_steps(graph, store, run, due, workers))
    needs = {"hops": run.manifest.context.hops, "history": run.manifest.context.history}
    with graph.writer():
        hashes = (
            some
            for start, end in spans.values()
            for some in graph.stream("arrivals/unscored", BATCH, start=start, end=end, **needs)
        )
        summary = _summary(run, arrivals.written(graph, store, run, hashes, workers))
        if lacking := len(graph.read("context/lacking", steps=list(spans), unscored=True, **needs)):
            summary["without_context"] = lacking
            summary["warnings"].append(lacking_context(run, lacking))
    return summary


def _summary(run: Run, written: Written, table: ScoreTable | None = None) -> ScoreSummary:
    counts, steps, alerts = Counter[str](), set[int](), set[str]()
    for rows, displaced in written:
        has_score = rows["score"].notna()
        counts.update(
            scored=int(has_score.sum()),
            unscored=int((~has_score).sum()),
            lacks_parent=int(np.sum(rows.get("lacks_parent", 0) & has_score)),
        )
        steps.update(rows["step"].unique().tolist())
        alerts.difference_update(displaced)
        alerts.update(rows.loc[rows["alert"], "id"].tolist())
        if table:
            table.add(rows, displaced)
    warnings = [lacking_context(run, counts["unscored"])] if counts["unscored"] else []
    usual, share = run.manifest.lacking_parents, counts["lacks_parent"] / max(counts["scored"], 1)
    if usual is not None and 1 - share < (1 - usual) / 2:
        warnings.append(
            f"{share:.0%} of these transactions have a parent that is not loaded, against "
            f"{usual:.0%} in training, so the model will miss cases. Load the blocks before them."
        )
    return {
        "run": run.name,
        "steps": sorted(steps),
        "transactions": counts["scored"],
        "alerts": len(alerts),
        "without_context": counts["unscored"],
        "file": None,
        "warnings": warnings,
    }


def _whole_steps(
    graph: Graph, store: Store, run: Run, steps: Sequence[int], workers: Workers
) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    if not store.digests.items() <= graph.digests().items():  # new steps do no harm
        raise ChangedGraphError
    filling = filling_step(graph)

    def write(step: int, rows: pd.DataFrame, query: Query) -> None:
        nodes.write(query, run, rows, provisional=step == filling)
        if store.window_days:
            query("scores/in_hindsight", steps=[step], hindsight=True)

    scored_steps = run.scoring_on(workers).map(
        partial(_with_reasons, store, run, filling), steps, "Scoring"
    )

    def commit(scored_step: tuple[int, pd.DataFrame]) -> tuple[pd.DataFrame, list[str]]:
        graph.scores_only(partial(write, *scored_step))
        return scored_step[1], []

    # Neo4j writes one step while the next is scored.
    with closing(each_step(commit, zip(steps, scored_steps, strict=True), threads=1)) as results:
        yield from results


def _with_reasons(
    store: Store, run: Run, filling: int | None, graph: Graph, step: int
) -> pd.DataFrame:
    rows = with_open_alerts(scored(store, run, step), store, run)
    rows["alert"] &= step != filling
    alerts = np.flatnonzero(rows["alert"])

    def reasons() -> list[str]:
        evidence = Evidence.in_step(store, run, step, alerts, explained(store, run, step, alerts))
        return [joined(top) for top in evidence.for_alerts()]

    words = np.full(len(rows), None, object)
    if len(alerts):
        words[alerts] = run.memo(store, f"reasons-{step}", reasons)
    return rows.assign(reasons=words)
