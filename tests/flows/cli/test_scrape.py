"""`txsift scrape`, from local servers into a real graph."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.builders import rows, snapshot, wipe
from tests.etl import replies
from tests.etl.explorer import Explorer
from tests.etl.replies import EXPORTS, awkward
from tests.etl.staging import write

MINED, OTHER, SPLIT, LATE = HASHES = [tx.hash for tx in awkward()]
EDGES = """
    MATCH (t:Tx)-[e:IN|OUT]-(a:Add) RETURN t.id, type(e), a.address, e.value
    UNION MATCH (t:Tx)-[e:FLOWS_TO]->(u) RETURN t.id, type(e), u.id AS `a.address`, e.value
"""
ELLIPTIC = {
    "elliptic_txs_features.csv": "1,1,0.5\n2,1,0.5\n3,1,0.5\n4,2,0.5\n5,2,0.5\n",
    "elliptic_txs_classes.csv": "txId,class\n1,unknown\n2,unknown\n3,1\n4,2\n5,2\n",
    "elliptic_txs_edgelist.csv": "txId1,txId2\n1,3\n",
    "TxAddr_edgelist.csv": "txId,output_address\n3,1Listed\n5,1Kept\n",
}
RESULT = "txId,transaction\n" + "".join(f"{n},{h}\n" for n, h in enumerate([*HASHES, "f" * 64], 1))
RESULT = RESULT.replace("\n5,", "\n99,")  # in no step


@pytest.fixture
def site():
    with Explorer(awkward()) as explorer:
        yield explorer


@pytest.fixture
def cases(tmp_path):
    text = f"hash,label\n{MINED},\n{OTHER},\n{SPLIT},illicit\n{LATE},licit\n"
    return write(tmp_path, {"cases.csv": text}) / "cases.csv"


@pytest.fixture
def elliptic(tmp_path, txsift):
    write(tmp_path, {"Result.csv": RESULT})
    assert txsift("load", write(tmp_path / "elliptic", ELLIPTIC)).exit_code == 0
    return tmp_path / "elliptic"


def test_every_source_gives_the_same_graph(txsift, graph, site, cases, tmp_path, monkeypatch):
    assert txsift("scrape", cases, "--esplora", site.url).exit_code == 0
    assert rows(graph, EDGES) == {
        (OTHER, "OUT", "1Miner", 7),
        (SPLIT, "OUT", "1Alice", 86_000_000),
        (LATE, "IN", "1Alice", 86_000_000),
        (LATE, "IN", "1Miner", 7),
        (LATE, "OUT", "bc1qbob", 85_999_999),
        (MINED, "FLOWS_TO", SPLIT, 5_000_000_000),
        (SPLIT, "FLOWS_TO", LATE, 86_001_000),
        (OTHER, "FLOWS_TO", LATE, 7),
    }
    assert rows(graph, "MATCH (t:Tx) RETURN t.id, t.step, t:Illicit, t:Licit") == {
        (MINED, 1409, False, False),
        (OTHER, 1409, False, False),
        (SPLIT, 1409, True, False),
        (LATE, 1410, False, True),
    }
    # Only a scrape records how much context it got, and a node does not give the height.
    expected = snapshot(graph, without := ("hops", "history", "height"))
    monkeypatch.setenv("TXSIFT_WORKSPACE", str(tmp_path / "no-cache"))
    commands = [("load", export(tmp_path, awkward())) for export in EXPORTS.values()]
    for command in [("scrape", "--node", site.url), *commands]:
        wipe(graph)
        assert txsift(*command, cases).exit_code == 0
        assert snapshot(graph, without) == expected
        heights = [None if "--node" in command else replies.height(tx) for tx in awkward()]
        assert rows(graph, "MATCH (t:Tx) RETURN t.height") == {(height,) for height in heights}
    assert len(site.batches) == 1


def test_reloading_elliptic_keeps_what_was_scraped(txsift, graph, site, elliptic, tmp_path):
    command = ("scrape", tmp_path / "Result.csv", "--esplora", site.url)
    assert "would delete 0 transactions, 1 edge" in txsift(*command).stderr  # the one to 1Listed
    assert txsift(*command, "--replace").exit_code == 0
    assert len(site.requests) == 4
    edges = rows(graph, EDGES)
    assert {edge for edge in edges if edge[0] in "35"} == {
        ("3", "OUT", "1Alice", 86_000_000),
        ("5", "OUT", "1Kept", None),
    }
    scraped = snapshot(graph)
    assert txsift("load", elliptic).exit_code == 0
    assert snapshot(graph) == scraped

    wipe(graph)
    export = EXPORTS["aws"](tmp_path, awkward())
    assert txsift("load", export, elliptic, tmp_path / "Result.csv").exit_code == 0
    assert snapshot(graph) == scraped


def test_labelled_ones_first_then_the_rest_from_the_graphs_hashes(
    txsift, graph, site, elliptic, tmp_path, monkeypatch
):
    monkeypatch.setenv("TXSIFT_ESPLORA_URL", site.url)
    assert "has no hashes" in txsift("scrape").stderr
    assert txsift("scrape", tmp_path / "Result.csv", "--labelled", "--replace").exit_code == 0
    assert sorted(site.requests) == sorted([f"/tx/{SPLIT}", f"/tx/{LATE}"])
    assert txsift("scrape", "--labelled").exit_code == 0
    assert json.loads(txsift("scrape", "--json").stdout)["fetched"] == 2
    assert json.loads(txsift("scrape", "--json").stdout)["wanted"] == 0
    assert rows(graph, "MATCH (t:Tx) WHERE t.time IS NULL RETURN t.id") == {("5",)}


def test_a_partial_result(txsift, graph, site, cases, tmp_path):
    site.esplora[LATE] = replies.encode(replies.esplora(awkward()[3], confirmed=False))
    partial = txsift("scrape", cases, "--esplora", site.url, "--json")
    listed = tmp_path / "workspace" / "scrape" / "failed-transactions.csv"
    assert (partial.exit_code, json.loads(partial.stdout)["failed"]) == (3, 1)
    assert f"partial: {listed}" in partial.stderr
    assert listed.read_text() == f"hash,cause\n{LATE},not confirmed yet\n"
    assert rows(graph, "MATCH (t:Tx) RETURN t.id") == {(MINED,), (OTHER,), (SPLIT,)}

    site.add(awkward())
    assert txsift("scrape", cases, "--esplora", site.url).exit_code == 0
    assert rows(graph, "MATCH (t:Licit) RETURN t.id") == {(LATE,)}
    assert (sum(path.startswith("/tx") for path in site.requests), listed.exists()) == (5, False)


def test_nothing_found_is_partial_too(txsift, graph, site, cases):
    site.esplora = {}
    assert txsift("scrape", cases, "--esplora", site.url).exit_code == 3
    assert snapshot(graph) == set()


def test_lifetime_totals(txsift, graph, site, cases, tmp_path):
    listed = write(tmp_path, {"one.txt": SPLIT}) / "one.txt"
    assert txsift("load", EXPORTS["bigquery"](tmp_path, awkward())).exit_code == 0
    assert txsift("scrape", listed, "--esplora", site.url, "--totals").exit_code == 0
    assert site.requests == ["/address/1Alice"]
    [(stored,)] = rows(graph, "MATCH (a:AddTotals) RETURN properties(a)")
    totals = dict(stored)
    assert (datetime.now(UTC).date() - totals.pop("fetched").to_native()).days in (0, 1)
    assert totals == {
        "address": "1Alice",
        "received": 900,
        "sent": 300,
        "balance": 600,
        "tx_count": 7,
        "unconfirmed_tx_count": 1,
        "unconfirmed_received": 40,
        "unconfirmed_sent": 30,
        "unspent_tx_count": 3,
    }
    site.addresses["1Miner"] = b"junk"
    assert txsift("scrape", "--esplora", site.url, "--totals").exit_code == 3
    assert rows(graph, "MATCH (a:AddTotals) RETURN a.address") == {("1Alice",), ("bc1qbob",)}
    assert "1Miner" in (tmp_path / "workspace" / "scrape" / "failed-addresses.csv").read_text()


def test_mistakes_are_refused_before_any_request(txsift, site, cases, elliptic):
    for arguments, cause in [
        ([cases], "no default"),
        ([cases, "--esplora", site.url, "--node", site.url], "choose"),
        ([cases, "--node", site.url, "--totals"], "no index of addresses"),
        ([elliptic, "--esplora", site.url], "lists no hashes or addresses"),
        ([cases, "--esplora", site.url], "None of these transactions is in the graph"),
    ]:
        refused = txsift("scrape", *arguments)
        assert (refused.exit_code, cause in refused.stderr, site.requests) == (2, True, []), cause


def test_a_table_of_deposits_gives_its_hashes_and_no_features(txsift, graph, site, tmp_path):
    lines = f"txid,vout,amount,customer_id\n{SPLIT},0,0.5,7\n{SPLIT},1,2,8\n{LATE},0,1,7\n"
    deposits = write(tmp_path, {"deposits.csv": lines}) / "deposits.csv"

    assert txsift("scrape", deposits, "--esplora", site.url, "--dry-run").exit_code == 0
    assert (site.requests, snapshot(graph)) == ([], set())
    done = txsift("scrape", deposits, "--esplora", site.url)

    assert "left out  'vout', 'amount', 'customer_id'" in done.stdout
    assert rows(graph, "MATCH (t:Tx) WHERE t.context IS NULL RETURN t.id, t.features") == {
        (SPLIT, None),
        (LATE, None),
    }
    assert (tmp_path / "workspace").stat().st_mode & 0o777 == 0o700


def test_a_killed_scrape_resumes(txsift, graph, site, tmp_path, monkeypatch):
    txs = [replies.tx(str(n), pays=[(f"1A{n}", n)]) for n in range(60)]
    site.add(txs)
    listed = write(tmp_path, {"list.txt": "\n".join(tx.hash for tx in txs)}) / "list.txt"
    monkeypatch.setenv("TXSIFT_NODE_URL", "never used, as the command names another")
    monkeypatch.setenv("TXSIFT_SCRAPE_PASSWORD", "sesame")
    command = ["scrape", str(listed), "--esplora", site.url, "--hops", "0"]
    main = [sys.executable, "-m", "flows"]
    with subprocess.Popen([*main, *command, "--rate", "20/s"]) as first:
        site.intercept = lambda _: first.kill() if site.requests[29:] else None
    site.first()
    asked = len(site.requests)
    assert json.loads(txsift(*command, "--json").stdout)["cached"] in range(20, asked + 1)
    assert rows(graph, "MATCH (t:Tx) RETURN count(t)") == {(60,)}
    assert site.headers[0]["Authorization"] == "Basic OnNlc2FtZQ=="
