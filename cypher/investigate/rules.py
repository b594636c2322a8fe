"""Keeps each loaded transaction's rule alert, and its exposure, in step with the graph.

A write leaves a TxsiftCheck node that says what it may have changed. Only a transaction that
touches an illicit tag, or whose parent is exposed, is traced, and only through exposed ancestors.
"""

from collections.abc import Iterable
from itertools import batched

from cypher import TRACE_HOPS
from cypher.citations import joined
from cypher.graph import Graph
from cypher.investigate.exposure import LABELLED_ILLICIT, assess
from cypher.investigate.ledger import Ledger
from cypher.investigate.tracing import Start

BATCH, CHECKS_AT_ONCE = 5_000, 100
SMALLEST_SHARE = 0.001  # that is passed on to a transaction's children


def apply(graph: Graph) -> None:
    """The caller is the writer. A check is deleted only when it is done."""
    while checks := graph.read("rules/queued", most=CHECKS_AT_ONCE):
        if any(check["everything"] for check in checks):
            for hashes in graph.stream("rules/touched", BATCH):
                _update(graph, hashes)
        for key in ("addresses", "ids"):
            queued = sorted({one for check in checks for one in check[key] or ()})
            for some in batched(queued, BATCH, strict=False):
                asked = {"addresses": [], "ids": [], key: some, "hops": TRACE_HOPS}
                for hashes in graph.stream("rules/candidates", BATCH, **asked):
                    _update(graph, hashes)
        graph.write("rules/done", nodes=[check["node"] for check in checks])


def _update(graph: Graph, hashes: Iterable[str]) -> None:
    """Transactions whose exposure changes queue their children."""
    ledger = Ledger(graph.read)
    txs = ledger.get(list(hashes))
    ledger.exposed_only = True
    if not txs:
        return
    level = list(txs.values())
    ledger.look_up(coin.address for tx in level for coin in tx.outputs)
    for _ in range(TRACE_HOPS + 1):  # read for all at once what each trace will ask for
        ledger.look_up(coin.address for tx in level for coin in tx.inputs)
        level = [*ledger.get({c.parent for tx in level for c in tx.inputs if c.parent}).values()]
    rows = []
    for hash in txs:
        found = assess(ledger, Start(hash))
        hops = min((one.hops for one in found.exposure if one.illicit), default=None)
        share = round(found.illicit_share, 6)
        exposure = [share, hops] if share >= SMALLEST_SHARE else [None, None]
        alerts = [words for words in found.alerts if words != LABELLED_ILLICIT]
        paid = (ledger.owner(coin.address) for coin in txs[hash].outputs)
        categories = {one.category for one in found.exposure if one.illicit}
        categories |= {owner.category for owner in paid if owner and owner.is_illicit}
        rule = [joined(alerts), sorted(categories)] if alerts else [None, None]
        rows.append([hash, *exposure, *rule])
    graph.write("rules/write", rows=rows)
