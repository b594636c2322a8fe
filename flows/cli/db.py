"""txsift db start, stop and status."""

from typing import TYPE_CHECKING

import typer

from cypher.errors import TxsiftError
from flows.cli.output import JsonFlag, print_json

if TYPE_CHECKING:
    from flows.settings import Settings

app = typer.Typer()


@app.command()
def start(context: typer.Context) -> None:
    """Start Neo4j and keep it up, which saves later commands its start."""
    from cypher.server.sharing import keep

    settings = _managed(context.obj)
    keep(settings.neo4j_home, settings.server_options)
    status(context)


@app.command()
def stop(context: typer.Context) -> None:
    """Stop Neo4j, as soon as no command is using it."""
    from cypher.server.sharing import release

    stopped = release(_managed(context.obj).neo4j_home)
    print("Neo4j is stopped." if stopped else "Neo4j is in use; it stops when that command ends.")


@app.command()
def status(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Say whether Neo4j is running, and how to reach it."""
    from cypher.server.process import find, password_file

    settings: Settings = context.obj
    state: dict[str, object] = {"running": False}
    if settings.neo4j_uri:
        from flows.workspace import open_graph

        with open_graph(settings):
            state = {"running": True, "bolt": settings.neo4j_uri, "user": settings.neo4j_user}
    elif server := find(settings.neo4j_home):
        state = {
            "running": True,
            "bolt": server.uri,
            "browser": server.browser,
            "user": "neo4j",
            "password_file": password_file(settings.neo4j_home).resolve(),
            "pid": server.pid,
        }
    if as_json:
        print_json(state)
        return
    print("Neo4j is running." if state.pop("running") else "Neo4j is stopped.")
    for name, value in state.items():
        print(f"  {name.replace('_', ' '):<14} {value}")
    print("`txsift db browser` opens Neo4j Browser with the saved queries.")


def _managed(settings: Settings) -> Settings:
    """The same settings, unless they name a server that txsift does not manage."""
    if settings.neo4j_uri:
        raise TxsiftError(
            "TXSIFT_NEO4J_URI names your own server; unset it to use the workspace's."
        )
    return settings
