import json
import signal

import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from cypher.errors import TxsiftError
from ml.experiments.search_space import search_space
from ml.models import MODELS, entry
from tests.ml.simulated import Files, reply
from tests.processes import ROOT, finish

TUNE = ("ml", "tune", "--model", "tests.ml.models.own:Threshold", "--until", 6, "--origins", 2)


@pytest.mark.long
def test_a_killed_search_resumes_and_reads_no_test_label(
    txsift, graph, server, tmp_path, monkeypatch
):
    files = Files.simulated(tmp_path / "chain", steps=8, per_step=200)
    files.load(txsift, graph, tmp_path / "all")
    log, command = tmp_path / "fits", (*TUNE, "--trials", 3, "--set", "fatal=6")
    settings = server.environment | {"TXSIFT_WORKSPACE": tmp_path / "workspace", "TXSIFT_FITS": log}
    assert finish(["txsift", *command], settings, ROOT).returncode == -signal.SIGKILL

    monkeypatch.setenv("TXSIFT_FITS", str(log))
    resumed = reply(txsift, *command)

    # The settings as given and three trials, at two origins. The second trial was fitted twice.
    fits = [line.split() for line in log.read_text().splitlines()]
    assert [last for _, last in fits] == ["3", "5"] * 5 and fits[4:6] == fits[6:8]
    assert resumed["resumed"] == 1
    assert [origin["measured"] for origin in resumed["origins"]] == ["steps 4-5", "step 6"]
    results = [one["pr_auc"] for one in (resumed["start"], *resumed["trials"])]
    assert len(set(results)) == 4 and resumed["best"]["pr_auc"] == max(results)
    assert not (tmp_path / "workspace/runs/looks.json").exists()

    monkeypatch.setenv("TXSIFT_WORKSPACE", str(tmp_path / "a %20 b"))
    files.relabelled({"1": "2", "2": "1"}, after=6).load(txsift, graph, tmp_path / "flipped")
    assert reply(txsift, *command)["trials"] == resumed["trials"]
    trained = reply(txsift, *resumed["command"].split()[1:], "--no-compare")
    assert trained["options"]["settings"] == {"fatal": 6} | resumed["best"]["settings"]

    refusing = (
        "--model",
        "sklearn.tree:DecisionTreeClassifier",
        "--search",
        "criterion=no,none_such",
    )
    failed = reply(txsift, "ml", "tune", *refusing, "--trials", 1, "--origins", 1)
    assert "criterion" in json.dumps(failed["trials"][0]["error"]) and failed["best"]["number"] == 0


def space(model="detector", fixed=None, **asked):
    return search_space(entry(model).settings(model), model, fixed or {}, asked)


def test_ranges_take_the_type_of_their_setting():
    assert space(leaves="4..40", feature_fraction="0.5 .. 1", network="true,None") == {
        "leaves": IntDistribution(4, 40, log=True),
        "feature_fraction": FloatDistribution(0.5, 1),
        "network": CategoricalDistribution([True, None]),
    }
    assert space("svm", C="1..5") == {"C": FloatDistribution(1, 5)}
    assert "leaves" in space() and "leaves" not in space(fixed={"leaves": 8})


@pytest.mark.parametrize("model", [*MODELS, "magnn+boosting", "gcn+svm"])
def test_every_model_offers_a_valid_search(model):
    assert space(model)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("9..4", "the lower first"), ("1..9", "leaves=1"), ("9", "two or more"), ("a..b", "leaves=a")],
)
def test_a_wrong_range_is_refused(text, cause):
    with pytest.raises(TxsiftError, match=cause):
        space(leaves=text)
