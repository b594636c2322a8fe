"""The report's table of top alerts."""

from functools import partial

import numpy as np
import pandas as pd
from markupsafe import Markup

from cypher.dates import first_day, span
from cypher.graph import Graph
from ml.report import neighbourhood
from ml.report.page import bullets, paragraph, section, table
from ml.runs import Run
from ml.scoring import SATOSHIS, reasons, scored, unseen_steps
from ml.splits import Split
from ml.store import Store
from ml.store.workers import Workers
from ml.subgraph import ILLICIT, LICIT

TOP = 20
_LABELS = {ILLICIT: "illicit", LICIT: "licit"}


def top_alerts(store: Store, run: Run, split: Split, workers: Workers) -> Markup:
    """The highest scores, leaving out the transactions whose labels the model was given."""
    steps = unseen_steps(store, run)
    store.fill(workers, steps)
    taught = split.rows[split.rows["part"] != "test"]
    count, best = 0, pd.DataFrame()
    found = workers.map(partial(_alerts, store, run), steps, "Finding alerts")
    for step, alerts in zip(steps, found, strict=True):
        new = alerts[~alerts["id"].isin(taught.loc[taught["step"] == step, "id"])]
        count += len(new)
        best = pd.concat([best, new]).nlargest(TOP, "score")
    where = span(steps, run.manifest.window_days)
    said = f"{count:,} new alerts on {where}, labelled or not. Alerts are {run.main.rule}."
    if best.empty:
        return section("Top alerts", paragraph(said))
    rows = pd.concat(
        _described(store, run, step, best.index[best["step"] == step].to_numpy())
        for step in best["step"].unique().tolist()
    )
    rows = rows.sort_values("score", ascending=False, kind="stable").dropna(axis=1, how="all")
    return section(
        "Top alerts",
        paragraph(said, "`txsift ml score --out FILE` lists them all."),
        table(rows, f"Click a heading to sort. {neighbourhood.KEY}", sortable=True),
    )


def _alerts(store: Store, run: Run, graph: Graph, step: int) -> pd.DataFrame:
    rows = scored(store, run, step)
    return rows.loc[rows["alert"], ["id", "step", "score"]]


def _described(store: Store, run: Run, step: int, positions: np.ndarray) -> pd.DataFrame:
    rows, subgraph, days = scored(store, run, step), store.subgraph(step), run.manifest.window_days
    chosen = rows.iloc[positions]
    why = reasons.top_reasons(run.model().explain(store, step, positions))
    cells = {
        "transaction": [Markup("<code>{}</code>").format(tx) for tx in chosen["id"]],
        "step": [str(step if days is None else first_day(step, days))] * len(chosen),
        "score": chosen["score"].tolist(),
        "label": [_LABELS.get(label, "none") for label in chosen["label"]],
        "BTC": (chosen["value"] / SATOSHIS).tolist(),
        "reasons": [bullets(*words) for words in why],
        "neighbourhood": [neighbourhood.picture(subgraph, rows, tx) for tx in positions],
    }
    return pd.DataFrame(cells, dtype=object)  # a text column would turn Markup into plain text
