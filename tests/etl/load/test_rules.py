"""A load adds and corrects, deletes only with --replace, and accounts for every row."""

import json

import pytest

from tests.builders import rows, snapshot
from tests.etl.staging import write

A, B = "a1" * 32, "b2" * 32
FEATURES, CLASSES, INPUTS = "txs_features.csv", "txs_classes.csv", "AddrTx_edgelist.csv"
FILES = {
    FEATURES: "txId,Time step,size,fee\n1,30,200,5\n2,30,250,6\n3,30,300,7\n4,31,350,8\n",
    CLASSES: "txId,class\n1,1\n2,2\n3,unknown\n4,2\n",
    "txs_edgelist.csv": "txId1,txId2\n1,2\n2,3\n",
    INPUTS: "input_address,txId\n1x,1\n1y,2\n1z,3\n",
    "Result.csv": f"txId,transaction\n1,{A}\n2,{B}\n",
}
STATUSES = ("new", "changed", "unchanged", "unplaced", "skipped")


@pytest.fixture
def load(txsift, tmp_path):
    """Loads one more file into the graph of FILES."""
    assert txsift("load", write(tmp_path / "data", FILES)).exit_code == 0
    return lambda name, text, *options: txsift(
        "load", write(tmp_path, {name: text}) / name, *options
    )


