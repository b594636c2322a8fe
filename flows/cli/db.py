"""txsift db start, stop and status."""

from typing import TYPE_CHECKING

import typer

from cypher.errors import TxsiftError
from flows.cli.output import JsonFlag, print_json

if TYPE_CHECKING:
    from flows.settings import Settings

app = typer.Typer()


@app.command()
def start() -> None:
    """Start Neo4j and keep it up, which saves later commands its start."""
    from cypher.server.sharing import keep

    settings = _own_server()
    keep(settings.neo4j_home, settings.server_options)
    status()


@app.command()
def stop() -> None:
    """Stop Neo4j, as soon as no command is using it."""
    from cypher.server.sharing import release

    stopped = release(_own_server().neo4j_home)
    print("Neo4j is stopped." if stopped else "Neo4j is in use; it stops when that command ends.")


@app.command()
def status(as_json: JsonFlag = False) -> None:
    """Say whether Neo4j is running, and how to reach it."""
    from cypher.server.process import find, password_file
    from flows.settings import Settings

    settings = Settings()
    facts: dict[str, object] = {"running": False}
    if settings.neo4j_uri:
        from flows.workspace import open_graph

        with open_graph(settings):
            facts = {"running": True, "bolt": settings.neo4j_uri, "user": settings.neo4j_user}
    elif server := find(settings.neo4j_home):
        facts = {
            "running": True,
            "bolt": server.uri,
            "browser": server.browser,
            "user": "neo4j",
            "password_file": password_file(settings.neo4j_home).resolve(),
            "pid": server.pid,
        }
    if as_json:
        print_json(facts)
        return
    print("Neo4j is running." if facts.pop("running") else "Neo4j is stopped.")
    for name, value in facts.items():
        print(f"  {name.replace('_', ' '):<14} {value}")
    print("`txsift db browser` opens Neo4j Browser with the saved queries.")


def _own_server() -> Settings:
    from flows.settings import Settings

    settings = Settings()
    if settings.neo4j_uri:
        raise TxsiftError(
            "TXSIFT_NEO4J_URI names your own server; unset it to use the workspace's."
        )
    return settings
