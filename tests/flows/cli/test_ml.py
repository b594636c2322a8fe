"""`ml` and `audit`, as a user runs them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import ml.export
from etl.simulate import simulate_export
from ml.models.papers import PaperModel
from ml.scoring.explaining import browser_query
from tests.builders import build, rows
from tests.ml.simulated import Files, refusal, reply, scored

QUICK = ("ml", "train", "--model", "logistic")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return Files.simulated(tmp_path_factory.mktemp("chain"), steps=6, per_step=200)


@pytest.fixture
def load(txsift, graph, tmp_path):
    folders = (tmp_path / f"files-{number}" for number in range(9))
    return lambda files, **options: files.load(txsift, graph, next(folders), **options)


def test_eval_the_csv_and_the_nodes_tell_the_same_story(txsift, graph, tmp_path, files, load):
    load(files)
    run = reply(txsift, "ml", "train", "--model", "MAGNN")
    result = reply(txsift, "ml", "eval")
    csv = scored(txsift, tmp_path / "scores.csv")
    assert (run["until"], result["steps"]) == (4, [5, 6])
    assert [model["model"] for model in result["comparison"]] == [
        "magnn+small-forest",
        "small-forest",
    ]
    assert list(csv)[:4] == ["id", "step", "score", "alert"]
    assert sorted(csv["id"]) == sorted(files.steps.index[files.steps > 4])
    assert (csv["alert"] == (csv["score"] >= result["threshold"])).all()
    assert (csv["alert"] == csv["reasons"].notna()).all()

    known = csv.merge(
        files.classes[files.classes["class"] != "unknown"], left_on="id", right_on="txId"
    )
    illicit = known["class"] == "1"
    assert result["pr_auc"] == pytest.approx(average_precision_score(illicit, known["score"]))
    assert result["confusion_matrix"] == pd.crosstab(illicit, known["alert"]).to_numpy().tolist()

    nodes = "MATCH (t:Tx {run: $run}) RETURN t.id, t.score, t.alert, coalesce(t.reasons, '')"
    written = csv[["id", "score", "alert", "reasons"]].fillna("").itertuples(index=False)
    assert rows(graph, nodes, run=run["run"]) == set(written)
    risks = "MATCH (a:Add)-[:IN|OUT]-(t) WITH a, max(t.score) AS top RETURN a.step, a.risk = top"
    assert rows(graph, risks) == {(step, step > 4 or None) for step in range(1, 7)}

    top = csv.nlargest(1, "score").iloc[0]
    why = reply(txsift, "ml", "explain", top["id"])
    assert why["score"] == top["score"] == pytest.approx(why["output"])
    raising = [part["words"] for part in why["reasons"] if part["contribution"] > 0]
    assert raising and top["reasons"].startswith("; ".join(raising[:3]))
    assert "held out for testing" in run["notes"][0] and "--until last" in run["notes"][0]
    paths = [path for record in graph.driver.execute_query(why["query"]).records for path in record]
    shown = {n.get("id") or n["address"] for path in paths if path for n in path.nodes}
    assert why["addresses"]
    assert shown >= {a["address"] for a in why["addresses"]} | {n["id"] for n in why["neighbours"]}
    for command in (["eval"], ["explain"], ["explain", top["id"]], ["runs"]):
        assert len(txsift("ml", *command).stdout.splitlines()) > 3


def test_a_dated_graph_needs_no_elliptic_file(txsift, tmp_path):
    txs = simulate_export(tmp_path / "export", steps=6, per_step=200)
    reply(txsift, "load", tmp_path / "export")
    days = pd.to_datetime([tx.time for tx in txs], unit="s").sort_values().strftime("%Y-%m-%d")
    middle, last = days[len(days) * 6 // 10], days[-1]
    run = reply(txsift, "ml", "train", "--until", middle, "--alerts-per-step", 7, "--no-compare")
    assert run["until"] == (pd.Timestamp(middle) - pd.Timestamp(0)).days // 14
    assert reply(txsift, "ml", "eval")["span"].split(" to ")[1] >= last

    csv = scored(txsift, tmp_path / "scores.csv", "--steps", f"{middle}..{last}")
    assert set(csv.groupby("step")["alert"].sum()) == {7}
    tx, first = {tx.hash: tx for tx in txs}[csv["hash"][0]], csv.iloc[0]
    assert pd.Timestamp(first["time"]).timestamp() == tx.time
    assert round(first["amount_btc"] * 1e8) == sum(coin.value for coin in tx.outputs)
    assert reply(txsift, "ml", "explain", tx.hash.upper())["score"] == first["score"]
    assert Path(reply(txsift, "ml", "report")["report"]).is_file()


def test_without_addresses_training_finishes_and_says_what_is_missing(txsift, files, load):
    load(replace(files, features=files.features[["txId", "step"]]), addresses=False)
    run = reply(txsift, "ml", "train")
    assert [model["name"] for model in run["models"]] == ["detector", "small-forest"]
    assert "txsift scrape" in run["notes"][1]
    assert reply(txsift, "ml", "eval")["address_coverage"] is None
    assert reply(txsift, "audit")["train-test"]["addresses"] is None
    page = Path(reply(txsift, "ml", "report")["report"]).read_text()
    assert "shared addresses and metapaths were not counted" in page


def test_with_only_illicit_labels_precision_is_a_lower_bound(txsift, files, load):
    load(files.relabelled({"2": "unknown"}))
    reply(txsift, "ml", "train", "--model", "small-forest")
    result = reply(txsift, "ml", "eval")
    assert (result["positives_only"], result["calibration"]) == (True, None)
    assert result["cases"] == (files.steps > 4).sum()
    assert result["roc_auc"] > 0.7
    assert "lower bound" in " ".join(result["warnings"])


def test_test_steps_with_only_illicit_labels_do_not_give_perfect_precision(txsift, files, load):
    load(files.relabelled({"2": "unknown"}, after=4))
    reply(txsift, *QUICK)
    result = reply(txsift, "ml", "eval")
    assert result["positives_only"]
    assert result["precision"] < 1


def test_addresses_that_give_the_label_away_are_pointed_out(txsift, files, load):
    illicit = files.classes.loc[files.classes["class"] == "1", "txId"]
    some = {*illicit, *files.classes["txId"][::2]}
    kept = {
        name: table[table["txId"].isin(some)]
        for name in ("inputs", "outputs")
        for table in [getattr(files, name)]
    }
    load(replace(files, **kept))
    reply(txsift, *QUICK)
    result = reply(txsift, "ml", "eval")
    assert "100% of the illicit" in " ".join(result["warnings"])
    assert result["with_addresses"]["illicit"] == result["illicit"]
    assert result["with_addresses"]["cases"] < result["cases"]


def test_one_step_needs_a_random_split_which_is_marked(txsift, shared):
    folder = shared / "data" / "elliptic-step30"
    reply(txsift, "load", folder)
    assert "--split random" in refusal(txsift, "ml", "train")
    reply(txsift, "ml", "train", "--split", "random", "--no-compare")
    result = reply(txsift, "ml", "eval")
    assert (result["cases"], result["optimistic"]) == (79, True)
    assert "optimistic" in Path(reply(txsift, "ml", "report")["report"]).read_text()
    for split, expected in json.loads(folder.with_suffix(".expected.json").read_text())[
        "audit"
    ].items():
        found = reply(txsift, "audit", "--split", split)
        assert {key: found[key] for key in expected} == expected


def test_audit_follows_train_unless_cuts_say_otherwise(txsift, files, load):
    load(files)
    run = reply(txsift, *QUICK)
    steps = files.classes.loc[files.classes["class"] != "unknown", "txId"].map(files.steps)
    sizes = [steps.isin(part).sum() for part in (run["train_steps"], run["val_steps"], [5, 6])]
    assert list(reply(txsift, "audit")["sizes"].values()) == sizes
    spans = reply(txsift, "audit", "--cuts", "1, 5")["spans"]
    assert spans == {"train": "step 1", "val": "steps 2-5", "test": "step 6"}
    assert "34,41" in refusal(txsift, "audit", "--cuts", "3")


def test_a_run_trained_to_the_last_step_is_tested_once_labels_arrive(txsift, files, load):
    load(files.relabelled({"1": "unknown", "2": "unknown"}, after=4))
    assert reply(txsift, *QUICK, "--until", "last")["until"] == 4
    result = reply(txsift, "ml", "eval")
    assert (result["evaluated_on"], result["optimistic"]) == ("validation", True)
    load(files)
    result = reply(txsift, "ml", "eval")
    assert (result["steps"], result["optimistic"], result["stale"]) == ([5, 6], False, False)
    load(files.relabelled({"unknown": "2"}, after=3))
    assert reply(txsift, "ml", "eval")["stale"]


def test_each_step_is_read_once_and_scoring_reads_no_earlier_one(txsift, files, load, monkeypatch):
    load(files)
    read, subgraph = [], ml.export.subgraph
    monkeypatch.setattr(
        ml.export, "subgraph", lambda g, s, *rest: read.append(s) or subgraph(g, s, *rest)
    )
    reply(txsift, "ml", "train")
    reply(txsift, "ml", "score", "--steps", 6)
    assert sorted(read) == [1, 2, 3, 4, 6]


def test_a_saved_run_is_whole_checked_and_only_data(txsift, tmp_path, files, load, monkeypatch):
    load(files)
    folder = Path(reply(txsift, *QUICK)["folder"])
    assert {path.suffix for path in folder.rglob("*.*")} == {".json", ".parquet", ".safetensors"}
    saved = set(folder.parent.iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(PaperModel, "save", lambda *_: Path("/nowhere/at/all").write_text(""))
        refusal(txsift, *QUICK)
    assert set(folder.parent.iterdir()) == saved

    expected = scored(txsift, tmp_path / "scores.csv")["score"]
    moved = folder.rename(tmp_path / "moved")
    assert np.array_equal(
        scored(txsift, tmp_path / "scores.csv", "--run", moved)["score"], expected
    )
    load(replace(files, features=files.features.iloc[:, :-1]))
    assert "absent in the graph" in refusal(txsift, "ml", "score", "--run", moved)

    damaged = moved.rename(folder.with_name("1-damaged"))
    (damaged / "logistic" / "classifier.safetensors").write_bytes(b"cut short")
    assert "is damaged" in refusal(txsift, "ml", "eval")
    (damaged / "run.json").write_text('{"format": 3}')
    assert "upgrade" in refusal(txsift, "ml", "score")


def test_mistakes_get_one_line_with_the_cure(txsift, files, load):
    assert "txsift load" in refusal(txsift, *QUICK)
    assert "txsift ml train" in refusal(txsift, "ml", "eval")
    load(files)
    reply(txsift, *QUICK)
    for arguments, advice in {
        ("train", "--model", "magnn+tree"): "magnn+forest",
        ("train", "--until", "1"): "later step",
        ("eval", "--run", "other"): "txsift ml runs",
        ("score", "--steps", "7-9"): "steps 1-6",
        ("score", "--steps", "five"): "35-49",
        ("explain", "nobody"): "load it first",
    }.items():
        assert advice in refusal(txsift, "ml", *arguments)
    for text in ("5-6", "5 - 9", "5..6", "5 to 6", "5-", "5\N{EN DASH}6"):
        assert reply(txsift, "ml", "score", "--steps", text)["steps"] == [5, 6]
    assert "no test of it" in txsift("ml", "score", "--steps", "4").stderr


@pytest.mark.parametrize("tx", ['a"}) DETACH DELETE t //', "b\\u0022 $shown \\", "é😀\n'"])
def test_an_id_stays_text_in_the_browser_query(graph, tx):
    build(graph, steps={tx: 1, "other": 1})
    [record] = graph.driver.execute_query(browser_query(tx, [tx], [tx])).records
    assert record["own"].start_node["id"] == tx
