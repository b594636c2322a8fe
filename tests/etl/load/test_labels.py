"""Labels are dated records: the newest decision holds, and an unchanged row is no decision."""

import json

import pytest

from tests.builders import build, chain_row, hash_of, rows
from tests.etl.staging import write

CASES = dict.fromkeys(range(1, 7), "illicit")
CLEARED = dict.fromkeys(range(1, 5), "licit")


@pytest.fixture
def load(txsift, graph, tmp_path):
    """Loads a file of {number: the cells after its hash} onto eight transactions."""
    build(graph, chain=[chain_row(number, 19_000 + number) for number in range(1, 9)])

    def run(name, cells, *options, header="hash,label", status=0):
        pairs = cells.items() if isinstance(cells, dict) else cells
        text = "\n".join([header, *(f"{hash_of(number)},{rest}" for number, rest in pairs)])
        outcome = txsift("load", write(tmp_path, {name: text}) / name, *options)
        assert outcome.exit_code == status, outcome.stderr
        return outcome.stderr if status else outcome.stdout

    return run


def labels(graph):
    found = rows(graph, "MATCH (t:Tx&(Illicit|Licit)) RETURN t.hash, t:Illicit")
    return {int(hash, 16): "illicit" if illicit else "licit" for hash, illicit in found}


def history(txsift, number, *fields):
    records = json.loads(txsift("label", hash_of(number), "--json").stdout)["history"]
    return [tuple(record[field] for field in fields) for record in records]


@pytest.mark.parametrize("again", ["cases.csv", "last week/cases.csv", "cases (1).csv"])
def test_loading_old_labels_again_undoes_no_correction(load, graph, again):
    load("cases.csv", CASES)
    load("cleared.csv", CLEARED)
    said = load(again, CASES | {7: "illicit"})

    assert labels(graph) == CASES | CLEARED | {7: "illicit"}
    assert "1 new, 0 changed, 6 unchanged" in said
    assert "outranks the label of 4 rows" in said


def test_files_of_one_name_in_two_folders_keep_their_own_histories(load, graph):
    load("monday/labels.csv", CASES)
    load("tuesday/labels.csv", CASES | CLEARED)
    load("monday/labels.csv", CASES)

    assert labels(graph) == CASES | CLEARED


def test_an_edited_row_or_a_new_file_is_a_new_decision(load, graph):
    load("cases.csv", CASES)
    load("cleared.csv", CLEARED)
    load("reopened.csv", {1: "illicit"})
    load("cleared.csv", CLEARED | {2: "illicit"})

    assert labels(graph) == CASES | {3: "licit", 4: "licit"}


def test_a_new_note_amends_a_record_and_decides_nothing(load, graph, txsift):
    load("cases.csv", {1: "illicit,first"}, header="hash,label,note")
    load("cleared.csv", {1: "licit"})
    load("cases.csv", {1: "illicit,second"}, header="hash,label,note")

    assert history(txsift, 1, "label", "state", "note") == [
        ("illicit", "amended", "first"),
        ("licit", "holds", None),
        ("illicit", "outranked", "second"),
    ]
    assert labels(graph) == {1: "licit"}


def test_dates_decide_whatever_the_order_of_loading(load, graph, txsift):
    dated = "hash,label,date"
    log = [(1, "licit,2024-03-01"), (1, "illicit,2024-01-01"), (2, "licit,2024-03-01")]
    load("log.csv", log, header=dated)
    load("older.csv", {2: "illicit,2024-02-01"}, header=dated)
    assert labels(graph) == {1: "licit", 2: "licit"}

    assert "1 changed, 3 unchanged" in load(
        "log.csv", [*log, (1, "illicit,2024-04-01")], header=dated
    )
    load("undated.csv", {2: "illicit"})
    assert labels(graph) == {1: "illicit", 2: "illicit"}
    assert history(txsift, 1, "known") == [("2024-01-01",), ("2024-03-01",), ("2024-04-01",)]


def test_two_new_decisions_in_one_load_are_refused(load, graph):
    assert "row 3: " in load("cases.csv", [(1, "illicit"), (1, "licit")], status=2)
    assert labels(graph) == {}


def test_a_command_records_a_decision_that_files_do_not_undo(load, graph, txsift):
    load("cases.csv", {1: "ransomware,2024-05-01,ana"}, header="hash,label,date,analyst")
    link = f"https://explorer.example/tx/{hash_of(1)}"
    decided = txsift("label", link, "LICIT", "--note", "'}) a refund", "--author", "bo")
    load("cases.csv", {1: "ransomware,2024-05-01,ana"}, header="hash,label,date,analyst")

    assert decided.stdout.startswith(f"{hash_of(1)} is labelled licit.")
    assert history(txsift, 1, "label", "state", "category", "source", "author", "note") == [
        ("illicit", "outranked", "ransomware", "cases.csv", "ana", None),
        ("licit", "holds", None, "txsift label", "bo", "'}) a refund"),
    ]
    assert txsift("label", hash_of(2)).stdout == f"{hash_of(2)} has no label.\n"
    assert "no transaction" in txsift("label", hash_of(99), "licit").stderr


def test_a_removed_label_comes_back_only_with_replace(load, graph, txsift):
    load("cases.csv", CASES)
    load("cleared.csv", {2: "licit"})
    removed = txsift("remove", "--labels", hash_of(1), hash_of(8))
    assert removed.stdout == "Removed the labels of 1 transaction.\n"

    load("cases.csv", CASES)
    assert 1 not in labels(graph)
    load("cases.csv", CASES, "--replace")
    assert labels(graph) == CASES | {2: "licit"}
    assert history(txsift, 1, "label") == [("illicit",), (None,), ("illicit",)]


def test_published_labels_rank_below_a_correction_that_came_first(load, graph):
    load("mine.csv", {1: "licit"})
    load("txs_classes.csv", {1: "1", 2: "1"}, header="txId,class")

    assert labels(graph) == {1: "licit", 2: "illicit"}


def test_removing_a_dated_step_names_its_days(load, txsift):
    load("cases.csv", CASES)

    assert txsift("remove", "--step", "2022-01-10").stdout == (
        "Removed 8 transactions.\n  2022-01-06 to 2022-01-19: 8 transactions, 6 labels, 0 edges\n"
    )
