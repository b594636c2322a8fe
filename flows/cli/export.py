"""txsift export."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from flows.cli.checks import check_steps
from flows.cli.options import Scope
from flows.cli.output import JsonFlag, print_json, print_table

app = typer.Typer()


@app.command()
def export(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("txsift-export"),
    format: Annotated[
        Literal["parquet", "dgl"],
        typer.Option(case_sensitive=False, help="dgl adds a heterograph for each step."),
    ] = "parquet",
    scope: Scope = "all",
    steps: Annotated[str, typer.Option(help="Such as 35-49 or 2024-01-01..2024-03-01.")] = "all",
    as_json: JsonFlag = False,
) -> None:
    """Write subgraphs as Parquet tables or DGL heterographs."""
    from cypher.step_ranges import steps_of
    from flows.workspace import open_graph
    from ml.export.datasets import check_export, write_dataset

    check_steps(steps)
    check_export(out, dgl=format == "dgl")
    with open_graph(context.obj) as graph:
        exported = write_dataset(graph, out, steps_of(graph, steps), scope, dgl=format == "dgl")
    if as_json:
        print_json(exported)
        return
    print_table([{"File": f"{name}.parquet", "Rows": rows} for name, rows in exported.rows.items()])
    count = len(exported.steps)
    print(f"Wrote {count:,} {'step' if count == 1 else 'steps'} to {out}")
