"""Transactions' addresses and amounts, from an explorer or a node into the graph."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from cypher.errors import InputError
from cypher.graph import Graph
from etl.files import read_all
from etl.load import check, load
from etl.load.summary import LoadResult
from etl.options import LoadOptions
from etl.scrape.scraper import RequestCounts, Scraper
from etl.scrape.server import ScrapeError, Server
from etl.scrape.wanted import list_pending, wanted
from etl.tables import Tables, staged

__all__ = ["ScrapeError", "Server", "scrape"]

_BATCH = 10_000


class ScrapeResult(LoadResult, RequestCounts):
    wanted: int
    address_totals: int


def scrape(
    graph: Graph,
    paths: Sequence[Path],
    server: Server,
    folder: Path,
    options: LoadOptions,
    *,
    labelled: bool = False,
    totals: bool = False,
    scratch: Path | None = None,
) -> ScrapeResult:
    """Scrape the hashes that `paths` list, or else those in the graph, and load the result.

    `folder` keeps the replies, and the lists of what failed. The result's `failed` is above zero
    if the result is partial; calling again asks only for what is lacking.
    """
    if totals and server.kind == "core":
        raise ScrapeError("Bitcoin Core has no index of addresses; ask an Esplora for the totals")
    with closing(Scraper(server, folder)) as scraper, staged(scratch) as tables:
        if paths:
            read_all(paths, tables, options.kind, options.only)
            if "hashes" not in tables.given:
                raise InputError(paths[0], None, "lists no transaction hashes to scrape")
        else:
            list_pending(graph, tables)
            if not (tables.given or totals or graph.read("scrape/any_hash")):
                raise ScrapeError("The graph has no hashes; name a list, such as Result.csv")
        loaded = check(graph, tables, options)  # a faulty file is refused before the first request
        hashes = wanted(graph, tables, labelled)
        if options.dry_run:
            return {**loaded, **scraper.counts(), "wanted": len(hashes), "address_totals": 0}
        got = scraper.transactions(hashes, tables)
        if got or (paths and _has_steps(graph, tables)):
            loaded = load(graph, tables, options)
        stored = 0
        if totals:
            listed = tables.column("SELECT hash FROM hashes") if paths else None
            rows = graph.read("scrape/addresses", hashes=listed, labelled=labelled)
            stored = _store_totals(graph, scraper.totals([row["address"] for row in rows]))
        loaded["dry_run"] = False
        return {**loaded, **scraper.counts(), "wanted": len(hashes), "address_totals": stored}


def _has_steps(graph: Graph, tables: Tables) -> bool:
    """Whether the files' own rows, such as labels, can be loaded though nothing was scraped."""
    return bool(graph.steps() or len(tables.sql.table("steps")) or len(tables.sql.table("chain")))


def _store_totals(graph: Graph, rows: Iterator[dict[str, object]]) -> int:
    stored = 0
    while batch := list(islice(rows, _BATCH)):
        with graph.writer():
            graph.write("scrape/totals", rows=batch)
        stored += len(batch)
    return stored
