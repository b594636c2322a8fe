"""What commands print to standard output."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from contextvars import ContextVar
from dataclasses import is_dataclass
from typing import Annotated, TextIO

import typer

PARTIAL = 3  # the exit status of a command that could do only some of its work

_json_output: ContextVar[TextIO | None] = ContextVar("json_output", default=None)


def _only_json(context: typer.Context, asked: bool) -> bool:
    """Anything else that is printed, as by a user's model, goes to standard error."""
    if asked:
        context.with_resource(_json_output.set(sys.stdout))
        context.with_resource(redirect_stdout(sys.stderr))
    return asked


JsonFlag = Annotated[bool, typer.Option("--json", callback=_only_json, help="Print only JSON.")]


def print_json(value: object) -> None:
    """Strict JSON: NaN and infinities become null, and a dataclass becomes an object."""
    plain = json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)
    print(json.dumps(plain, indent=2), file=_json_output.get())


def _plain(value: object) -> object:
    return vars(value) if is_dataclass(value) else str(value)


def print_table(rows: Sequence[Mapping[str, object]], title: str | None = None) -> None:
    """One column for each key of the first row. Cells are text, never markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title=title and Text(title), title_justify="left", box=box.SIMPLE_HEAD)
    for name, cell in rows[0].items() if rows else ():
        numeric = isinstance(cell, int | float)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row.values()))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # a pipe gets whole hashes
    console.print(table)


def _shown(cell: object) -> str:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return f"{cell:,.3f}"
    if type(cell) is int:
        return f"{cell:,}"
    return printable(str(cell))


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
