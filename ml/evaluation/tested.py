"""Scores on the labels that their model has never seen, ready to be measured."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cypher.errors import TxsiftError
from cypher.graph import Graph
from ml.alert_rule import AlertRule
from ml.models.context import has_context
from ml.runs import FittedModel, Run
from ml.scoring import scored
from ml.scoring.scores import lacking_context
from ml.splits import Split
from ml.store import Store
from ml.store.workers import InProcess, Workers
from ml.subgraph import UNKNOWN

COLUMNS = ["id", "step", "label", "score", "rank", "ranked", "alert", "has_addresses"]


class Scored(NamedTuple):
    """One model's test rows or, where there are none, its validation rows. They have COLUMNS."""

    name: str
    title: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Tested:
    """A run, or a file of scores. `look` tells it from any other in the workspace's `runs`."""

    models: list[Scored]  # its own, then its baselines
    split: Split
    rule: AlertRule | None  # None where the alerts were given
    validation: pd.DataFrame | None
    runs: Path
    look: str
    run: Run | None = None
    seeds: dict[int, pd.DataFrame] = field(default_factory=dict)  # of its own model, if several
    without_context: int = 0
    notes: list[str] = field(default_factory=list)


def of_run(graph: Graph, store: Store, run: Run, workers: Workers | None = None) -> Tested:
    """Its baselines are left out if the steps have outgrown them."""
    workers, manifest = workers or InProcess(graph), run.manifest
    run.check(graph, store, same_steps=True)
    compared = manifest.models[:1] if store.too_large(store.steps) else manifest.models
    fitted, split = compared + manifest.other_seeds, run.split(store.labels(graph))
    if split.steps("test"):
        tables = _test_rows(store, run, split, fitted, workers)
    else:
        tables = [run.validation(one) for one in fitted]
    of_seeds = [tables[0], *tables[len(compared) :]] if manifest.other_seeds else []
    return Tested(
        models=[Scored(m.name, m.title, rows) for m, rows in zip(compared, tables, strict=False)],
        split=split,
        rule=run.main.rule,
        validation=run.validation(run.main),
        runs=run.runs,
        look=f"run {run.name}",
        run=run,
        seeds=dict(zip(manifest.options.all_seeds, of_seeds, strict=False)),
        without_context=_without_context(store, run, split),
        notes=manifest.notes,
    )


def _test_rows(
    store: Store, run: Run, split: Split, fitted: list[FittedModel], workers: Workers
) -> list[pd.DataFrame]:
    steps, unlabelled = split.steps("test"), split.lacks_licit("test")
    for on_arrival in {one.on_arrival for one in fitted}:
        store.fill(workers, steps, on_arrival)
    tables: list[list[pd.DataFrame]] = [[] for _ in fitted]
    found = run.scoring_on(workers).map(partial(_score, store, run, fitted), steps, "Testing")
    for step, results in zip(steps, found, strict=True):
        label = split.targets(store.txs(step), step, "test", unlabelled=unlabelled)
        for table, rows in zip(tables, results, strict=True):
            table.append(rows.assign(label=label)[(label != UNKNOWN) & rows["score"].notna()])
    if not any(map(len, tables[0])):
        raise TxsiftError(lacking_context(run, len(split.ids()["test"])))
    return [pd.concat(table, ignore_index=True) for table in tables]


def _score(
    store: Store, run: Run, fitted: list[FittedModel], graph: Graph, step: int
) -> list[pd.DataFrame]:
    return [scored(store, run, step, one)[COLUMNS] for one in fitted]


def _without_context(store: Store, run: Run, split: Split) -> int:
    """How many of the test's labelled transactions have no score."""
    steps = (store.txs(step) for step in split.steps("test"))
    return sum(
        int((~has_context(txs, run.manifest.context) & (txs["label"] != UNKNOWN)).sum())
        for txs in steps
    )
