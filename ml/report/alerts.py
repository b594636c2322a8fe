"""The report's table of top alerts."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.graph import Graph
from ml.report.metric_tables import Rows, records, step_name
from ml.report.neighbourhood import picture
from ml.runs import Run
from ml.scoring.reasons import top_reasons
from ml.scoring.scores import explained, scored, unseen_steps, with_open_alerts
from ml.store import Store
from ml.store.workers import Workers
from ml.subgraph import ILLICIT, LICIT, SATOSHIS

TOP = 20
_LABELS = {ILLICIT: "illicit", LICIT: "licit"}


@dataclass(frozen=True)
class TopAlerts:
    """`rows` are the highest of the `count` alerts on `steps`, highest first."""

    steps: list[int]
    count: int
    rows: Rows


def top_alerts(graph: Graph, store: Store, run: Run, workers: Workers) -> TopAlerts:
    """The highest open alerts, leaving out the transactions whose labels the model was given."""
    steps, labelled = unseen_steps(store, run), run.split(store.labels(graph)).rows
    run.fill(store, workers, steps)
    trained_on = labelled[labelled["part"] != "test"]
    count, best = 0, pd.DataFrame()
    found = workers.map(partial(_alerts, store, run), steps, "Finding alerts")
    for step, alerts in zip(steps, found, strict=True):
        new = alerts[~alerts["id"].isin(trained_on.loc[trained_on["step"] == step, "id"])]
        count += len(new)
        best = pd.concat([best, new]).nlargest(TOP, "score")
    if best.empty:
        return TopAlerts(steps, count, [])
    store.fill(workers, set(best["step"].tolist()).difference(store.too_large(steps)))
    table = pd.concat(
        _described(store, run, step, best.index[best["step"] == step].to_numpy())
        for step in best["step"].unique().tolist()
    )
    table = table.sort_values("score", ascending=False, kind="stable").dropna(axis=1, how="all")
    return TopAlerts(steps, count, records(table))


def _alerts(store: Store, run: Run, graph: Graph, step: int) -> pd.DataFrame:
    rows = with_open_alerts(scored(store, run, step), store, run)
    return rows.loc[rows["alert"], ["id", "step", "score"]]


def _described(store: Store, run: Run, step: int, positions: NDArray[np.int64]) -> pd.DataFrame:
    rows = with_open_alerts(scored(store, run, step), store, run)
    subgraph = None if store.too_large([step]) else store.subgraph(step)
    chosen = rows.iloc[positions]
    return pd.DataFrame(
        {
            "transaction": chosen["id"].tolist(),
            "step": step_name(step, run.manifest.window_days),
            "score": chosen["score"].tolist(),
            "label": [_LABELS.get(label, "none") for label in chosen["label"]],
            "BTC": (chosen["value"] / SATOSHIS).tolist(),
            "reasons": top_reasons(explained(store, run, step, positions)),
            "neighbourhood": [
                subgraph and picture(subgraph, rows, tx) for tx in positions.tolist()
            ],
        }
    )
