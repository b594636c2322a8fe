from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from cypher.errors import TxsiftError
from ml import export, splits
from ml.models import fitting
from ml.models.calibration import calibrate
from ml.models.detector import adapting, hindsight, sampling, unfamiliar
from ml.models.detector.boosting import boost
from ml.models.detector.settings import TreeSettings
from ml.store import open_store
from ml.store.workers import InProcess
from tests.builders import build
from tests.ml.simulated import Files, reply

pytestmark = pytest.mark.usefixtures("few_trees")


@pytest.fixture
def store(txsift, graph, tmp_path):
    Files.simulated(tmp_path / "chain", steps=7, per_step=250).load(txsift, graph, tmp_path / "in")
    with open_store(graph, tmp_path) as store:
        store.fill(InProcess(graph), store.steps)
        yield store


def fitted(store, split, name="detector", **settings):
    return fitting.validated_fit(fitting.Choice(name, 0, settings), store, split, ablation=True)


def test_saved_and_explained_scores_are_the_scores(graph, store, tmp_path):
    detector, _ = fitted(store, splits.temporal(export.labels(graph), 6), network=False)
    # Every part, whatever validation chose.
    network, _ = fitted(store, splits.temporal(export.labels(graph), 6), "flow-magnn", epochs=1)
    trees = detector.blend.trees
    parts = {"recent": replace(trees), "recent_share": 0.3, "not_licit": replace(trees)}
    detector.blend = replace(detector.blend, network_share=0.35, ceiling=0.3, **parts)
    detector.encoder = network.encoder
    detector.save(tmp_path)
    loaded = hindsight.HindsightDetector("detector", 0)
    loaded.load(tmp_path)
    scores = detector.score(store, 7)
    np.testing.assert_array_equal(loaded.score(store, 7), scores)
    rows = np.argsort(scores)[[0, -1]]
    why = loaded.explain(store, 7, rows)
    np.testing.assert_allclose(expit(why.base + why.contributions.sum(axis=1)), scores[rows])
    effects = pd.DataFrame(why.contributions, columns=why.features)
    assert (effects["unfamiliar"] > 0).tolist() == [True, False] and effects["magnn_logit"].all()
    assert loaded.explain(store, 7, np.array([], int)).contributions.shape[0] == 0
    assert loaded.attention(store, 7, rows[1])["weight"].sum() == pytest.approx(1)
    groups = {row.group for row in detector.findings.ablation}
    assert groups >= {"earlier labels", "metapaths", "supplied columns"}

    # A step that was trained on is scored without its own labels, or later ones.
    everything = loaded.score(store, 4)
    earlier = {step: known for step, known in loaded.memory.by_step.items() if step < 4}
    loaded.memory = replace(loaded.memory, by_step=earlier)
    np.testing.assert_array_equal(loaded.score(store, 4), everything)

    retired = replace(trees, columns=["retired", *trees.columns[1:]])
    loaded.blend = replace(loaded.blend, trees=retired)
    with pytest.raises(TxsiftError, match="another release"):
        loaded.score(store, 7)


@pytest.mark.parametrize("kind", ["temporal", "random"])
def test_validation_is_ranked_without_its_labels(graph, store, kind):
    split = splits.for_training(export.label_history(graph), store.steps, kind, None)
    rows = split.rows
    flipped = rows.assign(label=rows["label"].mask(rows["part"] != "train", 1 - rows["label"]))
    (_, first), (_, second) = (
        fitted(store, replace(split, rows=r), unfamiliar=0) for r in (rows, flipped)
    )
    first, second = (pd.Series(np.concatenate([*one.values()])) for one in (first, second))
    assert first.nunique() > 20
    assert first.rank().equals(second.rank())


@pytest.mark.parametrize("helps", [True, False])
def test_with_supplied_columns_unfamiliarity_is_dropped_if_it_harms(
    graph, store, monkeypatch, helps
):
    def skill(examples, blend):
        return float((getattr(blend, "not_licit", None) is not None) == helps)

    monkeypatch.setattr("ml.models.detector.fitting._pr_auc", skill)
    detector, _ = fitted(store, splits.temporal(export.labels(graph), 6))

    assert (detector.blend.not_licit is not None, detector.blend.ceiling > 0) == (helps, helps)
    assert not detector.settings.extra_trees


