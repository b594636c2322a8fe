"""Scores on arrival, batch by batch, so that memory does not follow the size of a step."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import batched
from typing import cast

import numpy as np
import pandas as pd

from cypher.graph import Graph
from cypher.support.threads import each_step
from ml import export
from ml.features.arrival import Arrivals
from ml.models.context import has_context
from ml.models.interface import ArrivalModel
from ml.runs import Run
from ml.scoring import nodes
from ml.scoring.reasons import top_reasons
from ml.scoring.scores import with_open_alerts
from ml.store import Store
from ml.store.workers import Workers

BATCHES_A_JOB, JOBS_AT_ONCE = 10, 16


def model_of(run: Run) -> ArrivalModel:
    return cast(ArrivalModel, run.model())


def scored(store: Store, run: Run, batch: Arrivals) -> list[pd.DataFrame]:
    """For each step in the batch, its rows with `score`, `alert` and the alerts' `reasons`."""
    model, found = model_of(run), []
    known = has_context(batch.txs, run.manifest.context)
    txs = batch.txs.assign(score=np.where(known, model.score_arrivals(batch), np.nan))
    for _, rows in txs.sort_values("id").groupby("step"):
        rows = with_open_alerts(rows, store, run)
        alerts = rows.index[rows["alert"]]
        words = top_reasons(model.explain_arrivals(batch.take(alerts.to_numpy())))
        found.append(rows.assign(reasons=pd.Series(map("; ".join, words), alerts, object)))
    return found


def written(
    graph: Graph, store: Store, run: Run, hashes: Iterable[list[str]], workers: Workers
) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Score and write each batch. Yields what `nodes.write_within_budget` returns."""
    frames = (
        rows
        for jobs in batched(
            batched(hashes, BATCHES_A_JOB, strict=False), JOBS_AT_ONCE, strict=False
        )
        for found in workers.map(partial(_score, store, run), jobs, "Scoring")
        for rows in found
    )

    def write(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        return graph.atomically(lambda query: nodes.write_within_budget(query, run, rows))

    with closing(each_step(write, frames, threads=1)) as results:
        yield from results


def _score(
    store: Store, run: Run, graph: Graph, batches: Sequence[list[str]]
) -> list[pd.DataFrame]:
    """Neo4j reads one batch while the one before it is scored."""

    def score(hashes: list[str]) -> list[pd.DataFrame]:
        return scored(store, run, export.arrivals(graph, hashes, store.feature_names))

    run.model()  # once, not in each thread
    return [rows for found in each_step(score, batches, threads=2) for rows in found]
