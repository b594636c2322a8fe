"""An analyst's graph, with no Elliptic file: `txsift load` into a real Neo4j."""

import csv
import json
from itertools import groupby

import pytest

from etl.simulate import simulate_export
from etl.simulate.timeline import chain
from ml.export import feature_names
from tests.builders import rows, snapshot, wipe
from tests.etl import replies
from tests.etl.files.test_tables import CLEAN, SAVED, zipped
from tests.etl.replies import DAY, EXPORTS, awkward
from tests.etl.staging import write

MINED, OTHER, SPLIT, LATE = (tx.hash for tx in awkward())
LABELS = "MATCH (t:Illicit|Licit) RETURN t.id, t:Illicit"
FLOWS = "MATCH (t)-[:FLOWS_TO]->(u) RETURN t.id, u.id"


@pytest.fixture
def load(txsift, tmp_path):
    """Loads transactions as an export, and files given as name=text."""

    def run(txs=(), *options, status=0, **files):
        paths = [write(tmp_path, {f"{n}.csv": text}) / f"{n}.csv" for n, text in files.items()]
        paths += [EXPORTS["bitcoin-etl"](tmp_path, txs)] if txs else []
        outcome = txsift("load", *paths, *options, "--json")
        assert outcome.exit_code == status, outcome.stderr
        return outcome.stderr if status else json.loads(outcome.stdout)

    return run


def test_daily_arrivals_give_the_graph_of_one_load(load, graph):
    txs = sorted(chain(0, 1, 60), key=lambda tx: tx.time)
    txs = [tx for tx in txs if tx.time // DAY % 14 in (4, 5, 6, 7, 8)]
    load(txs, "--window-days", 7)
    expected = snapshot(graph)
    assert len(graph.steps()) > 1
    wipe(graph)
    for _, arrived in groupby(txs, lambda tx: tx.time // DAY):
        today = list(arrived)
        counts = load(today, "--window-days", 7)
        assert (counts["new_transactions"], counts["changed_steps"]) == (len(today), 1)
    assert snapshot(graph) == expected
    assert load(txs)["changed_steps"] == 0


def test_an_old_transaction_that_arrives_late(load, graph):
    mined, other, split, late = awkward()
    load([mined, other, split, late])
    expected = snapshot(graph)
    wipe(graph)
    load([mined, other, late])
    assert rows(graph, FLOWS) == {(OTHER, LATE)}
    load([split])
    assert rows(graph, FLOWS) == {(OTHER, LATE), (MINED, SPLIT), (SPLIT, LATE)}
    assert snapshot(graph) == expected


def test_only_keeps_the_listed_transactions_under_their_ids(load, graph, tmp_path):
    mine = f"id,hash,label\ncase-1,{SPLIT},illicit\ncase-2,{LATE},\n"
    counts = load(awkward(), "--only", tmp_path / "mine.csv", mine=mine)
    assert [(file["new"], file["skipped"]) for file in counts["files"]] == [(2, 0), (2, 2)]
    assert rows(graph, "MATCH (t:Tx) RETURN t.id, t.hash") == {("case-1", SPLIT), ("case-2", LATE)}
    assert (rows(graph, FLOWS), rows(graph, LABELS)) == ({("case-1", "case-2")}, {("case-1", True)})
    load(later=f"hash,label\n{LATE},licit\n")
    assert rows(graph, LABELS) == {("case-1", True), ("case-2", False)}


def test_an_export_is_kept_whole_beside_any_table(load, graph):
    counts = load(awkward(), cases=f"hash,label\n{SPLIT},illicit\n{'f' * 64},licit\n")

    assert (counts["new_transactions"], counts["rows_without_transaction"]) == (4, 1)
    assert rows(graph, LABELS) == {(SPLIT, True)}


@pytest.mark.parametrize("together", [False, True])
def test_a_second_list_whose_ids_start_again_goes_by_its_hashes(load, graph, together):
    first = {"first": f"ID,hash,label\n1,{MINED},licit\n2,{OTHER},licit\n"}
    second = {"second": f"ID,hash,label\n1,{SPLIT},illicit\n2,{MINED},\n3,{LATE},licit\n"}
    load(awkward(), **first, **second if together else {})
    load(**second)

    assert rows(graph, LABELS) == {("1", False), ("2", False), (SPLIT, True), (LATE, False)}


def test_bitcoin_etls_folder_loads_its_enriched_export(txsift, tmp_path):
    folder = write(tmp_path / "etl", {"transactions.json": '{"inputs": [{}], "outputs": []}'})
    EXPORTS["bitcoin-etl"](tmp_path, awkward()).rename(folder / "enriched_transactions.json")

    assert json.loads(txsift("load", folder, "--json").stdout)["new_transactions"] == 4


def test_labels_alone_add_and_correct_and_touch_nothing_else(load, graph):
    def all_but_labels():
        return rows(
            graph,
            "MATCH (n:Tx|Add) OPTIONAL MATCH (n)-[e]->() "
            "RETURN n {.*, corrected: null, rule: null, rule_unissued: null, exposure: null, "
            "exposure_hops: null, rule_categories: null}, type(e), e.value, elementId(n)",
        )

    load(awkward(), cases=f"hash,label\n{MINED},licit\n{OTHER},licit\n{SPLIT},\n{LATE},licit\n")
    rows(graph, "MATCH (t:Tx) SET t.score = 0.5")
    before = all_but_labels()
    later = f"hash,label\n{OTHER},illicit\n{SPLIT},illicit\n{LATE},unknown\n{'f' * 64},licit\n"
    assert load(later=later)["new_transactions"] == 0
    assert rows(graph, LABELS) == {(MINED, False), (OTHER, True), (SPLIT, True), (LATE, False)}
    assert all_but_labels() == before


def test_own_features_under_their_own_names_outlast_a_new_export(load, graph):
    load(awkward())
    load(risk_features=f"hash,exposure,Amount (USD)\n{SPLIT},0.25,1200\n{LATE},,7\n")
    load([*awkward(), replies.tx("new", pays=[("1New", 5)], day=16)])
    assert list(feature_names(graph)) == ["exposure", "Amount (USD)"]
    query = "MATCH (t:Tx) WHERE t.id IN $ids RETURN t.id, t.features"
    assert rows(graph, query, ids=[SPLIT, LATE]) == {(SPLIT, (0.25, 1200)), (LATE, ("NaN", 7))}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (
            f"hash,label\n{SPLIT},illicit\n{LATE},\n{SPLIT.upper()},licit\n",
            "another label in row 2",
        ),
        (f"hash,label\n{SPLIT},0\n{LATE},1\n", "ambiguous"),
    ],
    ids=["two labels", "0 and 1"],
)
def test_a_bad_file_writes_nothing(load, graph, labels, cause):
    load(awkward()[:2])
    before = snapshot(graph)
    assert cause in load(awkward(), cases=labels, status=2)
    assert snapshot(graph) == before


