import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import auc, precision_recall_fscore_support
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from cypher import counts
from cypher.errors import TxsiftError
from etl.simulate import simulate_export
from ml.classifiers import CLASSIFIERS
from ml.encoders import EMBEDDING_WIDTH, ENCODERS
from ml.features import AGGREGATED, LOCAL, NAMED
from ml.reproduce import hbtbd
from ml.reproduce.hbtbd import experiments
from ml.reproduce.hbtbd.dataset import TOTALS
from tests.builders import build, rows
from tests.ml.reproduce.graphs import Known, linked
from tests.ml.simulated import reply

RATES = ["precision", "recall", "f1"]
METHOD = ["classifier", "encoder", "features"]


def test_one_command_makes_every_table_and_figure(txsift, graph, tmp_path, trained):
    known = Known.random().load(graph)
    result = reply(txsift, "ml", "reproduce", "HBTBD", "--out", tmp_path / "out")
    report = Path(result["report"])
    tables = {name: pd.read_csv(tmp_path / f"out/hbtbd-{name}.csv") for name in result["tables"]}

    fitted = [(name, examples[0].features.shape[1]) for name, _, examples in trained]
    papers = [name for name in ENCODERS if name != "flow-magnn"]
    assert fitted == [(name, 5 + more) for name in papers for more in (0, len(AGGREGATED))]
    scores = tables["table-4"].set_index(METHOD)
    assert scores.shape == (28, 6)
    assert (scores["f1"] > 0.4).all()
    assert scores.notna().all(axis=None)

    (x, y, _), (later, truth, _) = known.rows(1, 4, True), known.rows(5, 6, True)
    for name, found in {
        "forest": CLASSIFIERS["small-forest"].fit(x, y, seed=0).score(later) > 0.5 + 1e-9,
        "SVM": make_pipeline(StandardScaler(), LinearSVC(C=1)).fit(x, y).predict(later),
    }.items():
        expected = precision_recall_fscore_support(truth, found, average="binary")[:3]
        assert scores.loc[(name, "none", "LF"), RATES].tolist() == pytest.approx(expected)
    assert set(tables["fits"]["inside_test_cases"]) == {np.ceil(0.3 * len(truth))}

    stats, table = counts.stats(graph, "labelled"), tables["table-2"].set_index("count_of")
    assert table["total"].to_dict() == {
        "Tx": stats["with_addresses"],
        **{f"Add_{kind}": count for kind, count in stats["addresses"].items()},
        **{f"Tx-Add_{kind}-Tx": count for kind, count in stats["metapaths"].items()},
    }
    assert table.loc["Tx"].tolist()[:2] == [len(y), len(truth)]
    assert tables["figure-2"]["illicit"].tolist() == [y.sum() / 4] * 6

    weights = tables["figure-8-weights"].query("classifier == 'forest' and kind == 'embedding'")
    shares = tables["figure-8"].query("classifier == 'forest'").set_index("encoder")
    assert set(weights["encoder"].value_counts()) == {EMBEDDING_WIDTH}
    assert list(shares.index) == ["GCN", "EvolveGCN-O", "EvolveGCN-H", "MAGNN"]
    assert weights.groupby("encoder")["weight"].sum().to_dict() == pytest.approx(
        shares["share_of_weight"].to_dict()
    )
    assert (len(tables["figure-9"]), len(tables["figure-10"])) == (6 * 5, 6 * 4)
    curves = tables["figure-10-curves"].groupby(["encoder", "training_size"], sort=False)
    areas = [auc(curve["false_positive_rate"], curve["recall"]) for _, curve in curves]
    assert areas == pytest.approx(tables["figure-10"]["roc_auc"].tolist(), abs=0.01)

    page = report.read_text("utf-8")
    assert page.count("<img") == 1 + 8 + 3 + 4
    assert "a leaky split" in page
    assert "reveals which test transactions have labels" in page
    assert all(path.is_file() for path in linked(report))


@pytest.mark.long
def test_without_dgl_an_interrupted_run_resumes_to_the_same_tables(
    graph, tmp_path, trained, no_dgl, no_figures, monkeypatch
):
    Known.random().load(graph)
    whole = hbtbd.reproduce(graph, tmp_path / "whole", seeds=2).tables
    assert [(name, seed) for name, seed, _ in trained] == [("magnn", s) for s in (0, 0, 1, 1)]
    scores = whole["table-4"].set_index(METHOD).sort_index()
    ran = scores.index.isin(["MAGNN", "none"], "encoder")
    assert scores["note"][~ran].str.contains("needs DGL").all()
    assert scores["f1"].notna().tolist() == scores["note"].isna().tolist() == ran.tolist()
    seeds = whole["fits"].query("encoder == 'MAGNN'")
    first, second = seeds.query("classifier == 'forest' and features == 'AF'")["f1"]
    assert first != second
    assert scores.loc[("forest", "MAGNN", "AF"), ["f1", "f1_sd"]].tolist() == pytest.approx(
        [(first + second) / 2, abs(first - second) / 2**0.5]
    )

    def interrupt(*_):
        raise KeyboardInterrupt

    trained.clear()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(experiments, "_embeddings_alone", interrupt)  # after the second encoder
        hbtbd.reproduce(graph, tmp_path / "parts", seeds=2)
    array, record = sorted(tmp_path.glob("parts/**/*.*"))
    assert np.load(array, allow_pickle=False).shape[1] == EMBEDDING_WIDTH
    assert "forest" in json.loads(record.read_text())["classifiers"]

    resumed = hbtbd.reproduce(graph, tmp_path / "parts", seeds=2).tables
    assert len(trained) == 4
    for name, table in whole.items():
        pd.testing.assert_frame_equal(resumed[name], table)


