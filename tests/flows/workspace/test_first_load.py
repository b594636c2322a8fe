"""The offline importer makes the graph that queries make."""

import json

import pytest

from cypher.server.sharing import is_new
from etl.load import importing
from etl.simulate import simulate
from etl.simulate.formats import write_export
from flows.settings import Settings
from flows.workspace import open_graph
from tests.builders import rows, snapshot

ODD = 'a;b,"c" é'
OTHERS = (
    "MATCH (r)-[:LABELS]->(t) RETURN t.id, labels(r), r {.*, recorded: r.recorded > 0}",
    "MATCH (s:TxsiftStep) RETURN properties(s)",
    "MATCH (g:TxsiftGraph)-[e]->(lock) RETURN properties(g), type(e), labels(lock)",
    "MATCH (n) RETURN COUNT { (n)--() } > 0, count(*)",
)
INDEXES = "SHOW INDEXES YIELD name, state RETURN name, state"


@pytest.fixture
def files(tmp_path):
    """Steps with every kind of table, blank features, odd text and a parent that is not loaded."""
    folder = tmp_path / "data"
    txs = simulate(folder, steps=4, per_step=60)
    one, two = txs[70], txs[200]
    write_export(folder, txs[60:90])
    for name, text in {
        "cases.csv": f'txId,label,note,date\n{one.id},illicit,"x;y",2024-02-01\n{two.id},licit,,\n',
        "hashes.csv": "txId,hash\n" + "".join(f"{tx.id},{tx.hash}\n" for tx in txs[60:90]),
        "own_features.csv": f"txId,mine,other\n{one.id},1.5,\n{two.id},,-2e30\n",
    }.items():
        (folder / name).write_text(text)
    quoted = '"' + ODD.replace('"', '""') + '"'
    for name, line in {
        "elliptic_txs_features.csv": f"{quoted},5{',' * 12}\n7,6{',0' * 12}",
        "elliptic_txs_edgelist.csv": f"{quoted},7\n404,7\n7,{two.id}",
        "AddrTx_edgelist.csv": f"{quoted},{quoted}\n{quoted},{two.id}",
    }.items():
        with (folder / name).open("a", encoding="utf-8") as file:
            print(line, file=file)
    return folder


def content(graph):
    return snapshot(graph), *(rows(graph, text) for text in OTHERS)


def test_the_importer_gives_the_same_graph_and_report(files, txsift, graph, monkeypatch):
    by_queries = txsift("load", files, "--json")
    assert by_queries.exit_code == 0, by_queries.stderr
    monkeypatch.delenv("TXSIFT_NEO4J_URI")
    monkeypatch.setenv("TXSIFT_WORKSPACE", str(files.with_name("a, b [1] é")))
    monkeypatch.setenv("TXSIFT_LINGER_SECONDS", "60")
    monkeypatch.setattr(importing, "FEWEST_ROWS", 0)
    assert txsift("load", files / "cases.csv", "--as", "steps").exit_code == 2
    assert is_new(Settings().neo4j_home)
    try:
        imported = txsift("load", files, "--json")

        assert imported.exit_code == 0 and "Importing into" in imported.stderr, imported.stderr
        assert json.loads(imported.stdout) == json.loads(by_queries.stdout)
        with open_graph() as new:
            assert content(new) == content(graph)
            assert rows(new, "MATCH (t:Tx {id: $id})--(a:Add) RETURN a.address", id=ODD) == {(ODD,)}
            names = {"txsift_tx_id", "txsift_tx_step", "txsift_add_address", "txsift_add_idle"}
            assert {(name, "ONLINE") for name in names} <= rows(new, INDEXES)
        assert json.loads(txsift("load", files, "--replace", "--json").stdout)["changed_steps"] == 0
    finally:
        txsift("db", "stop")
