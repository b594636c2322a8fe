"""The graph that the settings point at."""

from collections.abc import Iterator
from contextlib import contextmanager

from cypher.graph import Graph, connect
from cypher.server.process import password_file
from cypher.server.sharing import running
from flows.settings import Settings


@contextmanager
def open_login(settings: Settings) -> Iterator[tuple[str, str, str, str | None]]:
    """The address, user, password and database of the user's own server, if one is set.

    Otherwise those of the workspace's server, which runs for the block.
    """
    if settings.neo4j_uri:
        password = settings.neo4j_password.get_secret_value()
        yield settings.neo4j_uri, settings.neo4j_user, password, settings.neo4j_database
        return
    with running(settings.neo4j_home, settings.server_options) as server:
        yield server.uri, "neo4j", password_file(settings.neo4j_home).read_text(), "neo4j"


@contextmanager
def open_graph(settings: Settings | None = None) -> Iterator[Graph]:
    """By default, the settings are read from the environment."""
    with open_login(settings or Settings()) as login, connect(*login) as graph:
        yield graph
