"""Dated transactions, whose graph is kept up batch by batch."""

from collections import defaultdict

import pytest
from hypothesis import given, settings

from cypher.counts import stats
from cypher.derive import derive
from etl.load import dated_writing, removing
from tests import chains
from tests.builders import DAY, build, chain_row, hash_of, rows, snapshot, wipe

ADDS = """MATCH (a:Add) RETURN a.address, a.step, labels(a), a.earlier_steps, a.earlier_in,
    a.earlier_out, a.earlier_sent, a.earlier_received, a.age, a.idle, a.degree,
    [(a)-[:NEXT]->(next) | next.step]"""


@pytest.fixture(autouse=True)
def few_edges_are_busy(monkeypatch):
    monkeypatch.setattr("cypher.derive.addresses.BUSY", 2)


def state(graph):
    awaited = rows(graph, "MATCH (w:TxsiftAwaited) RETURN w.parent, w.child, count(*)")
    return snapshot(graph), stats(graph), graph.steps(), awaited


@settings(max_examples=2)
@given(random=chains.RANDOMS)
def test_any_order_of_arrival_gives_the_graph_of_one_load_and_of_a_full_derive(graph, random):
    txs = [tx for block in chains.blocks(random, 6) for tx in block]
    wipe(graph)
    build(graph, chain=txs)
    expected = state(graph)
    derive(graph, everything=True)
    assert state(graph) == expected

    wipe(graph)
    loads = defaultdict(list)
    for tx in txs:
        loads[random.randrange(3)].append(tx)
    # One comes first with another time and further edges, and one does not belong at all.
    wrong = txs[0] | {"time": txs[0]["time"] + random.choice([0, 20]) * DAY}
    wrong["inputs"] = [{"address": "z", "value": 1}]
    stray = chain_row(0, txs[-1]["time"] / DAY, {"a": 5}, {"b": 3}, [1])
    build(graph, chain=[stray, wrong])
    for _, some in sorted(loads.items()):
        build(graph, chain=[tx for tx in some if tx != txs[0]])
    removing.remove(graph, removing.select(graph, [hash_of(0), hash_of(1)], []))
    build(graph, chain=txs[:1])
    assert state(graph) == expected


@settings(max_examples=2)
@given(random=chains.RANDOMS)
def test_batches_derive_what_whole_numbered_steps_do(graph, random, monkeypatch):
    monkeypatch.setattr("etl.load.placing.BATCH_WEIGHT", 3)
    txs = [tx for block in chains.blocks(random, 6) for tx in block]
    wipe(graph)
    build(graph, chain=txs)
    found = rows(graph, ADDS), stats(graph)

    wipe(graph)
    steps = {tx["hash"]: tx["time"] // (14 * DAY) for tx in txs}
    flows = [(parent, tx["hash"]) for tx in txs for parent in tx["spends"]]
    build(graph, steps=steps, flows=flows, chain=txs)
    assert found == (rows(graph, ADDS), stats(graph))


def test_a_corrected_time_moves_a_transaction_and_the_totals_after_it(graph):
    txs = [chain_row(n, day, {"a": n}, {"b": n}, [n - 1]) for n, day in ((1, 1), (2, 15), (3, 30))]
    build(graph, chain=txs)
    expected = state(graph)
    wipe(graph)
    build(graph, chain=[txs[0] | {"time": 45 * DAY}, txs[1] | {"time": 16 * DAY}, txs[2]])
    build(graph, chain=txs)
    assert state(graph) == expected


def test_a_crash_leaves_whole_blocks_and_the_next_load_completes_them(graph, monkeypatch):
    txs = [chain_row(n, 1 + n // 3, {"a": n}, {f"b{n}": 1}, [n - 1]) for n in range(3, 12)]
    build(graph, chain=txs)
    expected = state(graph)
    wipe(graph)
    monkeypatch.setattr("etl.load.placing.BATCH_WEIGHT", 4)
    write, written = dated_writing.BatchWrite.__call__, []

    def die_in_the_third(self, run):
        write(self, run)
        written.append(self)
        if len(written) == 3:
            raise RuntimeError("power cut")

    monkeypatch.setattr(dated_writing.BatchWrite, "__call__", die_in_the_third)
    with pytest.raises(RuntimeError):
        build(graph, chain=txs)
    assert rows(graph, "MATCH (t:Tx) RETURN t.id") == {(hash_of(n),) for n in range(3, 9)}
    assert stats(graph)["metapaths"] == {"A": 6, "B": 36, "C": 0}
    assert build(graph, chain=txs)["new_transactions"] == 3
    assert state(graph) == expected


def test_replace_repairs_edits_by_hand(graph):
    txs = [chain_row(n, 10 * n, {"a": n}, {"b": n}, [n - 1]) for n in (1, 2, 3)]
    build(graph, chain=txs)
    expected = snapshot(graph), stats(graph)
    rows(graph, "MATCH (:Tx {id: $id})-[edge:FLOWS_TO|OUT]-() DELETE edge", id=hash_of(2))
    build(graph, chain=txs, options={"replace": True})
    assert (snapshot(graph), stats(graph)) == expected
