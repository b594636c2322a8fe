"""The result of a load, and the same in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypedDict

from cypher.support.words import counted

_TAKEN_FOR = {
    "labels": "labels",
    "classes": "a data set's published labels",
    "hashes": "a list of hashes",
    "features": "features",
    "steps": "time steps",
    "edges": "payments between transactions",
    "addresses": "addresses of transactions",
    "tags": "a list of addresses",
    "export": "transactions from the chain",
}
_NAMES_SHOWN = 8


@dataclass
class FileReport:
    """What a file was taken for, and what became of each of its rows."""

    file: str
    kind: str = "export"
    columns: dict[str, str] = field(default_factory=dict)  # heading: what it was used as
    unused_columns: list[str] = field(default_factory=list)
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    unplaced: int = 0  # its transaction is not in the graph
    skipped: int = 0  # for a reason that `notes` gives
    notes: list[str] = field(default_factory=list)

    def skip(self, rows: int, reason: str) -> None:
        if rows:
            self.skipped += rows
            self.notes.append(f"Skipped {counted(rows, 'row')}: {reason}.")


class LoadResult(TypedDict):
    new_transactions: int
    changed_steps: int
    unchanged_steps: int
    rows_without_transaction: int
    deleted: dict[str, int]
    new_rule_alerts: int | None  # if a list of addresses was loaded
    dry_run: bool
    files: list[FileReport]


def describe(result: LoadResult) -> Iterator[str]:
    """Lines for a terminal or a log."""
    for report in result["files"]:
        for line in _describe_file(report):
            yield "".join(char if char.isprintable() else " " for char in line)
    total = (
        f"{counted(result['new_transactions'], 'new transaction')}; "
        f"{counted(result['changed_steps'], 'step')} changed and "
        f"{result['unchanged_steps']:,} unchanged."
    )
    yield f"In all: {total}"
    if any(result["deleted"].values()):
        yield f"Deleted: {in_words(result['deleted'])}."
    if alerts := result["new_rule_alerts"]:
        yield f"The tags raise {counted(alerts, 'new alert')}; see `txsift query rule-alerts`."
    if result["dry_run"]:
        yield "This was a dry run: nothing was written."


def in_words(counts: dict[str, int]) -> str:
    nouns = {name: name.removesuffix("s") for name in counts} | {"values": "feature value"}
    *most, last = (counted(n, nouns[name]) for name, n in counts.items() if n or name != "values")
    return f"{', '.join(most)} and {last}"


def _describe_file(report: FileReport) -> Iterator[str]:
    if report.kind not in _TAKEN_FOR:
        yield f"{report.file}: {report.kind}. {' '.join(report.notes)}"
        return
    yield f"{report.file}: {_TAKEN_FOR[report.kind]}"
    features = [name for name, use in report.columns.items() if use == "feature"]
    uses = [f"{name!r} as {use}" for name, use in report.columns.items() if use != "feature"]
    if features:
        uses.append(f"{_listed(features)} as {counted(len(features), 'feature')}")
    if uses:
        yield f"  used      {', '.join(uses)}"
    if report.unused_columns:
        yield f"  left out  {_listed(report.unused_columns)}"
    rows = ("new", "changed", "unchanged", "unplaced", *["skipped"] * bool(report.skipped))
    yield f"  rows      {', '.join(f'{getattr(report, name):,} {name}' for name in rows)}"
    yield from (f"  note      {note}" for note in report.notes)


def _listed(names: list[str]) -> str:
    quoted = list(map(repr, names))
    return ", ".join(quoted if len(names) <= _NAMES_SHOWN else [*quoted[:3], "...", quoted[-1]])
