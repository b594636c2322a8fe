import csv
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from cypher.errors import TxsiftError
from ml.alert_rule import AlertRule
from ml.evaluation import metrics
from ml.runs.alerts import write_csv

quick = settings(derandomize=True, max_examples=40, deadline=None)
# Few distinct scores, so that ties are common.
cases = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 8)), max_size=40).map(
    lambda rows: (np.array([*rows, (0, 3), (1, 5)]) / [1, 8]).T
)


def rows_of(separation, steps, seed=0, size=400):
    rng = np.random.default_rng(seed)
    label = (np.arange(size * len(steps)) % 10 == 0).astype(int)
    score = rng.normal(separation * label)
    return pd.DataFrame(
        {"step": np.repeat(steps, size), "label": label, "score": score, "alert": score > 1.5}
    )


@quick
@given(cases)
def test_metrics_equal_scikit_learns(case):
    labels, scores = case
    alerts = scores > 0.5
    found = metrics.measure(labels, scores, alerts)
    expected = {
        "accuracy": reference.accuracy_score(labels, alerts),
        "precision": reference.precision_score(labels, alerts),
        "recall": reference.recall_score(labels, alerts),
        "f1": reference.f1_score(labels, alerts),
        "roc_auc": reference.roc_auc_score(labels, scores),
        "pr_auc": reference.average_precision_score(labels, scores),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    matrix = reference.confusion_matrix(labels, alerts).ravel().tolist()
    assert [found[cell] for cell in ("tn", "fp", "fn", "tp")] == matrix


def test_what_is_undefined_is_none_and_few_cases_get_no_interval():
    result = metrics.summarise(pd.DataFrame({"label": 0, "score": [0.1, 0.2], "alert": False}))
    assert [result[rate] for rate in metrics.TITLES] == [None] * 5
    assert (result["accuracy"], result["enough"], result["intervals"]) == (1, False, {})


def test_an_interval_is_as_wide_as_the_spread_between_samples():
    samples = [rows_of(2, [1], seed, 1000) for seed in range(150)]
    values = [metrics.measure(s["label"], s["score"], s["alert"])["pr_auc"] for s in samples]
    result = metrics.summarise(samples[0])
    low, high = result["intervals"]["pr_auc"]
    assert low < result["pr_auc"] < high
    assert high - low == pytest.approx(3.92 * np.std(values), rel=0.35)


def test_a_share_of_none_or_all_still_has_an_interval():
    rows = pd.DataFrame({"label": [1] * 12 + [0] * 12, "score": 0.5, "alert": True})
    intervals = metrics.summarise(rows)["intervals"]
    for rate, trials in (("recall", 12), ("precision", 24)):
        expected = binomtest(12, trials).proportion_ci(method="wilson")
        assert intervals[rate] == pytest.approx(expected, abs=1e-4)


def test_only_elliptic_is_shown_before_and_after_step_43():
    rows = rows_of(2, [35, 42, 43, 49])
    found = metrics.periods(rows, list(range(1, 50)))
    assert [(part["steps"], part["cases"]) for part in found] == [("35-42", 800), ("43-49", 800)]
    assert metrics.periods(rows, list(range(1, 80))) == []


def test_drift_names_the_step_where_decay_set_in():
    validation = metrics.summarise(rows_of(3, [1, 2]))
    steady = rows_of(3, [3, 4, 5], seed=1)
    assert metrics.drift(steady, validation) is None
    assert metrics.drift(pd.concat([steady, rows_of(0, [6, 7, 8])]), validation)["since"] == 6
    assert metrics.drift(pd.concat([rows_of(0, [2]), steady]), validation) is None
    assert metrics.drift(steady.assign(alert=False), validation, "recall")["since"] == 3
    assert metrics.drift(rows_of(0, [3], size=40), validation) is None  # four cases prove nothing


def test_unlabelled_transactions_use_up_the_alert_budget():
    rows = pd.DataFrame({"label": [1, 0, 1], "score": [0.9, 0.5, 0.4], "rank": [1, 4, 9]})
    found = [(b["precision"], b["recall"]) for b in metrics.at_budgets(rows, [3, 5])]
    assert found == [(1, 0.5), (0.5, 0.5)]
    counts = metrics.at_budgets(rows.assign(step=1, ranked=10), [3, 5, 50])
    assert [(b["tp"], b["fp"], b["unlabelled"]) for b in counts] == [
        (1, 0, 2),
        (1, 1, 3),
        (2, 1, 7),
    ]


def test_calibration_sets_each_band_beside_its_share_of_illicit_rows():
    rows = pd.DataFrame({"label": [0, 0, 1, 0], "score": [0.0, 0.01, 1.0, 0.9]})
    assert metrics.calibration(rows) == [
        {"score": 0.005, "illicit_share": 0, "cases": 2},
        {"score": 0.95, "illicit_share": 0.5, "cases": 2},
    ]


@quick
@given(cases)
def test_no_threshold_has_a_better_f1_than_the_fitted_one(case):
    labels, scores = case
    fitted = reference.f1_score(labels, AlertRule.fit(labels, scores).alerts(scores))
    useful = [level for level in {*scores, 2} if np.mean(scores[labels == 0] >= level) <= 0.5]
    assert fitted == pytest.approx(max(reference.f1_score(labels, scores >= at) for at in useful))


def test_a_model_that_knows_nothing_does_not_alert_on_everything():
    assert not AlertRule.fit([1, 0, 0, 1], np.zeros(4)).alerts(np.zeros(9)).any()


def test_a_budget_gives_exactly_that_many_alerts_even_among_ties():
    scores = np.array([0.2, 0.7, 0.7, 0.9, 0.7])
    assert AlertRule(0.5, per_step=2).alerts(scores).tolist() == [False, True, False, True, False]
    assert AlertRule(0.5, per_step=9).alerts(scores).all()


def test_the_csv_keeps_text_from_running_as_formulas(tmp_path):
    ids = ["=1+1", "+a", "-2", "@x", " =A1", "\t=b", 'fine, "quoted"', "a\r=1", "a;=1"]
    frame = pd.DataFrame({"label": 1, "alert": True, "id": ids, "score": 0.5, "step": 3})
    write_csv(tmp_path / "out.csv", [frame[:2], frame[2:]])
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "step", "score", "alert"]
    expected = [*("'" + text for text in ids[:6]), ids[6], "a\n'=1", "a;'=1"]
    assert rows == [[text, "3", "0.5", "1"] for text in expected]


def test_a_pipe_is_not_replaced_by_the_csv(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(TxsiftError, match="not an ordinary file"):
        write_csv(tmp_path / "pipe", [])


def test_a_failure_leaves_the_earlier_csv_as_it_was(tmp_path):
    def frames():
        yield pd.DataFrame({"id": ["a"], "step": 1, "score": 0.5, "alert": True})
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_csv(tmp_path / "out.csv", frames())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
