"""Counts, metrics and alerts, as the artifacts that Prefect's dashboard shows.

Its tables do not wrap, and have room for about 70 characters. So sentences go into Markdown lists.
"""

import csv
import heapq
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import urlencode

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from cypher.citations import cited, separated, short
from etl.load_result import LoadResult
from flows.investigation.screening import Screened
from flows.settings import DESK_PORT, Settings
from ml.evaluation.results import Evaluation
from ml.report import metric_tables

TOP_ALERTS = 50


def table(key: str, description: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Prefect keeps a history for each key."""
    cells = [{name: _cell(value) for name, value in row.items()} for row in rows]
    if cells:
        create_table_artifact(cells, f"txsift-{key}", description)


def listing(key: str, description: str, items: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Each item is a heading in Markdown, and lines of plain text."""
    lines = [
        line
        for heading, texts in items
        for line in (f"- {heading}", *(f"    - {as_text(text)}" for text in texts))
    ]
    if lines:
        create_markdown_artifact("\n".join(lines), f"txsift-{key}", description)


def as_text(text: str) -> str:
    """In Markdown, where it must become no link, picture or tag."""
    return re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", " ".join(text.split()))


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
    shown = ("new", "changed", "unchanged", "unplaced")
    listing(
        "files",
        "What each file was taken for, and what became of its rows",
        (
            (
                as_text(f"{Path(report.file).name}: {report.kind}"),
                [", ".join(f"{getattr(report, name):,} {name}" for name in shown)],
            )
            for report in result["files"]
        ),
    )


def metrics(result: Evaluation) -> None:
    rows = [
        {"on": part["on"], "metric": name, "value": value}
        for part in metric_tables.overall(result)
        for name, value in part.items()
        if name != "on"
    ]
    table("metrics", "The illicit class, with 95% intervals", rows)
    text = "\n\n".join([" ".join(result["verdict"]), *result["warnings"]])
    create_markdown_artifact(text, "txsift-verdict", f"Run {result['run']}")


def report(path: Path, run: str) -> None:
    """A web page may not link to a file, so the desk serves it."""
    link = _on_desk("Open the report", "report", run=run)
    text = (
        f"{link}, while `txsift serve` or `txsift desk` runs. It is the file {as_text(f'{path}')}"
    )
    create_markdown_artifact(text, "txsift-report", f"The report of run {run}")


def alerts(scores: Path) -> None:
    """The highest alerts of a CSV that ml.scoring wrote."""
    with scores.open(encoding="utf-8", newline="") as file:
        raised = (row for row in csv.DictReader(file) if row["alert"] == "1")
        top = heapq.nlargest(TOP_ALERTS, raised, lambda row: float(row["score"] or "inf"))
    rows = [
        {"score": float(row["score"] or "nan"), "id": short(row["id"])}
        | ({"time": row["time"]} if row["time"] else {"step": row["step"]})
        | ({"amount_btc": row["amount_btc"]} if row["amount_btc"] else {})
        for row in top
    ]
    table("alerts", f"The highest alerts in `{scores.name}`", rows)
    items = (
        (
            _on_desk(short(row["id"]), "transaction", id=row["id"]),
            [*map(_shortened, separated(row["reasons"]))],
        )
        for row in top
    )
    listing("reasons", "Why they are alerts. Each opens on the desk.", items)


def screened(results: Iterable[Screened]) -> None:
    results = sorted(results, key=lambda one: one.alert is False)
    rows = [
        {"id": short(one.id), "decision": one.decision.partition(",")[0], "score": one.score}
        | {"share of unknown origin": float(one.unknown_share)}
        for one in results
    ]
    table("screened", "The decision on each, alerts and unknown ones first", rows)
    items = (
        (_on_desk(short(one.id), "screen", q=one.id), [*map(_shortened, _said(one))])
        for one in results
    )
    listing("reasons", "Why. Each opens on the desk.", items)


def _said(result: Screened) -> list[str]:
    reasons = [
        *result.rules,
        *(part for one in result.reasons[len(result.rules) :] for part in separated(one)),
    ]
    return [result.decision, *reasons, *result.remarks]


def _on_desk(text: str, page: str, **query: str) -> str:
    desk = Settings().desk_url or f"http://127.0.0.1:{DESK_PORT}/"
    return f"[{as_text(text)}]({desk}{page}?{urlencode(query)})"


def _shortened(reason: str) -> str:
    before, witnesses, after = cited(reason)
    return before + ", ".join(map(short, witnesses.names)) + after


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 4) if math.isfinite(value) else None
    return value
