"""Counts, metrics and alerts, as the artifacts that Prefect's dashboard shows."""

import csv
import heapq
import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from etl.load.summary import LoadResult
from flows.investigation.screening import Screened
from ml.evaluation.results import Evaluation
from ml.report import metric_tables

TOP_ALERTS = 50


def table(key: str, description: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Prefect keeps a history for each key."""
    cells = [{name: _cell(value) for name, value in row.items()} for row in rows]
    if cells:
        create_table_artifact(cells, f"txsift-{key}", description)


def counts(key: str, description: str, numbers: Mapping[str, object]) -> None:
    rows = []
    for name, value in numbers.items():
        for part, number in value.items() if isinstance(value, dict) else [("", value)]:
            if type(number) is int:
                rows.append({"what": f"{name} {part}".replace("_", " ").strip(), "count": number})
    table(key, description, rows)


def load(result: LoadResult) -> None:
    counts("loaded", f"What this load {'would change' if result['dry_run'] else 'changed'}", result)
    files(result)


def files(result: LoadResult) -> None:
    shown = ("file", "kind", "new", "changed", "unchanged", "unplaced")
    rows = [{name: getattr(report, name) for name in shown} for report in result["files"]]
    table("files", "What each file was taken for, and what became of its rows", rows)


def metrics(result: Evaluation) -> None:
    table("metrics", "The illicit class, with 95% intervals", metric_tables.overall(result))
    text = "\n\n".join([" ".join(result["verdict"]), *result["warnings"]])
    create_markdown_artifact(text, "txsift-verdict", f"Run {result['run']}")


def alerts(scores: Path) -> None:
    """The highest alerts of a CSV that ml.scoring wrote."""
    with scores.open(encoding="utf-8", newline="") as file:
        raised = (row for row in csv.DictReader(file) if row["alert"] == "1")
        top = heapq.nlargest(TOP_ALERTS, raised, lambda row: float(row["score"] or "inf"))
    shown = ("id", "step", "time", "amount_btc", "reasons")
    rows = [{"score": float(r["score"] or "nan"), **{k: r[k] for k in shown if r[k]}} for r in top]
    table("alerts", f"The highest alerts in `{scores.name}`", rows)


def screened(results: Iterable[Screened]) -> None:
    rows = [
        {"id": one.id, "decision": one.decision, "score": one.score}
        | {"reasons": "; ".join(one.reasons), "notes": "; ".join(one.remarks)}
        for one in sorted(results, key=lambda one: one.alert is False)
    ]
    table("screened", "The decision on each, alerts and unknown ones first", rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 4) if math.isfinite(value) else None
    return value
