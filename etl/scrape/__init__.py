"""Transactions' addresses and amounts, from an explorer or a node into the graph."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import cast

from cypher.context import Depth
from cypher.derive import create_indexes
from cypher.errors import InputError
from cypher.graph import Graph
from etl.files import read_all
from etl.load import check, load
from etl.load_result import LoadResult
from etl.options import ContextOptions, LoadOptions
from etl.scrape import context as contexts
from etl.scrape import histories
from etl.scrape.scraper import RequestCounts, Scraper
from etl.scrape.server import ScrapeError, Server
from etl.scrape.wanted import list_pending, wanted
from etl.tables import Tables, staged

__all__ = ["ScrapeError", "Server", "scrape"]

log = logging.getLogger(__name__)

_BATCH = 10_000


class ScrapeResult(LoadResult, RequestCounts):
    wanted: int
    address_totals: int
    context: int  # transactions that were added as the context of others


def scrape(
    graph: Graph,
    paths: Sequence[Path],
    server: Server,
    folder: Path,
    options: LoadOptions,
    *,
    labelled: bool = False,
    totals: bool = False,
    context: ContextOptions | None = None,
    scratch: Path | None = None,
) -> ScrapeResult:
    """Scrape and load the hashes and addresses that `paths` list, or else the graph's hashes.

    `folder` keeps the replies, and the lists of what failed. The result's `failed` is above zero
    if the result is partial; calling again asks only for what is lacking.
    """
    if totals and server.kind == "core":
        raise ScrapeError("Bitcoin Core has no index of addresses; ask an Esplora for the totals")
    with closing(Scraper(server, folder)) as scraper, staged(scratch) as tables:
        addresses, files = histories.typed(paths)
        if paths:
            read_all(files, tables, options.kind, options.only, as_tags=False)
            addresses = list(dict.fromkeys(addresses + histories.take_listed(tables)))
            if not (addresses or "hashes" in tables.given):
                raise InputError(paths[0], None, "lists no hashes or addresses to scrape")
        else:
            list_pending(graph, tables)
            if not (tables.given or totals or graph.read("scrape/any_hash")):
                raise ScrapeError("The graph has no hashes; name a list, such as Result.csv")
        if addresses and graph.steps() and not graph.window_days:
            raise ScrapeError("This graph has numbered steps; use another TXSIFT_WORKSPACE")
        loaded = check(graph, tables, options)  # a faulty file is refused before the first request
        hashes = wanted(graph, tables, labelled)
        context = context or ContextOptions()
        is_dated = graph.window_days or not (graph.steps() or "steps" in tables.given)
        depth = contexts.reachable(scraper, context.hops if is_dated else 0)
        listed = set(tables.column("SELECT hash FROM hashes")) if paths else None
        scraper.budget = context.budget
        contexts.announce(scraper, len(hashes) + len(_lacking(graph, depth, listed)), depth)
        counts = {"wanted": len(hashes), "address_totals": 0, "context": 0}
        if options.dry_run:
            return cast(ScrapeResult, {**loaded, **scraper.counts(), **counts})
        got = scraper.transactions(hashes, tables)
        if addresses:
            more = histories.stage(scraper, tables, addresses) - set(hashes)
            got, listed = got + len(more), more.union(listed or ())
            counts["wanted"] += len(more)
        if got or (paths and _has_steps(graph, tables)):
            loaded = load(graph, tables, options)
        lacking = _lacking(graph, depth, listed)
        counts["context"] = contexts.fetch(graph, scraper, lacking, depth, scratch)
        if totals:
            rows = graph.read("scrape/addresses", hashes=listed and list(listed), labelled=labelled)
            found = scraper.totals([row["address"] for row in rows])
            counts["address_totals"] = _store_totals(graph, found)
        loaded["dry_run"] = False
        return cast(ScrapeResult, {**loaded, **scraper.counts(), **counts})


def complete_context(
    graph: Graph, server: Server, folder: Path, needed: Depth, scratch: Path, **which: object
) -> None:
    """Fetch what the transactions that `which` selects lack of `needed`, if the server has it."""
    with closing(Scraper(server, folder)) as scraper:
        depth = contexts.reachable(scraper, max(needed.hops, needed.history))
        if depth.history >= needed.history and (hashes := contexts.lacking(graph, needed, **which)):
            scraper.budget = ContextOptions().budget
            contexts.announce(scraper, len(hashes), depth)
            contexts.fetch(graph, scraper, hashes, depth, scratch)
            if scraper.stopped:
                log.warning("%s", scraper.stopped)


def _lacking(graph: Graph, depth: Depth, listed: set[str] | None) -> list[str]:
    if not (depth.hops and graph.window_days):
        return []
    create_indexes(graph)
    return [hash for hash in contexts.lacking(graph, depth) if listed is None or hash in listed]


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
