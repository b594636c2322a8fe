"""Derives a whole dated graph again, in bounded batches, and clears scores that are outdated."""

import logging
from collections import Counter
from functools import partial

from cypher.derive import addresses
from cypher.derive.numbered import SCORES_CLEARED
from cypher.graph import Graph, Run
from cypher.investigate import wallets
from cypher.investigate.coinjoins import coinjoin_kind
from cypher.investigate.ledger import Ledger
from cypher.support.threads import progress

log = logging.getLogger(__name__)

BATCH = 10_000


def derive(graph: Graph, everything: bool) -> int:
    if everything:
        graph.write("derive/request_rebuild", clear_scores=True)
    rebuilt = _rebuild(graph) if graph.read("derive/stale")[0]["rebuild"] else 0
    outdated = [row["step"] for row in graph.read("derive/outdated")]
    if outdated and graph.read("derive/scored", first=outdated[0]):
        log.warning(SCORES_CLEARED)
    for step in outdated:
        for ids in graph.stream("graph/ids", BATCH, step=step):
            graph.write("scores/clear", ids=ids)
        graph.write("derive/cleared", step=step)
    return rebuilt or len(outdated)


def _rebuild(graph: Graph) -> int:
    """The steps stay marked until the end, so an interrupted rebuild starts again."""
    metapaths = Counter[tuple[int, str | None]]()
    for batch in graph.stream("addresses/all", BATCH):
        metapaths += graph.atomically(partial(addresses.rebuild, addresses=batch))
    while graph.write("wallets/clear", most=BATCH)[0]["deleted"]:
        pass
    for kept in graph.stream("wallets/remembered", BATCH):
        graph.atomically(partial(wallets.join, spends=[*map(wallets.Spent._make, kept)]))
    graph.write("rules/queue_all")
    steps, rows = [row["step"] for row in graph.read("graph/steps")], []
    for step in progress(steps, "Deriving", steps):
        size = with_addresses = 0
        for ids in graph.stream("graph/ids", BATCH, step=step):
            size += len(ids)
            with_addresses += graph.atomically(partial(_rebuild_transactions, ids))
        paths = [metapaths[step, kind] for kind in "ABC"]
        rows.append([step, {"size": size, "with_addresses": with_addresses, "metapaths": paths}])
    graph.write("derive/rebuilt", rows=rows)
    return len(steps)


def _rebuild_transactions(ids: list[str], run: Run) -> int:
    run("flows/unlink", ids=ids)
    run("flows/link", ids=ids)
    _join_wallets(ids, run)
    return int(run("derive/rebuild_transactions", ids=ids)[0]["with_addresses"])


def _join_wallets(ids: list[str], run: Run) -> None:
    """Format 1 did not mark CoinJoins, so they are recognised here, by their edges' amounts."""
    times = dict(run("wallets/times", ids=ids)[0]["rows"])
    txs = Ledger(run).get(times).values()
    kinds = {tx.hash: coinjoin_kind(tx.inputs, tx.outputs) for tx in txs}
    run(
        "wallets/mark_coinjoins",
        rows=[[tx.hash, kinds[tx.hash]] for tx in txs if kinds[tx.hash] != tx.coinjoin],
    )
    senders = {tx.hash: sorted({coin.address for coin in tx.inputs if coin.address}) for tx in txs}
    together = [
        hash for hash, addresses in senders.items() if len(addresses) > 1 and not kinds[hash]
    ]
    wallets.join(run, [wallets.Spent(times[hash], senders[hash]) for hash in together])
