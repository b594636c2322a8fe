"""How a run does on the labels that it has never seen."""

from functools import partial

import pandas as pd

from cypher.dates import span
from cypher.errors import TxsiftError
from cypher.graph import Graph
from ml.evaluation import metrics
from ml.evaluation.results import AddressCoverage, Drift, Evaluation, Rate, Summary
from ml.evaluation.verdict import verdict, warnings
from ml.models.context import has_context
from ml.runs import FittedModel, Run
from ml.scoring import scored
from ml.scoring.scores import lacking_context
from ml.splits import Split
from ml.store import Store
from ml.store.workers import InProcess, Workers
from ml.subgraph import ILLICIT, LICIT, UNKNOWN

_COLUMNS = ["step", "label", "score", "rank", "alert", "has_addresses"]


def compared_models(store: Store, run: Run) -> list[FittedModel]:
    """The run's own model, and its baselines unless the steps have outgrown them."""
    return run.manifest.models[:1] if store.too_large(store.steps) else run.manifest.models


def evaluated_rows(
    graph: Graph, store: Store, run: Run, workers: Workers | None = None
) -> list[pd.DataFrame]:
    """For each compared model, its scored test rows or, lacking those, its validation rows."""
    workers, compared = workers or InProcess(graph), compared_models(store, run)
    run.check(graph, store, same_steps=True)
    split = run.split(store.labels(graph))
    steps = split.steps("test")
    if not steps:
        return [run.validation(fitted) for fitted in compared]
    for on_arrival in {fitted.on_arrival for fitted in compared}:
        store.fill(workers, steps, on_arrival)
    tables: list[list[pd.DataFrame]] = [[] for _ in compared]
    unlabelled = split.lacks_licit("test")
    for step, results in zip(
        steps, workers.map(partial(_score, store, run), steps, "Testing"), strict=True
    ):
        label = split.targets(store.txs(step), step, "test", unlabelled=unlabelled)
        for table, rows in zip(tables, results, strict=True):
            table.append(rows.assign(label=label)[(label != UNKNOWN) & rows["score"].notna()])
    if not any(map(len, tables[0])):
        raise TxsiftError(lacking_context(run, len(split.ids()["test"])))
    return [pd.concat(table, ignore_index=True) for table in tables]


def _score(store: Store, run: Run, graph: Graph, step: int) -> list[pd.DataFrame]:
    return [scored(store, run, step, fitted)[_COLUMNS] for fitted in compared_models(store, run)]


def _without_context(store: Store, run: Run, split: Split) -> int:
    """How many of the test's labelled transactions have no score."""
    steps = (store.txs(step) for step in split.steps("test"))
    return sum(
        int((~has_context(txs, run.manifest.context) & (txs["label"] != UNKNOWN)).sum())
        for txs in steps
    )


def evaluate(graph: Graph, store: Store, run: Run, workers: Workers | None = None) -> Evaluation:
    """The run's metrics. `verdict` and `warnings` sum them up in sentences."""
    tables = evaluated_rows(graph, store, run, workers)
    rows, manifest, split = tables[0], run.manifest, run.split(store.labels(graph))
    tested, temporal = bool(split.steps("test")), split.kind == "temporal"
    positives_only = manifest.positives_only or split.lacks_licit("test")
    validation = metrics.summarise(run.validation(run.main))
    with_addresses = rows[rows["has_addresses"]]
    steps = sorted(map(int, rows["step"].unique()))
    summary = metrics.summarise(rows)
    result: Evaluation = {
        "run": run.name,
        "model": run.main.name,
        "title": run.main.title,
        "hindsight_days": None if run.main.on_arrival else manifest.window_days,
        "on_arrival": run.main.on_arrival,
        "without_context": _without_context(store, run, split),
        "split": split.kind,
        "optimistic": not (tested and temporal) or run.knows_labels_after(steps[0]),
        "until": manifest.until,
        "evaluated_on": "test" if tested else "validation",
        "steps": steps,
        "span": span(steps, graph.window_days),
        "positives_only": positives_only,
        "probabilities": run.main.probabilities,
        "threshold": run.main.rule.threshold,
        "alerts_per_step": run.main.rule.per_step,
        **summary,
        "per_step": metrics.per_step(rows),
        "periods": metrics.periods(rows, store.steps) if temporal and tested else [],
        "address_coverage": _coverage(rows),
        "with_addresses": metrics.summarise(with_addresses) if len(with_addresses) else None,
        "budgets": metrics.at_budgets(rows, _budgets(rows, run.main.rule.per_step)),
        "calibration": (
            metrics.calibration(rows) if run.main.probabilities and not positives_only else None
        ),
        "validation": validation,
        "drift": _drift(rows, validation, run, positives_only) if tested and temporal else None,
        "comparison": [
            {"model": fitted.name, "title": fitted.title, **metrics.summarise(table)}
            for fitted, table in zip(compared_models(store, run), tables, strict=True)
        ],
        "notes": manifest.notes,
        "stale": run.is_stale(graph),
        "confusion_matrix": [[summary["tn"], summary["fp"]], [summary["fn"], summary["tp"]]],
        "verdict": [],
        "warnings": [],
    }
    result["verdict"], result["warnings"] = verdict(result), warnings(result, run)
    return result


def _drift(rows: pd.DataFrame, validation: Summary, run: Run, positives_only: bool) -> Drift | None:
    comparable: dict[Rate, bool] = {
        # Counting the unlabelled as licit on one side only would look like decay,
        "pr_auc": positives_only == run.manifest.positives_only,
        # and so would more cases than a fixed budget can hold.
        "recall": run.main.rule.per_step is None,
    }
    found = (metrics.drift(rows, validation, rate) for rate, fair in comparable.items() if fair)
    return next(filter(None, found), None)


def _coverage(rows: pd.DataFrame) -> dict[str, AddressCoverage] | None:
    """How many of each class have addresses; None if none has."""
    if not rows["has_addresses"].any():
        return None
    return {
        name: {"transactions": len(has), "with_addresses": int(has.sum())}
        for name, label in (("illicit", ILLICIT), ("licit", LICIT))
        for has in [rows.loc[rows["label"] == label, "has_addresses"]]
    }


def _budgets(rows: pd.DataFrame, chosen: int | None) -> list[int]:
    sensible = {budget for budget in metrics.BUDGETS if 2 * budget <= rows["rank"].max()}
    return sorted(sensible | {chosen or metrics.BUDGETS[0]})
