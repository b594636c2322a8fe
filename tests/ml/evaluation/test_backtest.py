from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from ml.evaluation import backtest as backtesting
from ml.models.detector import inputs
from tests.ml.simulated import Files, refusal, reply

pytestmark = pytest.mark.usefixtures("few_trees")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return Files.simulated(tmp_path_factory.mktemp("chain"), steps=9, per_step=250)


@pytest.fixture
def backtest(txsift, graph, tmp_path_factory):
    def run(files, *options, addresses=True):
        folder = tmp_path_factory.mktemp("backtest")
        files.load(txsift, graph, folder / "in", addresses)
        result = reply(txsift, "ml", "backtest", "--out", folder / "out.csv", *options)
        return result, pd.read_csv(folder / "out.csv", dtype={"id": str}).set_index("id")

    return run


def test_the_csv_the_results_and_the_page_agree(files, backtest, monkeypatch):
    spread, spread_labels = Counter(), inputs.spread_labels
    monkeypatch.setattr(
        inputs, "spread_labels", lambda s, y: spread.update([s.step]) or spread_labels(s, y)
    )
    result, rows = backtest(files, "--from", 6, "--alerts-per-step", 7, "--reviews", 9)

    assert list(rows) == ["step", "score", "alert"]
    assert rows["step"].to_dict() == files.steps[files.steps >= 6].to_dict()
    assert rows.groupby("step")["alert"].sum().tolist() == [7] * 4
    label = files.classes.set_index("txId")["class"].reindex(rows.index)
    known = label != "unknown"
    expected = average_precision_score(label[known] == "1", rows["score"][known])
    assert result["pr_auc"] == pytest.approx(expected)
    assert expected > 2 * (label[known] == "1").mean()
    assert [part["label_delay"] for part in result["per_delay"]] == [1, 2]
    assert (result["fits"], result["delay_steps"]) == (4, [7, 8, 9])
    top = rows[known].sort_values("score", ascending=False).groupby("step").head(9)
    fixed = (label[top.index] == "1").groupby(top["step"]).sum().to_dict()
    assert {part["step"]: part["fixed"] for part in result["reviews"]} == fixed
    assert all(0 < part["feedback"] <= part["possible"] <= 9 for part in result["reviews"])
    assert spread == Counter(range(1, 9))
    assert "What late labels cost" in Path(result["report"]).read_text("utf-8")


def test_a_score_knows_nothing_newer_than_the_delay_allows(files, backtest):
    options = "--from", 7, "--label-delay", 2
    _, expected = backtest(files, *options)
    _, found = backtest(files.relabelled({"1": "2", "2": "1"}, after=6), *options)
    same = np.isclose(found["score"], expected["score"][found.index], rtol=0, atol=1e-9)
    assert pd.Series(same).groupby(found["step"].to_numpy()).all().to_dict() == {
        7: True,
        8: True,
        9: False,
    }


def test_a_label_that_nobody_reviewed_changes_no_review_and_no_later_score(
    files, backtest, monkeypatch
):
    reviewed, review = [], backtesting.review
    monkeypatch.setattr(
        backtesting, "review", lambda *given: reviewed.append(review(*given)) or reviewed[-1]
    )
    options = "--from", 8, "--reviews", 12, "--reviewed-only"
    _, expected = backtest(files, *options)
    seen = files.classes["txId"].isin([id for _, ids in reviewed for id in ids])
    flipped = files.relabelled({"1": "2"}, after=7).classes
    _, found = backtest(replace(files, classes=flipped.mask(seen, files.classes)), *options)

    assert [ids for _, ids in reviewed[:2]] == [ids for _, ids in reviewed[2:]]
    pd.testing.assert_frame_equal(found, expected)


def test_only_illicit_labels_no_addresses_and_unlabelled_last_steps(files, backtest):
    files = files.relabelled({"2": "unknown"}).relabelled({"1": "unknown"}, after=7)
    result, rows = backtest(files, "--from", 7, addresses=False)
    assert (result["positives_only"], result["probabilities"]) == (True, False)
    assert (result["fits"], result["cases"]) == (2, (files.steps == 7).sum())
    assert set(rows["step"]) == {7, 8, 9}

    result, _ = backtest(files, "--from", 9, addresses=False)
    assert (result["cases"], result["pr_auc"]) == (0, None)


def test_mistakes_get_one_line_with_the_fix(txsift, graph, tmp_path, files):
    files.load(txsift, graph, tmp_path / "in", addresses=False)
    command = "ml", "backtest"
    assert "choose a later --from" in refusal(txsift, *command, "--from", 2)
    assert "shorter --label-delay" in refusal(txsift, *command, "--label-delay", 40)
    assert "within steps 1-9" in refusal(txsift, *command, "--from", 10)
    assert "needs --reviews" in refusal(txsift, *command, "--reviewed-only")
    assert "same file" in refusal(txsift, *command, "--out", "a", "--report", "a")
    assert txsift(*command, "--label-delay", 0).exit_code == 2
