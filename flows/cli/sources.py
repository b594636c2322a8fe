"""The commands that bring data in."""

import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cypher import HOPS
from cypher.errors import TxsiftError
from etl.options import HELP, ContextOptions, LoadOptions
from flows.cli.checks import check_step
from flows.cli.load_options import As, Category, DryRun, Keep, Name, Only, Replace
from flows.cli.options import RunModel, WindowDays
from flows.cli.output import PARTIAL, JsonFlag, print_json
from flows.cli.server_options import Esplora, Node, Rate

if TYPE_CHECKING:
    from etl.load_result import LoadResult
    from etl.scrape import Server
    from flows.settings import Settings

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def fetch(
    folder: Annotated[Path, typer.Argument(help="Where the files go.")] = Path("elliptic"),
    hashes: Annotated[
        bool, typer.Option("--hashes", help="Also get Result.csv, from which `scrape` starts.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Download Elliptic and Elliptic++'s address lists."""
    import etl.fetch

    files = etl.fetch.fetch(folder, hashes)
    if as_json:
        print_json({"files": files})
    else:
        print(f"{len(files)} files checked. Next: txsift run {folder}")


@app.command()
def load(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Folders, archives or single files.")],
    category: Category = None,
    name: Name = None,
    kind: As = None,
    only: Only = None,
    replace: Replace = False,
    keep: Keep = False,
    dry_run: DryRun = False,
    window_days: WindowDays = None,
    as_json: JsonFlag = False,
) -> None:
    """Load Elliptic files, exports, blocks, hash lists, labels, features or lists of addresses."""
    from flows.workspace import loading

    options = LoadOptions(window_days, kind, only, replace, keep, dry_run, category, name)
    _print_load(loading.load(context.obj, paths, options), as_json)


@app.command()
def scrape(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Lists of hashes or addresses, or addresses. Default: the graph's hashes."
        ),
    ] = None,
    esplora: Esplora = None,
    node: Node = None,
    hops: Annotated[int, typer.Option(min=0, max=HOPS, help=HELP["hops"])] = ContextOptions.hops,
    budget: Annotated[int, typer.Option(min=0, help=HELP["budget"])] = ContextOptions.budget,
    labelled: Annotated[
        bool, typer.Option("--labelled", help="Only transactions that have a label.")
    ] = False,
    totals: Annotated[
        bool, typer.Option("--totals", help="Also each address's lifetime totals (Esplora only).")
    ] = False,
    rate: Rate = None,
    patience: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to bear a server's refusals.")
    ] = 600,
    kind: As = None,
    replace: Replace = False,
    keep: Keep = False,
    dry_run: DryRun = False,
    window_days: WindowDays = None,
    as_json: JsonFlag = False,
) -> None:
    """Get transactions' addresses and amounts from an explorer or node, then derive."""
    from flows.workspace import loading

    server = dataclasses.replace(_server(context.obj, esplora, node, rate), patience=patience)
    options = LoadOptions(window_days, kind, None, replace, keep, dry_run)
    counts = loading.scrape(
        context.obj, server, paths or [], options, labelled, totals, ContextOptions(hops, budget)
    )
    _print_load(counts, as_json)
    if not as_json:
        names = ("wanted", "fetched", "cached", "failed", *["address_totals"] * totals)
        shown = [f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if name in names]
        print(f"From the server: {', '.join(shown)}.")
        if counts["context"]:
            print(f"Added {counts['context']:,} transactions as context.")
    if counts["failed"]:
        if counts["stopped"]:
            log.warning("Stopped early: %s.", counts["stopped"])
        log.warning(
            "The result is partial: %s lists the %d that failed. The same command retries them.",
            counts["failed_file"],
            counts["failed"],
        )
        raise typer.Exit(PARTIAL)


@app.command()
def follow(
    context: typer.Context,
    start: Annotated[
        str | None, typer.Option("--from", metavar="HEIGHT|DATE", help=HELP["start"])
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Stop at the newest block.")] = False,
    esplora: Esplora = None,
    node: Node = None,
    rate: Rate = None,
    window_days: WindowDays = None,
    model: RunModel = None,
    as_json: JsonFlag = False,
) -> None:
    """Load each new block from a node or an explorer, score it, and issue its alerts."""
    from cypher.support.words import counted
    from flows.live import following

    server = _server(context.obj, esplora, node, rate)
    if start is not None:
        check_step(start := start.strip())
    result = following.follow(context.obj, server, start, once, window_days, model)
    if as_json:
        print_json(result)
        return
    print(f"Loaded {counted(result['blocks'], 'block')}, up to {result['height']}.")
    print(f"Issued {counted(result['alerts'], 'alert')} in {context.obj.workspace / 'alerts'}.")
    if result["orphaned"]:
        blocks = counted(result["orphaned"], "orphaned block")
        print(f"Took out {blocks}, and withdrew {counted(result['withdrawn'], 'alert')}.")


def _server(settings: Settings, esplora: str | None, node: str | None, rate: str | None) -> Server:
    if (server := settings.scrape_server(esplora, node, rate)) is None:
        raise TxsiftError(
            "Name a server with --esplora URL or --node URL. There is no default, since a public "
            "one learns which transactions you are investigating."
        )
    return server


def _print_load(result: LoadResult, as_json: bool) -> None:
    from etl.load_result import describe

    if not as_json:
        print(*describe(result), sep="\n")
        return
    print_json(result)
    for report in result["files"]:
        for note in report.notes:
            log.info("%s: %s", report.file, note)
