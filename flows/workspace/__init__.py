"""The graph that the settings point at."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

from cypher.browser import START_PAGE
from cypher.graph import Graph, connect
from cypher.server.process import USUAL_HTTP, find, password_file
from cypher.server.sharing import running
from etl.verdicts import record_pending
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
    settings = settings or Settings()
    with open_login(settings) as login, connect(*login) as graph:
        graph.browser = settings.browser_url or _browser(settings, *login[:2], login[3])
        yield graph


@contextmanager
def open_with_verdicts(settings: Settings) -> Iterator[Graph]:
    """For work that reads labels: any verdict that the desk has left pending is recorded first."""
    with open_graph(settings) as graph:
        record_pending(graph, settings.scratch)
        yield graph


def _browser(settings: Settings, uri: str, user: str, database: str | None) -> str:
    """On the user's own server, Browser is taken to be at its usual port."""
    login = {"dbms": uri.replace("://", f"://{user}@")}
    if not settings.neo4j_uri and (server := find(settings.neo4j_home)):
        return f"{server.browser}{START_PAGE}?{urlencode(login, safe=':/@')}"
    host = re.sub(r":\d+$", "", urlsplit(uri).netloc)
    login |= {"db": database} if database else {}
    return f"http://{host}:{USUAL_HTTP}/browser/?{urlencode(login, safe=':/@')}"
