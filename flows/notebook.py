"""py2neo objects over the graph that the settings point at."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from cypher.objects import ReadOnlyRepository
from flows.settings import Settings
from flows.workspace import open_login


@contextmanager
def open_repository(settings: Settings | None = None) -> Iterator[ReadOnlyRepository]:
    """Like `open_graph`, it keeps the workspace's server up for the block."""
    with open_login(settings or Settings()) as (uri, user, password, database):
        repository = ReadOnlyRepository(uri, name=database, auth=(user, password))
        with closing(repository.graph.service.connector):
            yield repository
