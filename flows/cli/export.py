"""txsift export."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cypher.errors import TxsiftError
from cypher.support.words import counted
from flows.cli.checks import check_steps, check_until
from flows.cli.options import Scope, with_train_options
from flows.cli.output import JsonFlag, print_json, print_table
from ml.options import TrainOptions

app = typer.Typer()


@app.command()
@with_train_options(["until", "split", "seed"])
def export(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("txsift-export"),
    format: Annotated[
        Literal["parquet", "dgl", "pyg"],
        typer.Option(
            case_sensitive=False,
            help="dgl and pyg add a heterograph for each step, pyg with masks for the split.",
        ),
    ] = "parquet",
    scope: Scope = "all",
    steps: Annotated[str, typer.Option(help="Such as 35-49 or 2024-01-01..2024-03-01.")] = "all",
    *,
    options: TrainOptions,
    as_json: JsonFlag = False,
) -> None:
    """Write subgraphs as Parquet tables, and as heterographs for DGL or PyTorch Geometric."""
    from cypher.step_ranges import steps_of
    from flows.workspace import open_graph
    from ml.export import chosen_split, label_history
    from ml.export.datasets import check_export, write_dataset
    from ml.store import open_store

    check_steps(steps)
    check_until(options)
    if format != "pyg" and options != TrainOptions():
        raise TxsiftError("--until, --split and --seed choose the masks of --format pyg; add that")
    check_export(out, format)
    settings = context.obj
    with (
        open_graph(settings) as graph,
        open_store(graph, settings.scratch, kept=settings.exports) as store,
    ):
        split = None
        if format == "pyg" and len((history := label_history(graph)).latest):
            split = chosen_split(graph, history, options)
        chosen = steps_of(graph, steps)
        exported = write_dataset(graph, out, chosen, scope, format, split, store.memo)
    if as_json:
        print_json(exported)
        return
    print_table([{"File": f"{name}.parquet", "Rows": rows} for name, rows in exported.rows.items()])
    print(f"Wrote {counted(len(exported.steps), 'step')} to {out}")
