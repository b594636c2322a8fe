"""py2neo objects over the graph that the settings point at."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from cypher.objects import ReadOnlyRepository
from cypher.server.process import find, password_file
from flows.settings import Settings
from flows.workspace import open_graph


@contextmanager
def open_repository(settings: Settings | None = None) -> Iterator[ReadOnlyRepository]:
    """Like `open_graph`, it keeps the workspace's server up for the block."""
    settings = settings or Settings()
    with open_graph(settings) as graph:
        uri, login = (
            settings.neo4j_uri,
            (settings.neo4j_user, settings.neo4j_password.get_secret_value()),
        )
        if not uri and (server := find(settings.neo4j_home)):
            uri, login = server.uri, ("neo4j", password_file(settings.neo4j_home).read_text())
        repository = ReadOnlyRepository(uri, name=graph.database, auth=login)
        with closing(repository.graph.service.connector):
            yield repository