@pytest.mark.parametrize("helps", [True, False])
def test_the_network_is_part_of_the_score_only_if_it_helps(graph, tmp_path, monkeypatch, helps):
    random = np.random.default_rng(0)
    ids = [f"t{n}" for n in range(600)]
    labels = dict(zip(ids, random.integers(2, size=600).tolist(), strict=True))
    build(
        graph,
        steps={tx: n % 4 + 1 for n, tx in enumerate(ids)},
        classes=labels,
        own={tx: {"value": label + random.normal()} for tx, label in labels.items()},
    )

    class Network:
        def encode(self, example):
            label = example.subgraph.txs["id"].map(labels).to_numpy()
            return SimpleNamespace(logits=(4 if helps else -4) * label)

    monkeypatch.setattr("ml.models.detector.network.fit_network", lambda *_: Network())
    with open_store(graph, tmp_path) as store:
        store.fill(InProcess(graph), store.steps)
        detector, _ = fitted(store, splits.temporal(export.labels(graph), 4), network=True)
        unasked, _ = fitted(store, splits.temporal(export.labels(graph), 4))
    assert detector.findings.stacking.used is helps
    assert (detector.encoder is not None, detector.blend.network_share) == (helps, 0.35 * helps)
    assert (unasked.findings.stacking, unasked.attention(store, 4, 0)) == (None, None)


@pytest.mark.parametrize("changes", [True, False])
def test_the_newest_cases_count_more_only_when_cases_have_changed(changes):
    """The first column marks the cases, or in the last step perhaps the second."""
    random, steps = np.random.default_rng(0), range(12)
    targets = dict.fromkeys(steps, np.repeat(np.int8([1, 0]), [20, 200]))

    def inputs(step):
        x = random.normal(size=(220, 2))
        x[:20, int(changes and step >= 11)] += 4
        return pd.DataFrame(x, columns=["old", "new"])

    examples, settings = sampling.sample(targets, inputs, 0, 200), TreeSettings(feature_fraction=1)
    found = adapting.recent_trees(examples, settings, 0)

    assert (found is not None) == changes
    if changes:
        (recent, share), later = found, inputs(12)
        usual = boost(examples, settings, 0)
        assert share > 0.3
        assert recent.log_odds(later)[:20].mean() > usual.log_odds(later)[:20].mean() + 0.5


@given(st.floats(-30, 30), st.floats(0, 1), st.floats(0, 0.9))
def test_being_unfamiliar_never_takes_a_score_past_the_ceiling(log_odds, not_licit, ceiling):
    before = expit(log_odds)
    [after] = expit(unfamiliar.raised(np.array([log_odds]), np.array([not_licit]), ceiling))
    assert before - 1e-12 <= after <= max(before, ceiling) + 1e-12


def test_unfamiliar_transactions_rank_above_known_ones_and_raise_no_alert(txsift, graph, tmp_path):
    """Cases lie at 1, licit labels at 0, and the unlabelled and the last step's cases at -1."""
    kinds = [1] * 20 + [0] * 60 + [-1] * 120
    txs = {f"t{step}-{n}": (step, kind) for step in range(1, 6) for n, kind in enumerate(kinds)}
    build(
        graph,
        steps={tx: step for tx, (step, _) in txs.items()},
        classes={tx: kind for tx, (_, kind) in txs.items() if kind >= 0},
        own={tx: {"x": -abs(kind) if step == 5 else kind} for tx, (step, kind) in txs.items()},
    )
    results = []
    for ceiling in (0, 0.3):
        reply(txsift, "ml", "train", "--until", 4, "--no-compare", "--set", f"unfamiliar={ceiling}")
        results.append(
            (reply(txsift, "ml", "eval")["pr_auc"], reply(txsift, "ml", "score")["alerts"])
        )
    assert results == [(0.25, 0), (1, 0)]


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
    found = sampling.sample(targets, lambda _: pd.DataFrame({"x": range(2105)}), 0, 200)
    by_label = found.rows.groupby("label")["stands_for"]
    assert by_label.size().to_dict() == {0: pytest.approx(4000, rel=0.05), 1: 100}
    assert by_label.sum().to_dict() == {0: pytest.approx(40_000, rel=0.05), 1: 100}
    assert found.x["x"].equals(found.rows["position"])