def test_test_labels_reach_no_model_of_the_headline(graph, tmp_path, trained, no_dgl, no_figures):
    known = Known.random().load(graph)
    before = hbtbd.reproduce(graph, tmp_path).tables
    later = known.txs.dropna().query("step > 4")
    build(graph, corrections=dict(zip(later["id"], (1 - later["label"]).astype(int), strict=True)))
    after = hbtbd.reproduce(graph, tmp_path).tables
    assert len(trained) == 4  # other data, so nothing is reused
    pd.testing.assert_frame_equal(after["figure-8-weights"], before["figure-8-weights"])
    assert after["fits"]["tp"].dropna().tolist() == before["fits"]["fp"].dropna().tolist()


def test_without_addresses_or_feature_columns(graph, tmp_path, trained, no_figures):
    Known.random().load(graph, addresses=False, features=False)
    outcome = hbtbd.reproduce(graph, tmp_path)
    scores = outcome.tables["table-4"]
    metapaths = scores["encoder"].isin(["HAN", "MAGNN"])
    assert scores["note"][metapaths].str.contains("needs addresses").all()
    assert scores["f1"].isna().tolist() == metapaths.tolist()
    assert {tuple(examples[0].features) for *_, examples in trained} == {LOCAL, NAMED}
    assert outcome.tables["table-2"]["count_of"].tolist() == ["Tx"]
    assert "derived from the graph stand in for LF" in outcome.notes[0]
    assert "FLOWS_TO" in outcome.notes[1]


def test_with_no_encoder_at_all_the_report_says_so(graph, tmp_path, no_dgl):
    Known.random().load(graph, addresses=False)
    outcome = hbtbd.reproduce(graph, tmp_path)
    assert outcome.tables["table-4"]["f1"].count() == 4
    assert outcome.report.read_text("utf-8").count("None of these encoders could run") == 3


@pytest.mark.long
def test_lifetime_totals_are_used_once_most_addresses_have_them(
    graph, tmp_path, trained, no_dgl, no_figures
):
    def fetch(addresses):
        rows(
            graph,
            "UNWIND $rows AS row MERGE (a:AddTotals {address: row.address}) "
            "SET a = row, a.fetched = date('2024-05-01')",
            rows=[{"address": f"a{n}", **dict.fromkeys(TOTALS, n)} for n in addresses],
        )
        trained.clear()
        return " ".join(hbtbd.reproduce(graph, tmp_path).notes), trained[0][2][0]

    Known.random().load(graph)
    said, example = fetch(range(5))
    assert "only 5 of the 50 addresses" in said
    assert example.address_features is None

    said, example = fetch(range(50))
    assert "fetched on 2024-05-01" in said
    assert "the encoders see the future" in said
    numbers = [int(address[1:]) for address in example.subgraph.adds["address"]]
    assert example.address_features.to_numpy().tolist() == [[n] * 8 for n in numbers]


def test_dated_steps(txsift, tmp_path, trained, no_dgl):
    simulate_export(tmp_path / "chain", steps=5, per_step=200)
    reply(txsift, "load", tmp_path / "chain")
    outcome = txsift("ml", "reproduce", "hbtbd")
    assert outcome.exit_code == 0, outcome.stderr
    assert "inside test F1" in outcome.stdout
    assert "GCN needs DGL" in outcome.stdout
    page = (tmp_path / "workspace/reproductions/hbtbd/hbtbd.html").read_text("utf-8")
    assert "Training: 20" in page


def test_addresses_for_some_steps_only_are_named_as_the_cause(graph, tmp_path):
    known = Known.random()
    known.txs["addresses"] &= known.txs["step"] < 3
    known.load(graph)
    with pytest.raises(TxsiftError, match=r"only 2 .* labelled and have addresses"):
        hbtbd.reproduce(graph, tmp_path)


@given(st.lists(st.tuples(st.integers(0, 1), st.booleans()), min_size=1), st.integers(1, 99))
def test_samples_are_stratified_nested_and_inside_their_pool(cases, percent):
    labels, pool = pd.Series([c[0] for c in cases]), np.array([c[1] for c in cases])
    small, larger, whole = (experiments.sample(labels, pool, p, 0) for p in (percent, 99, 100))
    assert (small <= larger).all()
    assert whole.tolist() == pool.tolist()
    for label, count in labels[pool].value_counts().items():
        assert (labels[small] == label).sum() == max(count * percent // 100, 1)
