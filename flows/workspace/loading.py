"""Loading and scraping into the graph that the settings point at, for commands and flows alike."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from cypher.context import Depth
from cypher.graph import Graph
from cypher.server.sharing import before_first_start, is_new
from etl.load_result import LoadResult
from etl.options import ContextOptions, LoadOptions
from flows.settings import Settings
from flows.workspace import last_load, open_graph

if TYPE_CHECKING:  # these are slow to import, and a load of unchanged files needs none
    from etl.scrape import ScrapeResult, Server
    from etl.tables import Tables

log = logging.getLogger(__name__)


def load(settings: Settings, paths: Sequence[Path], options: LoadOptions) -> LoadResult:
    request = last_load.request_of(paths, options)
    with ExitStack() as held:
        last = last_load.recall(settings, request)
        if last and held.enter_context(open_graph(settings)).content_version() == last.content:
            return last.again

        import etl.load
        from etl.files import read_all
        from etl.tables import staged

        # First, so that a faulty file is refused without waiting for Neo4j.
        tables = held.enter_context(staged(settings.scratch))
        read_all(paths, tables, options.kind, options.only, options.category, options.name)
        result, digests = _imported(settings, tables, options) or (None, None)
        graph = held.enter_context(open_graph(settings))
        with nullcontext() if options.dry_run else graph.writer():
            if result is None or graph.digests() != digests:  # it has changed since the import
                result = etl.load.load(graph, tables, options)
            last_load.remember(settings, graph, request, result)
        return result


def _imported(
    settings: Settings, tables: Tables, options: LoadOptions
) -> tuple[LoadResult, dict[int, str]] | None:
    """A large first load into the workspace's own server goes through the offline importer.

    Also returns the steps' digests.
    """
    from cypher.server.importer import import_files
    from etl.load import first_load, importing

    home = settings.neo4j_home
    if settings.neo4j_uri or options.dry_run or not is_new(home):
        return None
    if not importing.is_worthwhile(tables):
        return None
    with before_first_start(home) as is_still_new:
        if not is_still_new:
            return None
        result, files = first_load(tables, options)
        log.info("Importing into Neo4j")
        import_files(home, files.nodes, files.edges, settings.maven_mirror)
    return result, files.digests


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
