"""The commands that bring data in."""

import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cypher.errors import TxsiftError
from etl.options import LoadOptions
from flows.cli.load_options import As, DryRun, Keep, Only, Replace
from flows.cli.options import WindowDays
from flows.cli.output import JsonFlag, print_json

if TYPE_CHECKING:
    from etl.load.summary import LoadResult

log = logging.getLogger(__name__)
app = typer.Typer()

PARTIAL = 3  # the exit status of a scrape that got only some of what it asked for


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
    kind: As = None,
    only: Only = None,
    replace: Replace = False,
    keep: Keep = False,
    dry_run: DryRun = False,
    window_days: WindowDays = None,
    as_json: JsonFlag = False,
) -> None:
    """Load Elliptic files, exports, hash lists, labels or features, then derive."""
    from flows.workspace import loading

    options = LoadOptions(window_days, kind, only, replace, keep, dry_run)
    _print_load(loading.load(context.obj, paths, options), as_json)


@app.command()
def scrape(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Lists of hashes, such as Result.csv. Default: the graph's hashes."),
    ] = None,
    esplora: Annotated[
        str | None, typer.Option(metavar="URL", help="An Esplora's API (or TXSIFT_ESPLORA_URL).")
    ] = None,
    node: Annotated[
        str | None, typer.Option(metavar="URL", help="Bitcoin Core's RPC (or TXSIFT_NODE_URL).")
    ] = None,
    labelled: Annotated[
        bool, typer.Option("--labelled", help="Only transactions that have a label.")
    ] = False,
    totals: Annotated[
        bool, typer.Option("--totals", help="Also each address's lifetime totals (Esplora only).")
    ] = False,
    rate: Annotated[
        str | None,
        typer.Option(help="Such as 5/s, 700/hour or none. Default: the server's known limit."),
    ] = None,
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

    if (server := context.obj.scrape_server(esplora, node, rate)) is None:
        raise TxsiftError(
            "Name a server with --esplora URL or --node URL. There is no default, since a public "
            "one learns which transactions you are investigating."
        )
    server = dataclasses.replace(server, patience=patience)
    options = LoadOptions(window_days, kind, None, replace, keep, dry_run)
    counts = loading.scrape(context.obj, server, paths or [], options, labelled, totals)
    _print_load(counts, as_json)
    if not as_json:
        names = ("wanted", "fetched", "cached", "failed", *["address_totals"] * totals)
        shown = [f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if name in names]
        print(f"From the server: {', '.join(shown)}.")
    if counts["failed"]:
        if counts["stopped"]:
            log.warning("Stopped early: %s.", counts["stopped"])
        log.warning(
            "The result is partial: %s lists the %d that failed. The same command retries them.",
            counts["failed_file"],
            counts["failed"],
        )
        raise typer.Exit(PARTIAL)


def _print_load(result: LoadResult, as_json: bool) -> None:
    from etl.load.summary import describe

    if not as_json:
        print(*describe(result), sep="\n")
        return
    print_json(result)
    for report in result["files"]:
        for note in report.notes:
            log.info("%s: %s", report.file, note)
