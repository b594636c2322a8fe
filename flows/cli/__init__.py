"""The txsift command. Commands import what they need when they run, to keep --help quick."""

import errno
import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from cypher.errors import TxsiftError
from flows import PACKAGES


def _group(help_text: str, *modules: str) -> typer.Typer:
    group = typer.Typer(help=help_text, no_args_is_help=True, pretty_exceptions_enable=False)
    for module in modules:
        group.add_typer(import_module(f"flows.cli.{module}").app)
    return group


app = _group(
    "Find illicit Bitcoin transactions. Start with `txsift demo`.",
    *("pipeline", "sources", "editing", "desk", "screen", "trace", "addresses"),
    *("graph", "audit", "query", "export"),
)
app.add_typer(
    _group(
        "Train, evaluate and use models.",
        "ml",
        "evaluate",
        "explain",
        "backtest",
        "experiments",
        "reproduce",
    ),
    name="ml",
)
app.add_typer(_group("The workspace's Neo4j server.", "db", "browser"), name="db")


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("txsift", version("txsift"))
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version and exit.")
    ] = False,
) -> None:
    from flows.settings import Settings

    context.obj = Settings()
    handler = logging.StreamHandler(sys.stderr)
    for package in PACKAGES:
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
    # The driver logs each failed retry; the error that follows them says all that matters.
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)


def invoke(arguments: Sequence[str]) -> None:
    """Run one command line. Always ends in SystemExit."""
    try:
        app(arguments, prog_name="txsift")
    except TxsiftError as error:
        _fail(str(error))
    except OSError as error:
        advice = (
            "; free some space and run the command again" if error.errno == errno.ENOSPC else ""
        )
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}{advice}")


def _fail(message: str) -> None:
    print("txsift:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(2)
