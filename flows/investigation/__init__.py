"""Screening and tracing in the workspace's graph, for commands and flows alike."""

from collections.abc import Iterator
from contextlib import contextmanager

from cypher.derive import derive
from cypher.graph import Graph
from cypher.investigate.ledger import Remote
from etl.scrape.remote import open_remote
from etl.scrape.server import Server
from flows.settings import Settings
from flows.workspace import open_graph


@contextmanager
def open_sources(
    settings: Settings, server: Server | None, budget: int
) -> Iterator[tuple[Graph, Remote | None]]:
    """It waits for a running load only if the graph's wallets have yet to be built."""
    with (
        open_graph(settings) as graph,
        open_remote(server, settings.path("scrape"), budget) as remote,
    ):
        if graph.read("derive/stale")[0]["rebuild"]:
            derive(graph)
        yield graph, remote
