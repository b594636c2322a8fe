"""The commands that bring data in."""

from pathlib import Path
from typing import Annotated

import typer

from flows.commands.output import JsonFlag, print_json, print_table

app = typer.Typer()

WindowDays = Annotated[
    int | None,
    typer.Option(min=1, help="Days in a step of a new graph of dated transactions (default 14)."),
]


@app.command()
def load(
    paths: Annotated[list[Path], typer.Argument(help="Folders, zips or single files.")],
    window_days: WindowDays = None,
    as_json: JsonFlag = False,
) -> None:
    """Load Elliptic files, exports, hash lists, labels or features, then derive."""
    import etl.load
    from etl.files import read_all
    from etl.tables import staged
    from flows.settings import Settings
    from flows.workspace import open_graph

    with staged(Settings().scratch) as tables:
        read_all(paths, tables)
        with open_graph() as graph:
            counts = etl.load.load(graph, tables, window_days)
    _report(counts, "Loaded", as_json)


def _report(counts: dict[str, object], title: str, as_json: bool) -> None:
    if as_json:
        print_json(counts)
    else:
        rows = [{"what": key.replace("_", " "), "count": value} for key, value in counts.items()]
        print_table(rows, title)
