"""The leakage audit."""

from typing import Annotated, Literal

import typer

from cypher.errors import TxsiftError
from flows.cli.checks import check_step
from flows.cli.output import JsonFlag, print_json, print_table

app = typer.Typer()


@app.command()
def audit(
    context: typer.Context,
    split: Annotated[
        Literal["temporal", "random"] | None,
        typer.Option(
            case_sensitive=False,
            help="One of the leakage paper's splits. By default, the partitions of `ml train`.",
        ),
    ] = None,
    cuts: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The last steps or dates of training and validation (temporal: 34,41).",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Of the random split.")] = 42,
    as_json: JsonFlag = False,
) -> None:
    """Count the edges, addresses and metapaths that cross between train, validation and test."""
    from flows.workspace import open_graph
    from ml.evaluation import auditing

    if cuts is not None and split == "random":
        raise TxsiftError("--cuts divides the data in time; drop it, or drop --split random")
    if cuts is not None and cuts.count(",") != 1:
        raise TxsiftError(f"--cuts {cuts} is not two steps or dates; write them as 34,41")
    for cut in cuts.split(",") if cuts else ():
        check_step(cut)
    with open_graph(context.obj) as graph:
        steps = None if cuts is None else [graph.step_of(cut) for cut in cuts.split(",")]
        result = auditing.audit(graph, auditing.choose_split(graph, split, steps, seed))
    if as_json:
        print_json(result)
        return
    print_table(auditing.partition_rows(result), f"The {result['split']} split")
    print_table(auditing.crossing_rows(result), "What crosses it")
    print(auditing.summary(result))
