from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from sklearn.metrics import average_precision_score, f1_score

from ml.evaluation import metrics
from ml.evaluation import tested as subjects
from ml.experiments.comparing import compare
from ml.report.comparison import write_comparison
from ml.splits import cut
from tests.ml.simulated import Files, refusal, reply, scored


def random_rows(seed, skill, steps=8, size=200):
    """`skill` is one number, or one for each step. The same `seed` gives the same noise."""
    step, label = np.repeat(np.arange(1, steps + 1), size), np.tile(np.arange(size) % 5 == 0, steps)
    noise = np.random.default_rng(seed).normal(size=len(step))
    score = (label * np.broadcast_to(skill, steps)[step - 1] + noise).round(2)
    columns = {"step": step, "label": label * 1, "score": score, "alert": score > 1}
    return pd.DataFrame(columns).assign(id=np.arange(len(step)).astype(str))


def subject(name, rows, folder):
    return subjects.Tested(
        [subjects.Scored("scores", name, rows)], cut(rows, 0, 0), None, None, folder, name
    )


@settings(max_examples=20)
@given(st.integers(0, 99), st.lists(st.integers(0, 3), min_size=4, max_size=4).filter(any))
def test_repeating_steps_equals_measuring_their_copies(seed, repeats):
    rows = random_rows(seed, 1, steps=4, size=20)
    copies = rows.loc[rows.index.repeat(np.array(repeats)[rows["step"] - 1])]
    [found] = metrics.with_steps_repeated(rows, np.array([repeats])).to_dict("records")
    assert found["pr_auc"] == pytest.approx(
        average_precision_score(copies["label"], copies["score"])
    )
    assert found["f1"] == pytest.approx(f1_score(copies["label"], copies["alert"]))


def test_intervals_are_paired_and_resample_whole_steps(tmp_path):
    usual = np.linspace(0.3, 2.5, 8)
    skills = {
        "first": usual,
        "always a little better": usual + 0.1,
        "better in one step": usual + np.eye(8)[0] * 5,
    }
    result = compare([subject(n, random_rows(0, s), tmp_path) for n, s in skills.items()], None)
    first, steady, lucky = (one["rates"]["pr_auc"] for one in result.models)

    assert first["interval"][0] < steady["value"] < first["interval"][1]
    assert 0 < steady["difference_interval"][0] < steady["difference"]
    assert lucky["difference"] > steady["difference"] and lucky["difference_interval"][0] <= 0
    assert result.looks == 3


def test_names_stay_text_in_every_file(tmp_path):
    name = r"=a_b|<i>c</i> & \input{d} 5%"
    rows = random_rows(0, 1, steps=3)
    result = compare([subject(n, rows, tmp_path) for n in (name, "other")], None)
    write_comparison(tmp_path, result, None)

    html = MarkdownIt("commonmark").enable("table").render((tmp_path / "comparison.md").read_text())
    assert (
        html.count("<table>") == 3 and html.count(r"=a_b|&lt;i&gt;c&lt;/i&gt; &amp; \input{d}") == 3
    )
    latex = (tmp_path / "comparison.tex").read_text()
    assert latex.count(r" 5\%") == 3 and r"\input" not in latex and "<i>" not in latex
    assert pd.read_csv(tmp_path / "by_step.csv")["name"][0] == f"'{name}"
    assert "There are no intervals" in result.notes[0]


def test_runs_files_and_models_are_measured_on_what_they_share(txsift, graph, tmp_path):
    Files.simulated(tmp_path / "chain", steps=7, per_step=200).load(txsift, graph, tmp_path / "in")
    early = reply(txsift, "ml", "train", "--model", "svm", "--until", 3)["run"]
    assert "only one model" in refusal(txsift, "ml", "compare")
    run = reply(txsift, "ml", "train", "--model", "logistic", "--until", 5)["run"]
    expected = reply(txsift, "ml", "eval")
    scored(txsift, path := tmp_path / "theirs.csv")
    trained = ("--model", "forest", "--set", "trees=3", "--seeds", 2)

    result = reply(txsift, "ml", "compare", run, path, early, *trained)

    own, file, _, forest = result["models"]
    assert (result["steps"], result["cases"]) == ([6, 7], expected["cases"])
    assert own["rates"]["pr_auc"]["value"] == pytest.approx(expected["pr_auc"])
    assert [part["rates"]["f1"] for part in own["per_step"]] == [
        s["f1"] for s in expected["per_step"]
    ]
    assert (file["name"], file["rates"]["f1"]["difference"]) == ("theirs.csv", 0)
    assert forest["seeds"] == 2 and forest["rates"]["pr_auc"]["sd"] > 0
    assert "not trained on the same labels" in " ".join(result["notes"])
    assert all(Path(name).stat().st_size for name in result["files"])
    assert reply(txsift, "ml", "use")["run"] == run
    assert "has the setting 'C'" in refusal(txsift, "ml", "compare", run, *trained, "--set", "C=1")
