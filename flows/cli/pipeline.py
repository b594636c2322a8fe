"""txsift demo, run and serve."""

import os
import re
import shlex
import textwrap
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cypher.errors import InputError, TxsiftError
from cypher.support.words import counted
from etl.options import LoadOptions
from flows.cli.checks import check_training
from flows.cli.load_options import As, Keep, Only, Replace
from flows.cli.options import WindowDays, with_train_options
from flows.cli.output import JsonFlag, print_json
from ml.options import TrainOptions

if TYPE_CHECKING:
    from flows.orchestration.results import PipelineResult

app = typer.Typer()

SIMULATED = "SIMULATED DATA: these figures show how txsift works, not how it does on Bitcoin."
# The demo must not write simulated transactions or results to the user's own servers.
_NOT_FOR_THE_DEMO = ("TXSIFT_NEO4J_", "TXSIFT_DASK_", "PREFECT_API_")


@app.command()
def demo(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Run the whole pipeline on a simulated chain, in a workspace of its own."""
    from flows.orchestration.terminal import run_pipeline

    workspace = context.obj.path("demo")
    own = {"workspace": workspace, "neo4j_uri": None, "dask_scheduler": None}
    # The flow reads its settings from the environment, so change that too.
    for name in [name for name in os.environ if name.upper().startswith(_NOT_FOR_THE_DEMO)]:
        del os.environ[name]
    os.environ["TXSIFT_WORKSPACE"] = str(workspace)

    def simulate() -> None:
        from etl.simulate import simulate_export
        from etl.simulate.formats import write_tags

        write_tags(workspace / "simulated", simulate_export(workspace / "simulated"))

    settings = context.obj.model_copy(update=own)
    result = run_pipeline(
        settings, [workspace / "simulated"], TrainOptions(), LoadOptions(), simulate
    )
    _show(result, as_json, f"TXSIFT_WORKSPACE={shlex.quote(str(workspace))} txsift")


@app.command()
@with_train_options()
def run(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders, zips or files.")],
    options: TrainOptions,
    kind: As = None,
    only: Only = None,
    replace: Replace = False,
    keep: Keep = False,
    window_days: WindowDays = None,
    as_json: JsonFlag = False,
) -> None:
    """Load, derive, train, audit, evaluate, explain, score, and write the report."""
    from flows.orchestration.terminal import run_pipeline

    for path in filter(None, [*paths, only]):
        if not path.exists():
            raise InputError(path, None, "no such file or folder")
    check_training(context.obj, options)
    loading = LoadOptions(window_days, kind, only, replace, keep)
    _show(run_pipeline(context.obj, paths, options, loading), as_json, "txsift")


@app.command()
def serve(
    context: typer.Context,
    every: Annotated[
        float, typer.Option(min=0, metavar="MINUTES", help="The monitor's schedule; 0 for none.")
    ] = 10,
    name: Annotated[
        str, typer.Option(help="Tells these deployments from another workspace's on one server.")
    ] = "local",
    follow: Annotated[
        bool, typer.Option("--follow", help="Also look for new blocks every two minutes.")
    ] = False,
) -> None:
    """Serve the desk, and the Prefect deployments that load, screen, train and monitor."""
    from flows.orchestration import deployments

    if not re.fullmatch(r"[\w-]+", name):
        raise TxsiftError(f"--name {name!r} may hold only letters, digits, - and _.")
    if every and not 0.1 <= every <= 1e6:
        raise TxsiftError("--every takes 0.1 to 1,000,000 minutes, or 0 for no schedule.")
    if follow and context.obj.scrape_server() is None:
        raise TxsiftError("--follow needs a server; set TXSIFT_NODE_URL or TXSIFT_ESPLORA_URL.")
    deployments.serve(context.obj, name, timedelta(minutes=every) or None, follow)


def _show(result: PipelineResult, as_json: bool, command: str) -> None:
    if as_json:
        print_json(result)
        return
    from ml.evaluation import auditing

    counts, scores, seconds = result["counts"], result["scores"], result["seconds"]
    addresses = ""
    if counts["with_addresses"]:
        instances = sum(counts["metapaths"].values())
        addresses = f" {counts['with_addresses']:,} have addresses, in {instances:,} metapaths."
    prose = [
        (
            "Graph",
            f"{counts['transactions']:,} transactions in {counted(counts['steps'], 'step')}: "
            f"{counts['illicit']:,} labelled illicit and {counts['licit']:,} licit.{addresses}",
        ),
        ("Audit", auditing.summary(result["audit"])),
        ("Verdict", " ".join(result["evaluation"]["verdict"])),
        *(("Note", note) for note in result["notes"]),
        ("Alerts", f"{scores['alerts']:,} among {scores['transactions']:,} scored transactions."),
        ("Seconds", ", ".join(f"{name} {time:.0f}" for name, time in seconds.items())),
    ]
    print()
    if result["simulated"]:
        print(SIMULATED, end="\n\n")
    for heading, text in prose:
        print(textwrap.fill(text, 100, initial_indent=f"{heading:<9}", subsequent_indent=" " * 9))
    print(f"\nBrowse   {command} db browser\nReview   {command} desk")
    print(f"Scores   {scores['file']}\nReport   {result['report']}")
