"""A run's scores for whole steps: into a CSV, and onto the graph's nodes."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from cypher.dates import span
from cypher.errors import ChangedGraphError
from cypher.graph import Graph
from ml.outputs import check_file
from ml.runs import FittedModel, Run
from ml.runs.alerts import ranks, write_csv
from ml.scoring.reasons import top_reasons
from ml.store import Store
from ml.store.workers import InProcess, Workers
from ml.subgraph import SATOSHIS

log = logging.getLogger(__name__)

STALE = "The training steps or their labels have changed since this run; train again to use them."


class ScoreSummary(TypedDict):
    """What `score` did. `file` is the CSV, if one was written."""

    run: str
    steps: list[int]
    transactions: int
    alerts: int
    file: str | None
    warnings: list[str]


def scored(store: Store, run: Run, step: int, fitted: FittedModel | None = None) -> pd.DataFrame:
    """`store.txs(step)` with `step`, `score`, `rank` and `alert`, by one of the run's models."""
    fitted = fitted or run.main
    key = f"scores-{run.name}-{fitted.name}-{step}"
    scores = store.memo(key, lambda: run.model(fitted).score(store, step))
    alerts = fitted.rule.alerts(scores)
    return store.txs(step).assign(step=step, score=scores, rank=ranks(scores), alert=alerts)


def unseen_steps(store: Store, run: Run) -> list[int]:
    """The steps after the run's training or, where there are none, all of them."""
    return [step for step in store.steps if step > run.manifest.until] or store.steps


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
    store.fill(workers, steps)  # before taking the lock, which a worker's export may need
    counts: Counter[str] = Counter()

    def written() -> Iterator[pd.DataFrame]:
        explained = workers.map(partial(_with_reasons, store, run), steps, "Scoring")
        for rows in explained:
            _write_nodes(graph, run, rows)
            counts.update(transactions=len(rows), alerts=int(rows["alert"].sum()))
            yield _for_csv(rows)

    with graph.writer():
        if not store.digests.items() <= graph.digests().items():  # new steps do no harm
            raise ChangedGraphError
        if out is None:
            for _ in written():
                pass
        else:
            write_csv(out, written())
    return {
        "run": run.name,
        "steps": list(steps),
        "transactions": counts["transactions"],
        "alerts": counts["alerts"],
        "file": None if out is None else str(out),
        "warnings": score_warnings(graph, store, run, steps),
    }


def score_warnings(graph: Graph, store: Store, run: Run, steps: Sequence[int]) -> list[str]:
    """Reasons to distrust the run's scores for these steps."""
    warnings, manifest = [], run.manifest
    if seen := [step for step in steps if step <= manifest.until]:
        warnings.append(
            f"The model was trained on labels of {span(seen, graph.window_days)}, so scores there "
            "are no test of it."
        )
    lacking = [step for step in steps if not store.has_addresses([step])]
    if lacking and manifest.with_addresses:
        warnings.append(
            f"The model relies on addresses, and {len(lacking)} of the steps have none "
            f"(within {span(lacking, graph.window_days)}). Load or scrape them, then score again."
        )
    if run.is_stale(graph):
        warnings.append(STALE)
    return warnings


def _with_reasons(store: Store, run: Run, graph: Graph, step: int) -> pd.DataFrame:
    rows = scored(store, run, step)
    alerts = np.flatnonzero(rows["alert"])
    words = np.full(len(rows), None, object)
    if len(alerts):
        explanation = run.model().explain(store, step, alerts)
        words[alerts] = ["; ".join(top) for top in top_reasons(explanation)]
    return rows.assign(reasons=words)


def _write_nodes(graph: Graph, run: Run, rows: pd.DataFrame) -> None:
    columns = {f"{name}s": rows[name].tolist() for name in ("id", "score", "alert")}
    alerts = rows[rows["alert"]]
    words = dict(zip(alerts["id"], alerts["reasons"], strict=True))
    graph.write("scores/write", run=run.name, reasons=words, **columns)


def _for_csv(rows: pd.DataFrame) -> pd.DataFrame:
    """Highest score first, in a spreadsheet's units."""
    rows = rows.sort_values("rank")
    time = pd.to_datetime(rows["time"].astype(float), unit="s")
    return rows[["id", "step", "score", "alert", "hash"]].assign(
        time=time.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        amount_btc=(rows["value"] / SATOSHIS).map("{:.8f}".format, na_action="ignore"),
        reasons=rows["reasons"],
    )
