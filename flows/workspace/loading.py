"""Loading and scraping into the graph that the settings point at, for commands and flows alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flows.settings import Settings
from flows.workspace import open_graph

if TYPE_CHECKING:
    from etl.scrape.server import Server


def load(settings: Settings, paths: Sequence[Path], window_days: int | None) -> dict[str, Any]:
    import etl.load
    from etl.files import read_all
    from etl.tables import staged

    with staged(settings.scratch) as tables:
        read_all(paths, tables)  # a faulty file is refused without waiting for Neo4j
        with open_graph(settings) as graph:
            return etl.load.load(graph, tables, window_days)


def scrape(
    settings: Settings,
    server: Server,
    paths: Sequence[Path],
    window_days: int | None,
    labelled: bool,
    totals: bool,
) -> dict[str, Any]:
    import etl.scrape

    with open_graph(settings) as graph:
        return etl.scrape.scrape(
            graph,
            paths,
            server,
            settings.workspace / "scrape",
            labelled=labelled,
            totals=totals,
            window_days=window_days,
            scratch=settings.scratch,
        )
