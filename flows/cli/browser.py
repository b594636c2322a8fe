"""txsift db browser."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from flows.settings import Settings

app = typer.Typer()


@app.command()
def browser(
    context: typer.Context,
    launch: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in your web browser.")
    ] = True,
) -> None:
    """Explore the graph in Neo4j Browser, with a style, a guide and the saved queries."""
    import webbrowser

    from cypher.server.process import password_file
    from cypher.server.sharing import keep
    from flows.workspace import open_graph

    settings: Settings = context.obj
    if settings.neo4j_uri:
        _explain_own_server(settings)
        return
    keep(settings.neo4j_home, settings.server_options)
    with open_graph(settings) as graph:
        empty, url = not graph.steps(), graph.browser
    secret = password_file(settings.neo4j_home).resolve()
    # Show the password only on a terminal, since piped output may be logged.
    password = secret.read_text() if sys.stdout.isatty() else f"in the file {secret}"
    print(f"Neo4j Browser is at {url}\n  user      neo4j\n  password  {password}")
    print("Neo4j stays up until `txsift db stop`.")
    if empty:
        print(f"The graph in {settings.workspace} is empty; `txsift load` fills it.")
        if (demo := settings.workspace / "demo").exists():
            print(f"For the demo's graph, set TXSIFT_WORKSPACE={demo}")
    if launch:
        webbrowser.open(url)


def _explain_own_server(settings: Settings) -> None:
    from cypher.browser import write_files
    from flows.workspace import open_graph

    with open_graph(settings):
        files = write_files(settings.workspace.resolve() / "browser")
    print("Open your server's Neo4j Browser (usually /browser/ on port 7474), or any other copy.")
    print(f"  connect URL  {settings.neo4j_uri}")
    if settings.neo4j_database:
        print(f"  database     {settings.neo4j_database}")
    print(f"  user         {settings.neo4j_user}\n  password     TXSIFT_NEO4J_PASSWORD")
    print("For the style and the saved queries, drop these on its window, one at a time:")
    for file in files:
        print(f"  {file}")
