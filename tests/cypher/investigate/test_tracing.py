"""Tracing by haircut, against a reference that walks every path with exact fractions."""

import gzip
import json
from collections import Counter, defaultdict
from fractions import Fraction
from random import Random

import pytest

from cypher.investigate.ledger import Ledger
from cypher.investigate.tracing import Start, Tracer
from tests.builders import rows
from tests.etl.replies import bitcoin_etl
from tests.payments import address, load_files, load_txs, pay, random_chain, tag_file


def every_path(records, start, back, hops, stops=()):
    """The satoshis that each transaction spends, from bitcoin-etl's records by hash."""
    links = defaultdict(list)
    for hash, record in records.items():
        for coin in record["inputs"]:
            pair = (hash, coin["spent_transaction_hash"])
            links[pair[not back]].append((pair[back], coin["value"]))
    found = Counter()

    def walk(hash, amount, hop):
        found[hash] += amount
        spent = sum(coin["value"] for coin in records[hash]["inputs"])
        for other, value in links[hash] if hop < hops and not (hop and hash in stops) else ():
            if other in records:
                walk(other, amount * Fraction(value, spent) if hop or back else value, hop + 1)

    walk(start, sum(coin["value"] for coin in records[start]["outputs"]), 0)
    return {hash: float(amount) for hash, amount in found.items()}


def check(graph, records, start, back, hops, stops=()):
    trace = Tracer(Ledger.of(graph), back, hops, dust=0).trace(Start(start))
    amounts = {hash: amount for hash, (_, amount) in trace.transactions.items()}
    assert amounts == pytest.approx(every_path(records, start, back, hops, stops), abs=1)
    assert sum(trace.ends.values()) == trace.satoshis
    assert trace.satoshis == sum(coin["value"] for coin in records[start]["outputs"])
    return len(amounts)


def by_reason(trace):
    found = Counter()
    for end, amount in trace.ends.items():
        found[end.reason] += amount
    return found


def test_random_chains_agree_with_the_reference(graph, tmp_path):
    random = Random(0)
    txs = [tx for _ in range(4) for tx in random_chain(random, 25)]
    load_txs(graph, tmp_path, random.sample(txs, 90))
    loaded = {hash for (hash,) in rows(graph, "MATCH (t:Tx) RETURN t.hash")}
    records = {tx.hash: bitcoin_etl(tx) for tx in txs if tx.hash in loaded}
    sizes = [
        check(graph, records, start, back, random.randint(1, 6))
        for start in random.sample(sorted(records), 20)
        for back in (False, True)
    ]
    assert max(sizes) > 8


@pytest.mark.long
def test_real_transactions_agree_with_the_reference(graph, shared):
    path = shared / "data/real-chain/mempool-2024.json.gz"
    records = {
        r["hash"]: r for r in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    }
    load_files(graph, path)
    stops = {hash for (hash,) in rows(graph, "MATCH (t:Tx) WHERE t.coinjoin > '' RETURN t.hash")}
    middle = rows(graph, "MATCH ()-[:FLOWS_TO]->(t)-[:FLOWS_TO]->() RETURN DISTINCT t.hash")
    starts = Random(0).sample(sorted(middle), 25)
    assert min(check(graph, records, s, b, 5, stops) for (s,) in starts for b in (False, True)) > 1


def test_money_stops_at_a_service_a_mixer_and_a_coinjoin(graph, tmp_path):
    others = pay("others", x=5_000, y=5_000)
    start = pay("start", shop=10_000, tumbler=20_000, joiner=5_000, idle=40_000, hop=25_000)
    shop, _, joiner, _, hop = start.outputs
    swept = pay("swept", [shop], 1, cold=9_000)
    join = pay("join", [joiner, *others.outputs], 1, p=4_000, q=4_000, r=4_000)
    moved = pay("moved", [hop], 1, far=24_000)
    load_txs(graph, tmp_path, [others, start, swept, join, moved, pay("on", moved.outputs, 2, z=1)])
    load_files(graph, tag_file(tmp_path / "tags.csv", shop="exchange", tumbler="mixer"))

    trace = Tracer(Ledger.of(graph), hops=1).trace(Start(start.hash))
    assert by_reason(trace) == {
        **{"service": 10_000, "mixer": 20_000, "coinjoin": 5_000},
        **{"not_loaded": 40_000, "fee": 1_000, "hops": 24_000},
    }
    assert trace.transactions.keys() == {start.hash, join.hash, moved.hash}
    assert by_reason(Tracer(Ledger.of(graph)).trace(Start(start.hash, output=1))) == {
        "mixer": 20_000
    }
    of_address = Tracer(Ledger.of(graph), hops=1).trace(Start(address("hop"), is_address=True))
    assert by_reason(of_address) == {"fee": 1_000, "hops": 24_000}


def test_a_wide_hop_is_cut_and_says_so(graph, tmp_path):
    hub = pay("hub", **{f"a{n}": 10_000 + n for n in range(10)})
    load_txs(graph, tmp_path, [hub, *(pay(f"c{c.index}", [c], 1, b=c.value) for c in hub.outputs)])
    trace = Tracer(Ledger.of(graph), width=7).trace(Start(hub.hash))
    assert by_reason(trace) == {"dust": 30_003, "not_loaded": 70_042}
    assert "The 3 with the smallest amounts were cut" in trace.notes[0]


def test_flows_carry_their_outputs_and_value(graph, tmp_path):
    first = pay("first", a=5, b=7, c=9)
    load_txs(graph, tmp_path, [pay("second", first.outputs[::2], 1, d=10)])
    load_txs(graph, tmp_path, [first])
    assert rows(graph, "MATCH ()-[e:FLOWS_TO]->() RETURN e.value, e.outputs") == {(14, (0, 2))}
