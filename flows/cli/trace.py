"""txsift trace."""

from pathlib import Path
from typing import Annotated

import typer

from cypher import TRACE_HOPS
from etl.options import TRACE_BUDGET
from flows.cli.output import JsonFlag, print_json, print_table, printable
from flows.cli.server_options import Budget, Esplora, Hops, Node, Rate

app = typer.Typer()

ENDS_SHOWN = 25


@app.command()
def trace(
    context: typer.Context,
    wanted: Annotated[
        str, typer.Argument(metavar="HASH[:N]|ADDRESS", help="N is an output's number, from 0.")
    ],
    back: Annotated[bool, typer.Option("--back", help="To where the money came from.")] = False,
    hops: Hops = TRACE_HOPS,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write FILE.html and FILE.csv (default: in traces/)."),
    ] = None,
    esplora: Esplora = None,
    node: Node = None,
    rate: Rate = None,
    budget: Budget = TRACE_BUDGET,
    as_json: JsonFlag = False,
) -> None:
    """Follow money to where it ends, and write a flow diagram and a CSV."""
    from cypher.support.files import write_whole
    from cypher.support.words import btc, counted
    from etl.files.subjects import subject
    from flows.investigation import open_sources, pages, trace_files
    from flows.investigation.tracing import follow_money
    from ml.outputs import check_file

    start, server = subject(wanted), context.obj.scrape_server(esplora, node, rate)
    out = out or context.obj.path("traces") / (str(start).replace(":", "-") + "-back" * back)
    stem = out.stem if out.suffix.lower() in (".html", ".csv") else out.name
    page, table = (out.parent / f"{stem}{suffix}" for suffix in (".html", ".csv"))
    check_file(page)
    check_file(table)
    with open_sources(context.obj, server, budget) as (graph, remote):
        title, found = follow_money(graph, remote, start, back, hops)
    write_whole(page, pages.trace_page(found, title, back))
    trace_files.write_csv(table, found)
    if as_json:
        print_json(trace_files.as_json(found) | {"diagram": page, "csv": table})
        return
    print(f"{title}: {btc(found.satoshis)} in {counted(len(found.transactions), 'transaction')}.")
    print_table((ends := trace_files.summary(found))[:ENDS_SHOWN])
    if len(ends) > ENDS_SHOWN:
        print(f"The first {ENDS_SHOWN} of {len(ends):,} ends; the files have them all.")
    for owner, hop in found.passed.items():
        print(printable(f"It passes through {owner} at hop {hop}."))
    print(*found.notes, f"Diagram  {page}\nCSV      {table}", sep="\n")
