"""Scores on arrival, batch by batch, so that memory does not follow the size of a step."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import batched
from typing import cast

import numpy as np
import pandas as pd

from cypher import context
from cypher.citations import joined
from cypher.graph import Graph
from cypher.support.threads import each_step
from ml import export
from ml.features.arrival import Arrivals
from ml.models.context import has_context
from ml.models.interface import ArrivalModel
from ml.runs import Run
from ml.scoring import nodes
from ml.scoring.reasons import Evidence
from ml.scoring.scores import with_open_alerts
from ml.store import Store
from ml.store.workers import Workers

BATCHES_A_JOB, JOBS_AT_ONCE = 10, 16


def model_of(run: Run) -> ArrivalModel:
    return cast(ArrivalModel, run.model())


def scored(graph: Graph, store: Store, run: Run, hashes: list[str]) -> list[pd.DataFrame]:
    """For each step in the batch, its rows with `score`, `alert` and the alerts' `reasons`."""
    found, frames = context.read(graph, hashes), []
    batch = export.arrivals_in(graph, found, store.feature_names)
    known = has_context(batch.txs, run.manifest.context)
    txs = batch.txs.assign(score=np.where(known, model_of(run).score_arrivals(batch), np.nan))
    for _, rows in txs.sort_values("id").groupby("step"):
        rows = with_open_alerts(rows, store, run)
        alerts = rows.index[rows["alert"]]
        words = evidence(run, found, batch, alerts.tolist()).for_alerts()
        frames.append(rows.assign(reasons=pd.Series(map(joined, words), alerts, object)))
    return frames


def evidence(run: Run, found: context.Context, batch: Arrivals, rows: list[int]) -> Evidence:
    """For these rows of the batch, whose context was `found`."""
    shap = model_of(run).explain_arrivals(batch.take(np.array(rows, np.int64)))
    return Evidence.on_arrival(run, found, rows, shap)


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
        return graph.scores_only(lambda query: nodes.write_within_budget(query, run, rows))

    with closing(each_step(write, frames, threads=1)) as results:
        yield from results


def _score(
    store: Store, run: Run, graph: Graph, batches: Sequence[list[str]]
) -> list[pd.DataFrame]:
    """Neo4j reads one batch while the one before it is scored."""
    score = partial(scored, graph, store, run)
    return [rows for found in each_step(score, batches, threads=2) for rows in found]
