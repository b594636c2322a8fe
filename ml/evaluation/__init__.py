"""How a run, or a file of scores, does on the labels that it has never seen."""

import pandas as pd

from cypher.dates import span
from cypher.graph import Graph
from ml.evaluation import auditing, metrics
from ml.evaluation.results import AddressCoverage, Drift, Evaluation, Rate, Summary
from ml.evaluation.tested import Tested, of_run
from ml.evaluation.verdict import verdict, warnings
from ml.runs import Run, looks
from ml.store import Store
from ml.store.workers import Workers
from ml.subgraph import ILLICIT, LICIT


def evaluate(graph: Graph, store: Store, run: Run, workers: Workers | None = None) -> Evaluation:
    """The run's metrics. `verdict` and `warnings` sum them up in sentences."""
    return measure(graph, store, of_run(graph, store, run, workers))


def measure(graph: Graph, store: Store, tested: Tested) -> Evaluation:
    """It counts as a look at the test steps."""
    (name, title, rows), split, run, rule = tested.models[0], tested.split, tested.run, tested.rule
    has_test, temporal = bool(split.steps("test")), split.kind == "temporal"
    positives_only = split.positives_only or split.lacks_licit("test")
    validation = None if tested.validation is None else metrics.summarise(tested.validation)
    with_addresses = rows[rows["has_addresses"]]
    steps = sorted(map(int, rows["step"].unique()))
    summary = metrics.summarise(rows)
    on_arrival, probabilities = (
        bool(run and run.main.on_arrival),
        bool(run and run.main.probabilities),
    )
    budget = rule.per_step if rule else None
    result: Evaluation = {
        "run": run.name if run else None,
        "model": name,
        "title": title,
        "settings": run.main.settings if run else {},
        "hindsight_days": run.manifest.window_days if run and not on_arrival else None,
        "on_arrival": on_arrival,
        "without_context": tested.without_context,
        "split": split.kind,
        "optimistic": not (has_test and temporal) or bool(run and run.knows_labels_after(steps[0])),
        "until": split.until,
        "evaluated_on": "test" if has_test else "validation",
        "steps": steps,
        "span": span(steps, graph.window_days),
        "looks": looks.record(tested.runs, tested.look, steps) if has_test else None,
        "positives_only": positives_only,
        "probabilities": probabilities,
        "threshold": rule.threshold if rule else None,
        "alerts_per_step": budget,
        **summary,
        "seeds": metrics.over_seeds(tested.seeds),
        "per_step": metrics.per_step(rows),
        "periods": metrics.periods(rows, store.steps) if temporal and has_test else [],
        "address_coverage": _coverage(rows),
        "with_addresses": metrics.summarise(with_addresses) if len(with_addresses) else None,
        "untagged_senders": metrics.untagged(rows, store.tagged_senders(graph)),
        "budgets": metrics.at_budgets(rows, _budgets(rows, budget)),
        "calibration": metrics.calibration(rows) if probabilities and not positives_only else None,
        "validation": validation,
        # Of a file, the validation steps may have been trained on.
        "drift": _drift(rows, validation, run, positives_only)
        if run and validation and has_test and temporal
        else None,
        "comparison": [
            {"model": one.name, "title": one.title, **metrics.summarise(one.rows)}
            for one in tested.models
        ],
        "audit": auditing.audit_run(graph, store, run) if run else auditing.audit(graph, split),
        "notes": tested.notes,
        "stale": bool(run and run.is_stale(graph)),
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
