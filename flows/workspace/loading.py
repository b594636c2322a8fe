"""Loading and scraping into the graph that the settings point at, for commands and flows alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import etl.load
from cypher.context import Depth
from cypher.graph import Graph
from etl.files import read_all
from etl.load.summary import LoadResult
from etl.options import ContextOptions, LoadOptions
from etl.tables import staged
from flows.settings import Settings
from flows.workspace import open_graph

if TYPE_CHECKING:
    from etl.scrape import ScrapeResult, Server


def load(settings: Settings, paths: Sequence[Path], options: LoadOptions) -> LoadResult:
    with staged(settings.scratch) as tables:
        # First, so that a faulty file is refused without waiting for Neo4j.
        read_all(paths, tables, options.kind, options.only, options.category, options.name)
        with open_graph(settings) as graph:
            return etl.load.load(graph, tables, options)


def scrape(
    settings: Settings,
    server: Server,
    paths: Sequence[Path],
    options: LoadOptions,
    labelled: bool,
    totals: bool,
    context: ContextOptions,
) -> ScrapeResult:
    from etl.scrape import scrape

    folder, scratch = settings.path("scrape"), settings.scratch
    with open_graph(settings) as graph:
        return scrape(
            graph,
            paths,
            server,
            folder,
            options,
            labelled=labelled,
            totals=totals,
            context=context,
            scratch=scratch,
        )


def complete_context(
    settings: Settings, graph: Graph, needed: Depth | None, **which: object
) -> None:
    """If a server is set, fetch the context that a run needs and these transactions lack."""
    if needed and graph.window_days and (server := settings.scrape_server()):
        from etl.scrape import complete_context

        complete_context(graph, server, settings.path("scrape"), needed, settings.scratch, **which)
