"""Training, scoring and pruning a graph of dated transactions."""

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from etl.simulate.formats import write_export
from etl.simulate.timeline import START, WINDOW, chain
from ml import export
from tests import chains
from tests.builders import rows
from tests.ml.simulated import refusal, reply, scored

TXS = chain(0, 6, 150)
TRAIN = ("ml", "train", "--no-compare")


@pytest.fixture
def load(txsift, tmp_path, few_trees):
    def run(txs):
        write_export(tmp_path / "export", txs)
        reply(txsift, "load", tmp_path / "export")

    return run


def day(step):
    return f"{pd.Timestamp(START + (step - 1) * WINDOW, unit='s'):%Y-%m-%d}"


def test_eval_measures_the_stored_scores_and_verdicts_are_no_alerts(txsift, graph, load, tmp_path):
    load(TXS)
    reply(txsift, *TRAIN)
    result, csv = reply(txsift, "ml", "eval"), scored(txsift, tmp_path / "scores.csv")
    labels = csv["hash"].map({tx.hash: tx.illicit for tx in TXS if tx.labelled})
    tested, high = csv[labels.notna()], csv["score"] >= result["threshold"]

    assert result["on_arrival"] and "on arrival" in " ".join(result["verdict"])
    assert result["pr_auc"] == pytest.approx(
        average_precision_score(labels.dropna().astype(int), tested["score"])
    )
    assert high[labels.notna()].any() and (csv["alert"] == (high & labels.isna())).all()
    top = reply(txsift, "query", "alerts")[0]["tx"]
    reply(txsift, "label", top, "licit")
    assert top not in [row["tx"] for row in reply(txsift, "query", "alerts")]

    reply(txsift, *TRAIN, "--until", "last")
    live = txsift("ml", "score")
    assert f"150 transactions of {day(6)}" in live.stdout and "replace those of run" in live.stderr
    risks = "MATCH (a:Add)-[:IN|OUT]-(t) WITH a, max(t.score) AS top RETURN a.risk = top"
    assert rows(graph, risks) == {(True,), (None,)}


def test_the_current_run_is_said_and_recorded(trained, txsift, load):
    chains.use(trained)
    load(TXS)
    done = txsift(*TRAIN)
    newer = reply(txsift, "ml", "use")["run"]
    assert f"now {newer}, in place of {trained.name}" in done.stderr

    assert trained.name in txsift("ml", "use", trained.name).stdout
    assert reply(txsift, "ml", "score")["run"] == trained.name
    assert [run["current"] for run in reply(txsift, "ml", "runs")] == [True, False]
    changes = [(one["run"], one["by"]) for one in reply(txsift, "ml", "use")["changes"]]
    assert changes == [(newer, "txsift ml train"), (trained.name, "txsift ml use")]


def test_a_model_in_hindsight_says_so_and_raises_no_alert_in_a_filling_step(
    txsift, load, tmp_path, monkeypatch
):
    load(TXS[:820])
    reply(txsift, *TRAIN, "--model", "small-forest", "--until", day(4), "--alerts-per-step", 3)
    assert "up to 14 days after" in " ".join(reply(txsift, "ml", "eval")["verdict"])
    assert scored(txsift, tmp_path / "s.csv").groupby("step")["alert"].sum().tolist() == [3, 0]
    load(TXS[820:])
    assert scored(txsift, tmp_path / "s.csv").groupby("step")["alert"].sum().tolist() == [3, 3]

    monkeypatch.setattr("ml.store.MAX_WHOLE_STEP", 149)
    for command in (["score"], ["train", "--model", "hindsight"]):
        assert "up to 149 transactions in each, and there are 150" in refusal(
            txsift, "ml", *command
        )


def test_large_steps_are_sampled_for_training_and_scored_in_batches(
    txsift, graph, load, tmp_path, monkeypatch
):
    for name, value in {"MAX_WHOLE_STEP": 149, "SAMPLE": 60, "BATCH": 40}.items():
        monkeypatch.setattr(f"ml.store.{name}", value)
    load(TXS)
    licit = [tx.hash for tx in TXS if tx.labelled and not tx.illicit]
    assert txsift("remove", "--labels", *licit).exit_code == 0

    run = reply(txsift, "ml", "train", "--until", "last", "--alerts-per-step", 4)
    assert "baselines are left out" in run["notes"][0] and run["positives_only"]
    assert reply(txsift, "ml", "eval")["cases"] == pytest.approx(150 * len(run["val_steps"]), abs=9)
    csv = scored(txsift, tmp_path / "scores.csv", "--steps", "all")
    undecided = csv[~csv["hash"].isin([tx.hash for tx in TXS if tx.labelled and tx.illicit])]
    alerts = {(hash,) for hash in undecided.groupby("step").head(4)["hash"]}
    assert alerts == {(hash,) for hash in csv.loc[csv["alert"] == 1, "hash"]}
    assert alerts == rows(graph, "MATCH (t:Tx {alert: true}) RETURN t.hash")
    assert reply(txsift, "ml", "report")["run"] == run["run"]


def test_remove_before_keeps_what_training_needs(txsift, graph, load):
    txs = chain(0, 6, 150)
    for tx in txs[1::2]:
        tx.labelled = False
    load(txs)
    labelled = [tx.hash for tx in txs if tx.labelled]
    features = export.arrivals(graph, labelled, ()).features
    reply(txsift, *TRAIN, "--until", day(4))
    result = reply(txsift, "ml", "eval")
    reply(txsift, "ml", "score")
    scores = chains.scores(graph)

    assert "Removed" in txsift("remove", "--before", day(5)).stdout

    old = rows(
        graph, "MATCH (t:Tx) WHERE t.time < $at RETURN t.hash, t.context", at=START + 4 * WINDOW
    )
    assert len(old) < 500
    assert {hash for hash, context in old if not context} == set(labelled) - scores.keys()
    assert chains.scores(graph) == scores
    pd.testing.assert_frame_equal(export.arrivals(graph, labelled, ()).features, features)
    reply(txsift, *TRAIN, "--until", day(4))
    assert reply(txsift, "ml", "eval")["pr_auc"] == result["pr_auc"]
