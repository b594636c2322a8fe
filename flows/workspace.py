"""The graph that the settings point at."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cypher.graph import Graph, connect
from cypher.server.process import password_file
from cypher.server.sharing import running
from flows.settings import Settings


@contextmanager
def open_graph(settings: Settings | None = None) -> Iterator[Graph]:
    """The user's own server if one is set; otherwise the workspace's, started for the block."""
    settings = settings or Settings()
    with ExitStack() as stack:
        if settings.neo4j_uri:
            login = (settings.neo4j_user, settings.neo4j_password.get_secret_value())
            graph = connect(settings.neo4j_uri, *login, settings.neo4j_database)
        else:
            server = stack.enter_context(running(settings.neo4j_home, settings.server_options))
            password = password_file(settings.neo4j_home).read_text()
            graph = connect(server.uri, "neo4j", password, "neo4j")
        yield stack.enter_context(graph)
