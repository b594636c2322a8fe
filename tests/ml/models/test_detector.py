from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cypher.errors import TxsiftError
from ml import export, splits
from ml.models.calibration import calibrate
from ml.models.detector import hindsight, sampling
from ml.models.detector.stacking import StackedMagnn, fit_stacked_magnn
from ml.store import open_store
from ml.store.workers import InProcess
from tests.builders import build
from tests.ml.simulated import Files

pytestmark = pytest.mark.usefixtures("few_trees")


@pytest.fixture
def store(txsift, graph, tmp_path):
    Files.simulated(tmp_path / "chain", steps=7, per_step=250).load(txsift, graph, tmp_path / "in")
    with open_store(graph, tmp_path) as store:
        store.fill(InProcess(graph), store.steps)
        yield store


def fitted(graph, store, split):
    detector = hindsight.HindsightDetector("detector", 0)
    return detector, detector.fit(store, split, InProcess(graph))


def test_saved_and_explained_scores_are_the_scores(graph, store, tmp_path):
    detector, _ = fitted(graph, store, splits.temporal(export.labels(graph), 6))
    detector.save(tmp_path)
    loaded = hindsight.HindsightDetector("detector", 0)
    loaded.load(tmp_path)
    scores = detector.score(store, 7)
    np.testing.assert_array_equal(loaded.score(store, 7), scores)
    why = loaded.explain(store, 7, np.array([5, 2]))
    np.testing.assert_allclose(expit(why.base + why.contributions.sum(axis=1)), scores[[5, 2]])
    assert loaded.explain(store, 7, np.array([], int)).contributions.shape[0] == 0
    groups = {row.group for row in detector.findings.ablation}
    assert groups >= {"earlier labels", "metapaths", "supplied columns"}

    # A step that was trained on is scored without its own labels, or later ones.
    everything = loaded.score(store, 4)
    loaded.address_labels = {s: known for s, known in loaded.address_labels.items() if s < 4}
    np.testing.assert_array_equal(loaded.score(store, 4), everything)

    loaded.trees = replace(loaded.trees, columns=["retired", *loaded.trees.columns[1:]])
    with pytest.raises(TxsiftError, match="another release"):
        loaded.score(store, 7)


@pytest.mark.parametrize("kind", ["temporal", "random"])
def test_validation_is_ranked_without_its_labels(graph, store, no_stacking, kind):
    # Without MAGNN, which stops early on validation.
    split = splits.for_training(export.label_history(graph), store.steps, kind, None)
    rows = split.rows
    flipped = rows.assign(label=rows["label"].mask(rows["part"] != "train", 1 - rows["label"]))
    (_, first), (_, second) = (
        fitted(graph, store, replace(split, rows=r)) for r in (rows, flipped)
    )
    first, second = (pd.Series(np.concatenate([*one.values()])) for one in (first, second))
    assert first.nunique() > 20
    assert first.rank().equals(second.rank())


@pytest.mark.parametrize("helps", [True, False])
def test_a_logit_is_stacked_only_if_it_helps(graph, tmp_path, monkeypatch, helps):
    random = np.random.default_rng(0)
    ids = [f"t{n}" for n in range(600)]
    labels = dict(zip(ids, random.integers(2, size=600).tolist(), strict=True))
    build(
        graph,
        steps={tx: n % 4 + 1 for n, tx in enumerate(ids)},
        classes=labels,
        own={tx: {"value": label + random.normal()} for tx, label in labels.items()},
    )

    def logits(encoder, store, step):
        label = store.txs(step)["label"].to_numpy()
        return 4 * helps * label + random.normal(size=len(label))

    monkeypatch.setattr("ml.models.detector.stacking.logits", logits)
    monkeypatch.setattr(
        hindsight, "fit_stacked_magnn", lambda store, *_: StackedMagnn(store, None, {})
    )
    with open_store(graph, tmp_path) as store:
        store.fill(InProcess(graph), store.steps)
        detector, _ = fitted(graph, store, splits.temporal(export.labels(graph), 4))
    assert detector.findings.stacking.used is helps
    assert detector.trees.columns == ["value (supplied)", *["magnn_logit"] * helps]


def test_a_training_step_gets_its_logits_from_a_magnn_that_never_saw_its_labels(graph, store):
    split = splits.temporal(export.labels(graph), 6)
    stack = fit_stacked_magnn(store, split, 0)
    rows = split.rows
    flipped = rows.assign(label=rows["label"].mask(rows["step"] == 3, 1 - rows["label"]))
    with pytest.MonkeyPatch.context() as patch:  # the same number of epochs
        patch.setattr("ml.models.embedded.fitted_encoder", lambda *_: stack.encoder)
        other = fit_stacked_magnn(store, replace(split, rows=flipped), 0)
    np.testing.assert_allclose(other.for_training(3), stack.for_training(3), atol=1e-5)
    assert not np.allclose(other.for_training(2), stack.for_training(2), atol=1e-3)


def test_calibration_recovers_probabilities_and_keeps_the_ranking():
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 4, 20_000)
    labels = (random.random(20_000) < expit(log_odds / 2 - 1)).astype(np.int8)
    line = calibrate(log_odds, labels)
    assert line == pytest.approx((0.5, -1), abs=0.05)
    assert calibrate(log_odds, 1 - labels).slope > 0


def test_a_long_history_is_sampled_without_bias(monkeypatch):
    monkeypatch.setitem(sampling.MAX_ROWS, 0, 4000)
    targets = dict.fromkeys(range(20), np.repeat(np.int8([1, 0, -1]), [5, 2000, 100]))
    found = sampling.sample(targets, lambda _: pd.DataFrame({"x": range(2105)}), 0)
    by_label = found.rows.groupby("label")["stands_for"]
    assert by_label.size().to_dict() == {0: pytest.approx(4000, rel=0.05), 1: 100}
    assert by_label.sum().to_dict() == {0: pytest.approx(40_000, rel=0.05), 1: 100}
    assert found.x["x"].equals(found.rows["position"])
