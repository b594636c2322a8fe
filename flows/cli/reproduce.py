"""Reproducing the two papers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from flows.cli.output import JsonFlag, print_json, print_table

app = typer.Typer()


@app.command()
def reproduce(
    context: typer.Context,
    paper: Annotated[Literal["hbtbd", "leakage"], typer.Argument(case_sensitive=False)],
    seeds: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="Give means and spreads over N seeds.")
    ] = 1,
    out: Annotated[
        Path | None,
        typer.Option(
            file_okay=False,
            help="The folder for the report and its CSV tables (default: the workspace's "
            "reproductions/PAPER).",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run every experiment of a paper on the loaded graph. An interrupted run resumes."""
    from importlib import import_module

    from flows.cluster import check_cluster, open_workers
    from flows.workspace import open_graph
    from ml.outputs import check_folder
    from ml.reproduce.outcome import Reproduction
    from ml.reproduce.paper_tables import display_rows

    settings, run = context.obj, import_module(f"ml.reproduce.{paper}").reproduce
    home = settings.workspace / "reproductions"
    folder = (out or home / paper).resolve()
    check_folder(folder)
    check_cluster(settings)
    with open_graph(settings) as graph, open_workers(graph, settings) as workers:
        outcome: Reproduction = run(graph, folder, seeds, workers, settings.scratch, home / "kept")
    notes = [outcome.comparison, *outcome.notes]
    if as_json:
        print_json(
            {
                "paper": paper,
                "report": outcome.report,
                "seeds": outcome.seeds,
                "elliptic": outcome.not_elliptic is None,
                "notes": notes,
                "tables": {name: rows.to_dict("records") for name, rows in outcome.tables.items()},
            }
        )
        return
    for name, title in outcome.headline.items():
        print_table(display_rows(outcome.tables[name]), title)
    print(*notes, f"The report, with its tables as CSV beside it: {outcome.report}", sep="\n")