def counts(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    [file] = json.loads(outcome.stdout)["files"]
    return {status: file[status] for status in STATUSES if file[status]}


def size(graph):
    return rows(
        graph,
        "RETURN COUNT { (:Tx) }, COUNT { ()-[:IN|FLOWS_TO]->() }, COUNT { (:Illicit|Licit) }",
    ).pop()


@pytest.mark.parametrize(
    ("name", "text", "message", "after"),
    [
        (
            FEATURES,
            "txId,Time step,size,fee\n1,30,200,5\n",
            "2 transactions, 4 edges, 1 label and 0 columns",
            (2, 1, 2),
        ),
        (INPUTS, "input_address,txId\n1x,1\n", "0 transactions, 2 edges,", (4, 3, 3)),
        ("edges.csv", "txId1,txId2\n1,2\n", "0 transactions, 1 edge,", (4, 4, 3)),
        (CLASSES, "txId,class\n1,unknown\n", "0 edges, 1 label and", (4, 5, 2)),
        (
            FEATURES,
            "txId,Time step,size\n1,30,200\n2,30,250\n3,30,300\n4,31,350\n",
            "0 labels and 1 column,",
            (4, 5, 3),
        ),
        (FEATURES, FILES[FEATURES].replace(",6", ","), "and 1 feature value,", (4, 5, 3)),
    ],
    ids=["transactions", "address edges", "payments", "labels", "columns", "values"],
)
def test_what_a_file_omits_is_deleted_only_with_replace(load, graph, name, text, message, after):
    before = snapshot(graph)
    for options in ([], ["--dry-run"]):
        refused = load(name, text, *options)
        assert refused.exit_code == 2
        assert message in refused.stderr and "--replace" in refused.stderr
    assert "Deleted: " in load(name, text, "--replace", "--dry-run").stdout
    assert load(name, text, "--keep").exit_code == 0
    assert snapshot(graph) == before

    assert "Deleted: " in load(name, text, "--replace").stdout
    assert size(graph) == after and snapshot(graph) != before


@pytest.mark.parametrize(
    ("name", "text", "status", "after"),
    [
        ("mine.csv", "txId,step,label\n2,30,illicit\n", "changed", (4, 5, 3)),
        ("mine.csv", "txId,label,input address\n3,illicit,1x\n", "new", (4, 5, 4)),
        ("mine.csv", f"ID,hash,label\n1,{B},illicit\n", "changed", (4, 5, 3)),
        (FEATURES, "txId,Time step,size,fee\n5,30,1,2\n", "new", (5, 5, 3)),
        (FEATURES, "txId,Time step,size,fee\n3,31,300,7\n", "changed", (4, 5, 3)),
        (INPUTS, "input_address,txId\n1w,1\n", "new", (4, 6, 3)),
        ("my_features.csv", "txId,step,risk\n1,30,0.5\n", "new", (4, 5, 3)),
    ],
    ids=["step", "address", "own ids", "transaction", "move", "edge", "column"],
)
def test_a_file_of_one_row_changes_one_thing(load, graph, name, text, status, after):
    before = snapshot(graph)
    rehearsed = load(name, text, "--dry-run").stdout
    assert snapshot(graph) == before

    done = load(name, text).stdout
    assert rehearsed == done + "This was a dry run: nothing was written.\n"
    assert f"1 {status}," in done
    assert size(graph) == after and snapshot(graph) != before
    assert rows(graph, "MATCH (t:Tx {id: '1'}) RETURN t.hash, t.features[..2]") == {(A, (200, 5))}
    assert counts(load(name, text, "--json")) == {"unchanged": 1}


def test_a_load_says_what_it_took_a_file_for_and_what_became_of_its_rows(load, tmp_path):
    text = "Cases\ntxId,label,amount,Notes\n1,licit,5,\n3,scam,6,x\n4,,7,\n3,scam,6,x\n9,licit,8,\n"

    assert load("mine.csv", text).stdout.splitlines() == [
        f"{tmp_path / 'mine.csv'}: labels",
        "  used      'txId' as id, 'label' as label, 'Notes' as note",
        "  left out  'amount'",
        "  rows      1 new, 1 changed, 2 unchanged, 1 unplaced",
        "  note      Took 1 row at the top for a title.",
        "  note      A transaction that is not loaded is named in 1 row, first in row 7.",
        "In all: 0 new transactions; 1 step changed and 1 unchanged.",
    ]
    addresses = FILES[INPUTS] + ",1\n1w,4\n"
    assert counts(load(INPUTS, addresses, "--json")) == {"new": 1, "unchanged": 3, "skipped": 1}


def test_a_dry_run_leaves_a_new_database_untouched(txsift, graph, tmp_path):
    rehearsed = txsift("load", write(tmp_path / "data", FILES), "--dry-run", "--json")

    assert json.loads(rehearsed.stdout)["new_transactions"] == 4
    assert rows(graph, "MATCH (n) RETURN count(n)") == {(0,)}


@pytest.mark.parametrize(
    "edit",
    [
        "MATCH (t:Tx {id: '2'}) DETACH DELETE t",
        "MATCH (t:Tx {id: '1'}) REMOVE t:Illicit SET t.features = [9.0]",
        "MATCH (t:Tx {id: '3'}) SET t:Illicit",
        "MATCH ()-[edge:FLOWS_TO]->() DELETE edge",
        "MATCH ()-[edge:IN]->() DELETE edge",
    ],
)
def test_replace_repairs_edits_made_by_hand(load, txsift, graph, tmp_path, edit):
    before = snapshot(graph)
    rows(graph, edit)

    assert txsift("load", tmp_path / "data", "--replace").exit_code == 0
    assert snapshot(graph) == before
    assert rows(graph, "MATCH (n:Add|LabelRecord) RETURN count(n)") == {(6,)}


def test_a_blank_cell_of_own_features_erases_only_with_replace(load, graph):
    risks = "MATCH (t:Tx {step: 30}) WHERE t.id < '3' RETURN t.features[2]"
    load("my_features.csv", "txId,risk\n1,0.5\n2,0.25\n")
    load("my_features.csv", "txId,risk\n1,\n2,0.75\n")
    assert rows(graph, risks) == {(0.5,), (0.75,)}

    load("my_features.csv", "txId,risk\n1,\n", "--replace")
    assert rows(graph, risks) == {("NaN",), (0.75,)}


def test_a_column_is_removed_by_name(load, txsift, graph):
    load("my_features.csv", "txId,risk,age\n1,0.5,3\n")

    assert txsift("remove", "--column", "risk", "--column", "size").exit_code == 0
    assert [step.features for step in graph.steps()] == [("fee", "age"), ("fee",)]
    assert rows(graph, "MATCH (t:Tx {id: '1'}) RETURN t.features") == {((5, 3),)}
    assert "it has fee, age." in txsift("remove", "--column", "risk").stderr
