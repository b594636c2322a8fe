"""The papers' own figures: right, and shown only on the papers' data."""

import json
import re

import pandas as pd
import pytest

from cypher import counts
from ml.reproduce import elliptic, hbtbd, leakage
from ml.reproduce.hbtbd import published as hbtbd_paper
from ml.reproduce.leakage import published as leakage_paper
from tests.ml.reproduce.graphs import Known
from tests.ml.simulated import reply


@pytest.fixture
def count_as_elliptic(graph, monkeypatch):
    """Lets a small graph stand for the 203,769 transactions."""

    def patch():
        stats = counts.stats(graph)
        monkeypatch.setattr(elliptic, "COUNTS", {name: stats[name] for name in elliptic.COUNTS})

    return patch


def compared(outcome):
    return {name for name, table in outcome.tables.items() if table.filter(like="_paper").size}


@pytest.mark.long
def test_on_elliptic_they_stand_beside_the_measured_ones(
    graph, tmp_path, count_as_elliptic, trained, no_dgl
):
    known = Known.random(steps=49, per_step=4, width=165 + 17)
    known.x = (known.x - known.x.mean(axis=0)) / known.x.std(axis=0)
    known.load(graph)
    assert "numbers of transactions" in elliptic.difference(graph)
    count_as_elliptic()

    outcome = leakage.reproduce(graph, tmp_path)
    assert compared(outcome) == {"models", "confusion", "splits", "audit", "shap", "time-step"}
    covers = outcome.tables["partitions"]["covers"][:3]
    assert covers.tolist() == ["steps 1-34", "steps 35-41", "steps 42-49"]
    forest = outcome.tables["models"].set_index("model").loc["random forest"]
    assert (forest["f1_paper"], forest["f1_difference"]) == (0.617, forest["f1"] - 0.617)
    assert set(outcome.tables["shap"].dropna()["feature"]) == set(leakage_paper.SHAP)
    assert f"paper&nbsp;0.617,&nbsp;{forest['f1'] - 0.617:+.3f}" in outcome.report.read_text(
        "utf-8"
    )

    outcome = hbtbd.reproduce(graph, tmp_path)
    assert compared(outcome) == {"table-2", "table-4"}
    assert [examples[0].features.shape[1] for *_, examples in trained] == [93, 165]
    examples = trained[0][2]
    assert [e.subgraph.step for e in examples if (e.train >= 0).any()] == list(range(1, 30))
    assert [e.subgraph.step for e in examples if (e.val >= 0).any()] == list(range(30, 35))
    scores = outcome.tables["table-4"].set_index(["classifier", "encoder", "features"])
    assert scores["f1_paper"].count() == 28
    magnn = scores.loc["SVM", "MAGNN", "AF"]
    assert magnn["inside_test_f1_difference"] == magnn["inside_test_f1"] - 0.750
    assert set(outcome.tables["periods"]["on"]) == {"steps 35-49", "steps 35-42", "steps 43-49"}
    assert "paper&nbsp;29,699" in outcome.report.read_text("utf-8")


def test_on_data_of_only_the_same_shape_they_do_not(
    graph, tmp_path, count_as_elliptic, trained, no_dgl, no_figures
):
    Known.random(per_step=20, width=165).load(graph)
    count_as_elliptic()
    for paper in (leakage, hbtbd):
        outcome = paper.reproduce(graph, tmp_path)
        assert compared(outcome) == set()
        page = outcome.report.read_text("utf-8")
        assert "not standardised over all steps" in page
        assert "paper&nbsp;" not in page


def test_real_rows_of_one_step_do_not_pass_for_all_steps(txsift, graph, shared, count_as_elliptic):
    reply(txsift, "load", shared / "data/elliptic-step30")
    count_as_elliptic()
    assert "not standardised" in elliptic.difference(graph)


def test_the_counts_are_elliptics(shared):
    expected = json.loads((shared / "data/elliptic-graph.expected.json").read_text())
    assert elliptic.COUNTS.items() <= expected["stats"]["all"].items()


def test_the_figures_are_the_papers(shared):
    def printed(paper):
        lines = (shared / f"papers/{paper}.txt").read_text("utf-8").splitlines()
        found = (re.fullmatch(r"(?:\d+\t)?([^\t]+)((?:\t0\.\d+)+)", line) for line in lines)
        return {m[1].lower(): tuple(map(float, m[2].split())) for m in found if m}

    table = printed("hbtbd")
    for (classifier, encoder, features), scores in hbtbd_paper.SCORES.items():
        inputs = (
            f"({features})" if encoder == "none" else f" ({features} + {encoder.split('-')[0]})"
        )
        assert table[f"{classifier.replace('forest', 'random forest')}{inputs}".lower()] == scores
    totals = pd.Series({name: row[2] for name, row in hbtbd_paper.STATISTICS.items()})
    assert [totals["Tx"], totals[1:4].sum(), totals[4:].sum()] == [46_045, 319_311, 1_160_561]

    table = printed("leakage-resistant")
    for name, scores in leakage_paper.MODELS.items():
        assert table[name.removeprefix("histogram ")] == scores
    for name, scores in leakage_paper.SPLITS.items():
        assert table[f"{name} test"] == scores
    for name, effect in leakage_paper.SHAP.items():
        assert table[name.replace("_90", " 90")] == effect
    names = ("accuracy", "precision", "recall", "f1-score", "roc-auc", "pr-auc")
    assert [table[n] for n in names] == list(zip(*leakage_paper.TIME_STEP.values(), strict=True))
