"""`--model MODULE:CLASS`, `--set` and `--seeds`."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from cypher.errors import TxsiftError
from ml import models
from ml.models import outside, saving
from ml.options import TrainOptions
from tests.builders import build
from tests.ml.simulated import Files, refusal, reply, scored

OWN = "tests.ml.models.own"
TRAIN = ("ml", "train", "--no-compare", "--model")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return Files.simulated(tmp_path_factory.mktemp("chain"), steps=6, per_step=200)


@pytest.fixture
def loaded(txsift, graph, files, tmp_path):
    files.load(txsift, graph, tmp_path / "in")


def test_a_model_that_searches_for_labels_finds_only_those_it_may_learn(txsift, loaded, tmp_path):
    cheat = f"{OWN}:Cheat"
    for split in ("temporal", "random"):
        # With a baseline, whose memos hold labels.
        reply(txsift, "ml", "train", "--model", cheat, "--split", split)
        result = reply(txsift, "ml", "eval", "--model", cheat)
        assert (result["roc_auc"], result["validation"]["roc_auc"]) == (0.5, 0.5)
    trained_on = scored(txsift, tmp_path / "scores.csv", "--model", cheat)
    assert set(trained_on["score"]) == {0, 0.5, 1}

    replay = reply(txsift, "ml", "backtest", "--model", cheat, "--from", 4)
    assert {step["roc_auc"] for step in replay["per_step"]} == {0.5}


def test_a_random_split_of_positives_hides_its_test_cases_among_the_unlabelled(
    txsift, graph, files, tmp_path
):
    files.relabelled({"2": "unknown"}).load(txsift, graph, tmp_path / "in")
    reply(txsift, *TRAIN, f"{OWN}:Cheat", "--split", "random")
    assert reply(txsift, "ml", "eval", "--model", f"{OWN}:Cheat")["roc_auc"] == 0.5
    reply(txsift, *TRAIN, "logistic", "--split", "random")
    assert reply(txsift, "ml", "eval")["roc_auc"] > 0.7


def test_a_saved_run_imports_only_what_the_user_names(txsift, loaded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("marked.py").write_text(f"open('imported', 'w').close()\nfrom {OWN} import Threshold\n")
    name = "marked:Threshold"
    run = reply(txsift, *TRAIN, name, "--set", "power=2")
    expected = reply(txsift, "ml", "eval", "--model", name)
    Path("imported").unlink()
    del sys.modules["marked"]

    for command in ("eval", "score", "report", "explain", "compare"):
        assert f"add --model {name}" in refusal(txsift, "ml", command)
    assert "not forest" in refusal(txsift, "ml", "eval", "--model", "forest")
    assert reply(txsift, "ml", "runs")[0]["model"] == name
    # Nor as a baseline of a run that is of another model.
    manifest = Path(run["folder"]) / "run.json"
    saved = json.loads(text := manifest.read_text())
    saved["options"]["model"] = "forest"
    saved["models"].insert(0, saved["models"][0] | {"name": "forest"})
    manifest.write_text(json.dumps(saved))
    assert f"add --model {name}" in refusal(txsift, "ml", "eval")
    assert not Path("imported").exists()

    manifest.write_text(text)
    info = tmp_path / "marked-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: marked\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[txsift.models]\nrecord = {name}\n")
    monkeypatch.setattr(outside, "installed", outside.installed.__wrapped__)
    monkeypatch.syspath_prepend(tmp_path)
    assert reply(txsift, "ml", "eval") == expected
    assert models.canonical("Record") == name


def test_a_saved_model_may_not_name_code_of_other_packages(tmp_path):
    import skops.io

    skops.io.dump({"run": json.loads}, tmp_path / saving.FILE)
    with pytest.raises(ValueError, match=r"holds a json\.loads"):
        saving.load(tmp_path, "mine:Model")
    with pytest.raises(TxsiftError, match="its own `save`"):
        saving.save({"run": json.loads}, tmp_path, "mine:Model")


@pytest.mark.parametrize(
    ("name", "setting"),
    [(f"{OWN}:pipeline", "linearsvc__C=0.01"), ("lightgbm:LGBMClassifier", "n_estimators=9")],
)
def test_any_classifier_trains_and_gives_reasons(txsift, loaded, tmp_path, name, setting):
    run = reply(txsift, *TRAIN, name, "--set", setting, "--alerts-per-step", 2)
    key, value = setting.split("=")
    assert run["models"][0]["settings"][key] == json.loads(value)
    assert reply(txsift, "ml", "eval", "--model", name)["roc_auc"] > 0.7
    top = scored(txsift, tmp_path / "scores.csv", "--model", name).iloc[0]
    why = reply(txsift, "ml", "explain", top["id"], "--model", name)
    assert why["output"] == pytest.approx(top["score"]) and why["contributions"][0]["words"]


def test_a_network_gets_the_edges_and_its_settings(txsift, graph, tmp_path):
    random = np.random.default_rng(0)
    labels = dict(enumerate(random.integers(2, size=160).tolist()))
    build(
        graph,
        steps={f"{kind}{n}": 1 + n // 40 for n in labels for kind in "tp"},
        classes={f"t{n}": label for n, label in labels.items()},
        own={f"t{n}": {"x": 0} for n in labels} | {f"p{n}": {"x": y} for n, y in labels.items()},
        flows=[(f"p{n}", f"t{n}") for n in labels],
    )
    name, found = f"{OWN}:Parents", []
    for scale in (1, 0):
        reply(txsift, *TRAIN, name, "--set", f"scale={scale}", "--set", "learning_rate=0.1")
        found.append(reply(txsift, "ml", "eval", "--model", name)["roc_auc"])
    assert found == [1, 0.5]
    assert "No SHAP value" in txsift("ml", "explain", "t159", "--model", name).stdout
    assert "no SHAP values" in refusal(txsift, "ml", "explain", "--model", name)


def test_seeds_give_the_mean_and_spread_of_separate_runs(txsift, loaded):
    options = ("small-forest", "--set", "trees=3")
    alone = []
    for seed in (7, 8):
        reply(txsift, *TRAIN, *options, "--seed", seed)
        alone.append(reply(txsift, "ml", "eval"))
    run = reply(txsift, *TRAIN, *options, "--seed", 7, "--seeds", 2)
    result, values = reply(txsift, "ml", "eval"), [one["pr_auc"] for one in alone]

    assert values[0] != values[1] and result["pr_auc"] == values[0]
    expected = {"mean": np.mean(values), "sd": np.std(values, ddof=1), "values": values}
    assert result["seeds"]["rates"]["pr_auc"] == {k: pytest.approx(v) for k, v in expected.items()}
    assert [one["looks"] for one in (*alone, result, reply(txsift, "ml", "eval"))] == [1, 2, 3, 3]
    assert (run["earlier_looks"], run["validation_seeds"]["seeds"]) == (2, [7, 8])

    replay = reply(txsift, "ml", "backtest", "--model", *options, "--seeds", 2)
    assert replay["seeds"]["rates"]["pr_auc"]["sd"] > 0 and replay["looks"] == 4


def test_a_setting_reaches_the_encoder_and_the_classifier_and_its_baseline(txsift, loaded):
    given = ("epochs=1", "classifier_learning_rate=0.5", "rounds=2")
    run = reply(txsift, "ml", "train", "--model", "magnn+boosting", *(f"--set={s}" for s in given))
    own, baseline = (model["settings"] for model in run["models"])
    assert (own["learning_rate"], baseline["learning_rate"], baseline["rounds"]) == (0.003, 0.5, 2)
    from ml.runs import Run

    model = Run.open(Path(run["folder"]).parent).model()
    assert (len(model.encoder.history), len(model.classifier.trees.roots)) == (1, 2)


@pytest.mark.parametrize(
    ("scores", "cause"), [("[]", "one for each"), ("[2]", "the score 2 in step 3")]
)
def test_wrong_scores_are_refused(txsift, loaded, scores, cause):
    assert cause in refusal(txsift, *TRAIN, f"{OWN}:Broken", "--set", f"scores={scores}")
    assert reply(txsift, "ml", "runs") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere:Net"], "there is no module nowhere"),
        ([f"{OWN}:Absent"], "has no attribute 'Absent'"),
        (["./models.py:Net"], "write models:Net"),
        (["os:getcwd"], "not a subclass"),
        (["subprocess:Popen"], "not a subclass"),
        ([f"{OWN}:Unfinished"], "lacks the method score"),
        (["sklearn.linear_model:Ridge"], "is not a classifier"),
        (["sklearn.ensemble:VotingClassifier"], "make an instance"),
        (["forest", "--set", "tree=3"], "did you mean trees?"),
        (["forest", "--set", "trees=0"], "trees=0: Input should be greater"),
        (["detector", "--set", "learning_rate=nan"], "finite number"),
        (["forest", "--set", "trees"], "takes NAME=VALUE"),
        (["forest", "--set", "trees=1", "--set", "trees=2"], "two values"),
    ],
)
def test_a_wrong_model_or_setting_is_refused_before_any_work(invoke, arguments, cause):
    assert cause in refusal(invoke, *TRAIN, *arguments)


def test_settings_are_read_as_they_are_typed():
    typed = ["a=1e-3", "b = TRUE", "learning-rate=.5", "c=(8, 4)", "d=None", "e=sqrt", "f=a=b"]
    expected = {"a": 0.001, "b": True, "learning_rate": 0.5, "c": [8, 4], "d": None}
    assert TrainOptions(settings=typed).settings == expected | {"e": "sqrt", "f": "a=b"}
