"""txsift query."""

import json
import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cypher import STEP_COLUMNS
from cypher.errors import EmptyGraphError, TxsiftError
from flows.cli.checks import check_step
from flows.cli.output import JsonFlag, print_json, print_table

if TYPE_CHECKING:
    from cypher.explore import Query
    from cypher.graph import Graph, Rows

log = logging.getLogger(__name__)
app = typer.Typer()

TABLE_ROWS = 200
LIMITS = {"hops": 20, "limit": 10_000}


@app.command()
def query(
    context: typer.Context,
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME|FILE]", help="Leave it out to list the saved queries."),
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="The first parameter needs no name."),
    ] = None,
    as_json: JsonFlag = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Write this CSV file.")] = None,
) -> None:
    """Run a saved query, or a file of your own Cypher. It cannot change the graph."""
    from cypher import explore
    from flows.workspace import open_graph
    from ml.outputs import check_file

    if as_json and (csv or out):
        raise TxsiftError("--json prints JSON, and --csv and --out write CSV; choose one.")
    if out is not None:
        check_file(out, "CSV")
    window_days = None
    if name is None:
        rows = [_listed(explore.saved(name)) for name in explore.NAMES]
        columns = list(rows[0])
    else:
        own = name not in explore.NAMES and Path(name).exists() and not Path(name).is_dir()
        chosen = explore.from_file(Path(name)) if own else explore.saved(name)
        given = {k: _parsed(k, text, own) for k, text in _named(chosen, values or []).items()}
        with open_graph(context.obj) as graph:
            if not graph.steps() and not own:
                raise EmptyGraphError
            typed = {key: _looked_up(graph, key, value, own) for key, value in given.items()}
            columns, rows = chosen.table(graph, **typed)
            window_days = None if own else graph.window_days
        if not rows:
            log.info("No rows. %s", "" if own else explore.WHY_EMPTY.get(chosen.name, ""))
    if as_json:
        print_json([_plain(row) for row in rows])
    elif csv or out:
        _write_csv(columns, rows, out)
    elif rows:
        print_table([_readable(row, window_days) for row in rows[:TABLE_ROWS]])
        if len(rows) > TABLE_ROWS:
            print(f"The first {TABLE_ROWS} of {len(rows):,} rows; --csv and --json give them all.")


def _listed(saved: Query) -> dict[str, object]:
    takes = [key if value is None else f"{key}={value}" for key, value in saved.defaults.items()]
    return {"name": saved.name, "shows": saved.title, "parameters": takes}


def _named(chosen: Query, values: list[str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for value in values:
        key, equals, text = value.partition("=")
        if not equals:
            key, text = next(iter(chosen.defaults), ""), value
        if not key or key in given:
            raise TxsiftError(f"Write {value!r} as name=value, and give each parameter once.")
        given[key] = text.strip()
    chosen.given(*given)  # refuses an unknown name before Neo4j is started
    return given


def _parsed(key: str, text: str, own: bool) -> object:
    """Ids stay text though they look like numbers. In a user's file, other values are JSON."""
    if key in STEP_COLUMNS:
        check_step(text)
        return text
    if key in LIMITS and not own:
        if not (text.isdecimal() and 1 <= float(text) <= LIMITS[key]):
            raise TxsiftError(
                f"{key} must be a whole number from 1 to {LIMITS[key]:,}, not {text!r}."
            )
        return int(text)
    if key in ("id", "tx", "hash", "address", "to", "run"):
        return text
    try:
        return json.loads(text, parse_int=lambda digits: _within_64_bits(key, int(digits)))
    except ValueError:
        return text


def _looked_up(graph: Graph, key: str, value: object, own: bool) -> object:
    """A date becomes its step and, for a saved query, a hash becomes its id."""
    if key in STEP_COLUMNS:
        return _within_64_bits(key, graph.step_of(str(value)))
    if key == "tx" and not own:
        if not (found := graph.read("scores/find", id=value)):
            raise TxsiftError(f"The graph has no transaction with the id or hash {value!r}.")
        return found[0]["id"]
    return value


def _within_64_bits(key: str, number: int) -> int:
    if abs(number) >= 2**63:
        raise TxsiftError(f"{key} is too large for Neo4j, whose integers have 64 bits.")
    return number


def _plain(value: Any) -> Any:
    """A node as its labels and properties, an edge as its type and ends, a path as its nodes."""
    from neo4j import graph

    if isinstance(value, graph.Node):
        return {"labels": sorted(value.labels), **value}
    if isinstance(value, graph.Relationship):
        start, end = map(_cell, value.nodes)
        return {"type": value.type, "from": start, "to": end, **value}
    if isinstance(value, graph.Path):
        return [_plain(node) for node in value.nodes]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _cell(value: Any) -> object:
    """A number or text. A node is its id or address."""
    from neo4j import graph

    if isinstance(value, graph.Node):
        return value.get("id") or value.get("address") or ":".join(sorted(value.labels))
    if isinstance(value, graph.Relationship):
        return value.type
    if isinstance(value, list | graph.Path):
        return ", ".join(str(_cell(item)) for item in getattr(value, "nodes", value))
    if isinstance(value, Mapping):
        return json.dumps(_plain(value), default=str)
    return value if value is None or isinstance(value, int | float) else str(value)


def _readable(row: Mapping[str, Any], window_days: int | None) -> dict[str, object]:
    """A table's row, in which a dated step is its first day."""
    from cypher.dates import first_day

    return {
        key: first_day(value, window_days) if window_days and key in STEP_COLUMNS else _cell(value)
        for key, value in row.items()
    }


def _write_csv(columns: list[str], rows: Rows, out: Path | None) -> None:
    from cypher.support.files import write_whole
    from cypher.support.spreadsheets import csv_text

    cells = [[_cell(row[key]) for key in columns] for row in rows]
    content = csv_text([columns, *cells], len(columns))
    if out is None:
        sys.stdout.write(content)
        return
    write_whole(out, content)
    log.info("Wrote %s rows to %s", f"{len(rows):,}", out)
