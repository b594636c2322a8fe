"""Which transactions a scrape needs."""

import logging

import pyarrow as pa

from cypher.errors import TxsiftError
from cypher.graph import Graph
from etl.tables import Tables

log = logging.getLogger(__name__)

_BATCH = 20_000


def list_pending(graph: Graph, tables: Tables) -> None:
    """Stage the hashes that the graph has from an earlier load, as if a file had listed them."""
    if rows := graph.read("scrape/pending"):
        listed = pa.Table.from_pylist(rows).append_column("line", [range(1, len(rows) + 1)])
        tables.report("the graph's hashes").kind = "hashes"
        tables.add("hashes", "the graph's hashes", listed)


def wanted(graph: Graph, tables: Tables, labelled: bool) -> list[str]:
    """The listed hashes that can take a place in the graph and that it does not yet have whole."""
    listed = tables.sql.execute("SELECT id, hash FROM hashes ORDER BY rowid").fetchall()
    placed = set(tables.column("SELECT id FROM steps"))
    done = set(tables.column("SELECT hash FROM chain"))
    labels = "(FROM classes UNION ALL BY NAME FROM corrections)"
    with_label = set(tables.column(f"SELECT id FROM {labels} WHERE label IS NOT NULL"))
    numbered = bool(placed or (graph.steps() and graph.window_days is None))
    if not (numbered or graph.steps()) and any(id.isdecimal() for id, hash in listed if id != hash):
        log.info("Steps will follow block time. For Elliptic's own steps, load its files first.")
    for at in range(0, len(listed), _BATCH):
        ids, hashes = zip(*listed[at : at + _BATCH], strict=True)
        for tx in graph.read("scrape/known", ids=ids, hashes=hashes):
            names = {tx["id"], tx["hash"]} - {None}
            placed |= names
            if tx["scraped"]:
                done.add(tx["hash"])
            if tx["labelled"]:
                with_label |= names
    if numbered:
        kept = [pair for pair in listed if not placed.isdisjoint(pair)]
        if listed and not kept:
            raise TxsiftError(
                "None of these transactions is in the graph, whose steps are Elliptic's; "
                "scrape your own into another TXSIFT_WORKSPACE"
            )
        if len(kept) < len(listed):
            log.info("%d listed transactions are in none of the steps", len(listed) - len(kept))
        listed = kept
    if labelled:
        listed = [pair for pair in listed if not with_label.isdisjoint(pair)]
        if not listed:
            log.info("No transaction that is still to be scraped has a label")
    return list(dict.fromkeys(hash for _, hash in listed if hash not in done))
