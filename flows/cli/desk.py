"""txsift desk and case."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cypher import TRACE_HOPS
from etl.options import TRACE_BUDGET
from flows.cli.options import RunModel
from flows.cli.server_options import Budget, Esplora, Hops, Node, Rate

app = typer.Typer()


@app.command()
def desk(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8750, or any that is free.")
    ] = None,
    launch: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in your web browser.")
    ] = True,
    model: RunModel = None,
) -> None:
    """Review alerts, screen deposits and trace money in a web page, and serve the JSON API."""
    import signal
    import webbrowser
    from contextlib import suppress

    from flows.desk.server import open_desk

    settings = context.obj if port is None else context.obj.model_copy(update={"desk_port": port})
    with open_desk(settings, model) as served, suppress(KeyboardInterrupt):
        # Show the password only on a terminal, since piped output may be logged.
        print(served.in_words(sys.stdout.isatty()), "Ctrl-C stops it.", sep="\n", flush=True)
        if launch and sys.stdout.isatty():
            webbrowser.open(served.url)
        while True:
            signal.pause()


@app.command()
def case(
    context: typer.Context,
    transaction: Annotated[
        str, typer.Argument(metavar="HASH", help="A hash, an explorer's link or an id.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The page, in HTML.")],
    hops: Hops = TRACE_HOPS,
    esplora: Esplora = None,
    node: Node = None,
    rate: Rate = None,
    budget: Budget = TRACE_BUDGET,
    model: RunModel = None,
) -> None:
    """Write all that is known of a transaction as one page, which opens offline and prints."""
    from dataclasses import replace

    from cypher.errors import TxsiftError
    from cypher.support.files import write_whole
    from etl.files.cells import key_of
    from flows.investigation import open_sources
    from flows.investigation.case import case_of
    from flows.investigation.pages import case_page
    from flows.investigation.screening import Screener
    from ml.outputs import check_file

    if out.suffix.lower() == ".pdf":
        raise TxsiftError(f"{out} would not be a PDF; write an .html file, and print that.")
    check_file(out, "HTML")
    server = context.obj.scrape_server(esplora, node, rate)
    with open_sources(context.obj, server, budget) as (graph, remote):
        screener = Screener.of(context.obj, graph, remote, model)
        page = case_page(graph, *case_of(replace(screener, hops=hops), key_of(transaction)))
    write_whole(out, page)
    print(f"Wrote the case to {out}")
