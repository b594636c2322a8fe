"""One user's decision on transactions, and a transaction's history of decisions."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa

from cypher.errors import TxsiftError
from cypher.graph import Graph
from etl.load import load
from etl.options import LoadOptions
from etl.tables import staged


@dataclass(frozen=True)
class Decision:
    """`label` is illicit or licit, or None to take the label away.

    `known` is in Unix seconds, and by default now. With `undoes`, the record of that number is
    taken back.
    """

    label: str | None
    source: str
    author: str | None = None
    note: str | None = None
    category: str | None = None
    known: int | None = None
    undoes: int | None = None


@dataclass(frozen=True)
class Record:
    """`state` is "holds", "outranked", or "amended" where a later record restates this one."""

    label: str | None
    state: str
    known: date | None
    recorded: datetime | None
    category: str | None
    source: str | None
    author: str | None
    note: str | None


def locate(graph: Graph, keys: Sequence[str]) -> dict[str, int]:
    """The id and step of the transactions with these ids or hashes, all of which must exist."""
    [found] = graph.read("load/locate", keys=list(keys))
    if absent := set(keys) - set(found["key"]):
        raise TxsiftError(f"The graph has no transaction {min(absent)}, so nothing was changed.")
    return dict(zip(found["id"], found["step"], strict=True))


def decide(graph: Graph, keys: Sequence[str], decision: Decision, scratch: Path | None) -> int:
    """Record the decision. Returns the number of transactions it changed."""
    with graph.writer(), staged(scratch) as tables:
        ids = list(locate(graph, keys))
        label = {"illicit": 1, "licit": 0, None: None}[decision.label]
        row = vars(decision) | {"label": label, "known": decision.known or int(time.time())}
        rows = [row | {"id": id, "line": line} for line, id in enumerate(ids, 1)]
        if rows:
            tables.report(decision.source).kind = "command"
            tables.add("decisions", decision.source, pa.Table.from_pylist(rows))
            [report] = load(graph, tables, LoadOptions())["files"]
            return report.new + report.changed
        return 0


def history(graph: Graph, key: str) -> list[Record]:
    """A transaction's records, in the order in which they were recorded."""
    records = graph.read("labels/read", ids=list(locate(graph, [key])))[0]["records"]
    top = max((record.get("rank", 0) for record in records), default=0)
    return [
        Record(
            record.get("class"),
            {top: "holds", None: "amended"}.get(record.get("rank"), "outranked"),
            (known := _time(record.get("known"))) and known.date(),
            _time(record.get("recorded")),
            *map(record.get, ("category", "source", "author", "note")),
        )
        for record in sorted(records, key=lambda record: record["number"])
    ]


def _time(seconds: int | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
