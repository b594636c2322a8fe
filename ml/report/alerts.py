"""The report's table of top alerts."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.dates import day_of
from cypher.graph import Graph
from ml.report.metric_tables import Rows, records
from ml.report.neighbourhood import picture
from ml.runs import Run
from ml.scoring.explaining import evidence_of
from ml.scoring.scores import scored, unseen_steps, with_open_alerts
from ml.store import Store
from ml.store.workers import Workers
from ml.subgraph import ILLICIT, LICIT, SATOSHIS, UNKNOWN

TOP = 20
_LABELS = {ILLICIT: "illicit", LICIT: "licit"}


@dataclass(frozen=True)
class TopAlerts:
    """Of the `count` alerts on `steps`, `open` have no label. `rows` start with those."""

    steps: list[int]
    count: int
    open: int
    rows: Rows


def top_alerts(graph: Graph, store: Store, run: Run, workers: Workers) -> TopAlerts:
    """Without verdicts, and the transactions whose labels the model was given."""
    steps, labelled = unseen_steps(store, run), run.split(store.labels(graph)).rows
    run.fill(store, workers, steps)
    trained_on = labelled[labelled["part"] != "test"]
    count, unlabelled, best = 0, 0, pd.DataFrame()
    found = workers.map(partial(_alerts, store, run), steps, "Finding alerts")
    for step, alerts in zip(steps, found, strict=True):
        new = alerts[~alerts["id"].isin(trained_on.loc[trained_on["step"] == step, "id"])]
        count, unlabelled = count + len(new), unlabelled + int(new["open"].sum())
        best = pd.concat([best, new]).sort_values(["open", "score"], ascending=False)[:TOP]
    if best.empty:
        return TopAlerts(steps, count, unlabelled, [])
    store.fill(workers, set(best["step"].tolist()).difference(store.too_large(steps)))
    table = pd.concat(
        _described(graph, store, run, step, best.index[best["step"] == step].to_numpy())
        for step in best["step"].unique().tolist()
    )
    table = table.set_index(table["transaction"]).loc[best["id"]].dropna(axis=1, how="all")
    return TopAlerts(steps, count, unlabelled, records(table))


def _alerts(store: Store, run: Run, graph: Graph, step: int) -> pd.DataFrame:
    rows = with_open_alerts(scored(store, run, step), store, run)
    rows = rows.assign(open=rows["label"] == UNKNOWN)
    return rows.loc[rows["alert"], ["id", "step", "score", "open"]]


def _described(
    graph: Graph, store: Store, run: Run, step: int, positions: NDArray[np.int64]
) -> pd.DataFrame:
    rows = with_open_alerts(scored(store, run, step), store, run)
    subgraph = None if store.too_large([step]) else store.subgraph(step)
    chosen = rows.iloc[positions]
    return pd.DataFrame(
        {
            "transaction": chosen["id"].tolist(),
            **(
                {"date": [str(day_of(time)) for time in chosen["time"]]}
                if store.window_days
                else {"step": str(step)}
            ),
            "score": chosen["score"].tolist(),
            "label": [_LABELS.get(label, "none") for label in chosen["label"]],
            "BTC": (chosen["value"] / SATOSHIS).tolist(),
            "reasons": evidence_of(graph, store, run, step, chosen["id"].tolist()).for_alerts(),
            "neighbourhood": [
                subgraph and picture(subgraph, rows, tx) for tx in positions.tolist()
            ],
        }
    )