def test_a_spreadsheets_files_give_the_graph_of_the_clean_ones(txsift, graph, tmp_path):
    assert txsift("load", write(tmp_path / "clean", CLEAN)).exit_code == 0
    expected, files = snapshot(graph), CLEAN
    for way in ("decimal commas", "float ids", "capitals", "title", "CRLF", "byte-order mark"):
        files = {name: SAVED[way](text) for name, text in files.items()}
    wipe(graph)
    assert txsift("load", write(tmp_path, {"a.zip": zipped(files)}) / "a.zip").exit_code == 0
    assert snapshot(graph) == expected


def test_train_evaluate_and_score(txsift, graph, load, tmp_path):
    txs = simulate_export(tmp_path / "export", steps=8, per_step=250)
    assert txsift("load", tmp_path / "export").exit_code == 0
    load(risk_features="hash,exposure\n" + "".join(f"{tx.hash},{tx.illicit:d}\n" for tx in txs))
    *_, until, last = (step.step for step in graph.steps())
    for command in [
        ("train", "--until", until, "--model", "forest"),
        ("eval",),
        ("score", "--steps", f"{last}-{last}", "--out", tmp_path / "scores.csv"),
    ]:
        outcome = txsift("ml", *command)
        assert outcome.exit_code == 0, outcome.stderr
    with (tmp_path / "scores.csv").open() as scores:
        high = {row["id"] for row in csv.DictReader(scores) if float(row["score"]) > 0.5}
    # The user's column tells the truth, so a model that was given it makes no mistake.
    assert high == {tx.hash for tx in txs if tx.illicit and tx.time // (14 * DAY) == last} != set()
