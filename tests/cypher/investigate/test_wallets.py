"""Wallets and CoinJoins, against GraphSense's clustering and the Dumplings scanner."""

import csv
import gzip
import json
from collections import Counter, defaultdict
from random import Random

from gs_clustering import Clustering

from cypher.derive import derive
from cypher.investigate.coinjoins import coinjoin_kind
from cypher.investigate.coins import Input, Output
from cypher.investigate.owners import Owner, owners
from etl.load import removing
from tests.builders import rows
from tests.payments import address, load_files, load_txs, pay, random_chain, tag_file


def wallets(graph):
    found = rows(graph, "MATCH (m)-[:IN_WALLET]->(w) RETURN w.id, w.size, collect(m.address)")
    assert all((id, size) == (min(members), len(members)) for id, size, members in found)
    return {frozenset(members) for _, _, members in found}


def by_graphsense(spends):
    addresses = sorted({one for spent in spends for one in spent})
    number = {one: at for at, one in enumerate(addresses)}
    clustering = Clustering(len(addresses))
    clustering.process_transactions([[number[one] for one in spent] for spent in spends if spent])
    groups, mapping = defaultdict(set), clustering.get_mapping()
    for at, cluster in zip(*(column.to_pylist() for column in mapping.columns), strict=True):
        groups[cluster].update(addresses[at : at + 1])
    return {frozenset(group) for group in groups.values() if len(group) > 1}


def test_wallets_follow_loads_removals_and_a_rebuild(graph, tmp_path):
    random = Random(1)
    txs = random_chain(random, 80, [f"name{n}" for n in range(110)])
    for part in range(3):
        load_txs(graph, tmp_path, txs[part::3])
    before = by_graphsense([[coin.address for coin in tx.inputs] for tx in txs])
    assert wallets(graph) == before

    with graph.writer():
        removing.remove(graph, removing.select(graph, [tx.hash for tx in txs[60:]], []))
    after = by_graphsense([[coin.address for coin in tx.inputs] for tx in txs[:60]])
    assert wallets(graph) == after != before
    derive(graph, everything=True)
    assert wallets(graph) == after


def test_real_wallets_are_graphsenses(graph, shared):
    load_files(graph, shared / "data/real-chain/blocks")
    spends = rows(
        graph, "MATCH (a)-[:IN]->(t) WHERE t.coinjoin IS NULL RETURN t.id, collect(a.address)"
    )
    assert wallets(graph) == by_graphsense([spent for _, spent in spends])
    assert len(wallets(graph)) > 100


def test_coinjoins_agree_with_dumplings(shared):
    folder = shared / "data/real-chain"
    with (folder / "coinjoins-kinds.csv").open() as file:
        kinds = {row["hash"]: row["kind"] for row in csv.DictReader(file)}
    total, marked = Counter(), Counter()
    for name in ("coinjoins.json.gz", "mempool-2024.json.gz"):
        for tx in map(json.loads, gzip.decompress((folder / name).read_bytes()).splitlines()):
            inputs, outputs = (
                [coin(next(iter(one["addresses"]), None), one["value"]) for one in tx[side]]
                for coin, side in ((Input, "inputs"), (Output, "outputs"))
            )
            kind, found = kinds.get(tx["hash"], "ordinary"), coinjoin_kind(inputs, outputs)
            # The scanner also calls a mix from before its range a Tx0. That has no OP_RETURN.
            if kind != "whirlpool-tx0" or not all(coin.address for coin in outputs):
                total[kind] += 1
                marked[kind] += found is not None
    for kind in ("whirlpool", "wasabi1", "wasabi2"):
        assert marked[kind] >= 0.98 * total[kind] > 0
    for kind in ("whirlpool-tx0", "ordinary"):
        assert marked[kind] < 0.01 * total[kind]


def test_a_tag_reaches_its_wallet_but_not_through_a_service_or_a_coinjoin(graph, tmp_path):
    coins = pay("coins", **dict.fromkeys("abcdefgh", 10_000)).outputs
    txs = [pay("gang", coins[:2], z=1), pay("exchange", coins[2:5], z=1)]
    join = pay("join", coins[5:], x=9_000, y=9_000, z=9_000)
    load_files(graph, tag_file(tmp_path / "early.csv", a="scam", c="exchange"))
    load_txs(graph, tmp_path, [*txs, join])
    load_files(graph, tag_file(tmp_path / "late.csv", d="sanctions", f="theft"))
    found = owners(graph.read, [*map(address, "abcdefgh")])
    assert {name: found.get(address(name)) for name in "bdeg"} == {
        "b": Owner("a", "scam", inferred=True),
        "d": Owner("d", "sanctions"),
        "e": Owner("c", "exchange", inferred=True),
        "g": None,
    }
