from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cypher.errors import TxsiftError
from ml.classifiers import ClassifierEntry
from ml.features import NAMED
from ml.reproduce import leakage
from ml.reproduce.leakage.results import CELLS, METRICS
from ml.store.workers import InProcess
from tests.builders import build
from tests.ml.reproduce.graphs import Known, linked
from tests.ml.simulated import refusal, reply


def forest():
    return RandomForestClassifier(200, class_weight="balanced", random_state=42)


def six_metrics(model, x, y):
    found, scores = model.predict(x), model.predict_proba(x)[:, 1]
    rates = metrics.accuracy_score, metrics.precision_score, metrics.recall_score, metrics.f1_score
    areas = metrics.roc_auc_score, metrics.average_precision_score
    return pytest.approx([f(y, found) for f in rates] + [f(y, scores) for f in areas], abs=2e-3)


def test_the_tables_are_those_of_the_papers_recipe_in_plain_scikit_learn(txsift, graph):
    import shap

    known = Known.random().load(graph)
    result = reply(txsift, "ml", "reproduce", "leakage")
    report = Path(result["report"])
    tables = {
        name: pd.read_csv(report.with_name(f"leakage-{name}.csv"), index_col=0)
        for name in result["tables"]
    }

    def with_step(first, last):
        x, y, steps = known.rows(first, last)
        return np.column_stack([steps, x]), y

    (x, y), (later, truth) = with_step(1, 2), with_step(5, 6)
    models = {
        "logistic regression": make_pipeline(
            StandardScaler(), LogisticRegression(class_weight="balanced")
        ),
        "random forest": forest(),
        "histogram gradient boosting": HistGradientBoostingClassifier(
            learning_rate=0.05, max_iter=200, l2_regularization=1, random_state=42
        ),
    }
    for name, model in models.items():
        model.fit(x, y)
        assert tables["models"].loc[name, METRICS].tolist() == six_metrics(model, later, truth)
        assert tables["validation"].loc[name].tolist() == six_metrics(model, *with_step(3, 4))
        confusion = metrics.confusion_matrix(truth, model.predict(later))
        assert tables["confusion"].loc[name, CELLS].tolist() == confusion.ravel().tolist()

    without = six_metrics(forest().fit(x[:, 1:], y), later[:, 1:], truth)
    assert tables["time-step"].loc["without"].tolist() == without

    values = shap.TreeExplainer(models["random forest"]).shap_values(later)[:, :, 1]
    names = ["time_step", *(f"feature_{n}" for n in range(1, 6))]
    expected = pd.Series(np.abs(values).mean(axis=0), names).sort_values(ascending=False)
    assert tables["shap"]["feature"].tolist() == expected.index.tolist()
    assert tables["shap"]["mean_abs_shap"].tolist() == pytest.approx(expected.tolist())

    x, y = with_step(1, 6)
    train, rest = train_test_split(range(len(y)), test_size=0.3, stratify=y, random_state=42)
    _, test = train_test_split(rest, test_size=0.5, stratify=y[rest], random_state=42)
    shuffled = forest().fit(x[sorted(train)], y[sorted(train)])
    splits = tables["splits"]
    assert splits.loc["random", METRICS].tolist() == six_metrics(shuffled, x[test], y[test])
    crossing = reply(txsift, "audit", "--split", "random")["train-test"]
    assert splits.loc["random", list(crossing)].to_dict() == crossing
    assert splits.loc["temporal", "edges"] == 0 < crossing["edges"]

    assert report.read_text("utf-8").count("<img") == 3
    guide, *files = linked(report)
    assert all(path.is_file() for path in files)
    assert "<td>Feature numbering</td>" in guide.read_text("utf-8")
    assert linked(guide) == []


def test_more_seeds_and_damaged_work_redo_only_what_is_missing(graph, tmp_path, monkeypatch):
    Known.random(per_step=20).load(graph, addresses=False, features=False)
    fit, seeds = ClassifierEntry.fit, []
    monkeypatch.setattr(
        ClassifierEntry, "fit", lambda *given: seeds.append(given[-1]) or fit(*given)
    )
    first = leakage.reproduce(graph, tmp_path)
    assert f"{len(NAMED)} features derived from the graph" in first.notes[0]
    assert first.tables["splits"]["addresses"].isna().all()
    assert "No addresses are loaded" in first.report.read_text("utf-8")
    assert len(first.tables["shap"]["meaning"]) == 10

    next(tmp_path.glob("kept/*/logistic*")).write_text('{"val": {"cas')
    second = leakage.reproduce(graph, tmp_path, seeds=2)
    assert seeds == [42] * 6 + [43] * 5
    pd.testing.assert_frame_equal(second.tables["fits"][:5], first.tables["fits"])
    assert "f1_sd" in second.tables["models"]


def test_a_columns_name_stays_text(graph, tmp_path):
    known, name = Known.random(per_step=12), "=1+<script>$\\x$"
    own = {tx: {name: value} for tx, value in zip(known.txs["id"], known.x[:, 0], strict=True)}
    known.load(graph, features=False, own=own)
    outcome = leakage.reproduce(graph, tmp_path)
    assert pd.read_csv(outcome.csv("shap"))["feature"][0] == f"'{name}"
    page = outcome.report.read_text("utf-8")
    assert "=1+&lt;script&gt;" in page
    assert "only 8 cases of a class: too few" in page


def test_a_load_while_steps_are_read_keeps_nothing(graph, tmp_path):
    known = Known.random(per_step=12).load(graph)

    class Overtaken(InProcess):
        def map(self, *arguments):
            build(graph, corrections={known.txs.query("label == 0")["id"].iloc[0]: 1})
            return super().map(*arguments)

    with pytest.raises(TxsiftError, match="the graph changed"):
        leakage.reproduce(graph, tmp_path, workers=Overtaken(graph))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("paper", ["leakage", "hbtbd"])
@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (lambda txs: np.nan, "no labelled transaction"),
        (lambda txs: txs["label"].where(txs["step"] == 2), "only 1 of the graph's steps has"),
        (lambda txs: txs["label"].where(txs["label"] == 1), "licit labels"),
        (lambda txs: txs["label"].where(txs["step"] < 5, 0), "0 illicit to test on"),
    ],
)
def test_labels_that_cannot_carry_the_experiments(txsift, graph, paper, labels, cause):
    known = Known.random(per_step=12)
    known.txs["label"] = labels(known.txs)
    known.load(graph)
    assert cause in refusal(txsift, "ml", "reproduce", paper)


def test_mistakes_on_the_command_line(txsift, tmp_path):
    (tmp_path / "file").touch()
    assert "the graph is empty" in refusal(txsift, "ml", "reproduce", "leakage")
    for mistake in (["other"], ["hbtbd", "--seeds", 0], ["hbtbd", "--out", tmp_path / "file"]):
        assert "Invalid value" in txsift("ml", "reproduce", *mistake).stderr
