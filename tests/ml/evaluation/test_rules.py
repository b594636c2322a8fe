"""Scores must not change when something that must not matter does."""

from dataclasses import replace

import numpy as np
import pytest

from tests.ml.simulated import Files, reply, scored

UNTIL = 5
pytestmark = [
    pytest.mark.parametrize("model", ["detector --set network=true", "magnn+small-forest"]),
    pytest.mark.usefixtures("few_trees"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    files = Files.simulated(tmp_path_factory.mktemp("chain"), steps=8, per_step=250)
    source, target = (files.flows[end].map(files.steps) for end in ("txId1", "txId2"))
    assert ((source == UNTIL + 1) & (target > source)).any()
    assert ((source <= UNTIL) & (target > UNTIL)).any()
    return files


@pytest.fixture
def train(txsift, model):
    def run(until=UNTIL, seed=0):
        options = ("--model", *model.split(), "--until", until, "--seed", seed, "--no-compare")
        return reply(txsift, "ml", "train", *options)["run"]

    return run


@pytest.fixture
def scores(txsift, tmp_path):
    def run(steps):
        return scored(txsift, tmp_path / "scores.csv", "--steps", steps).set_index("id")["score"]

    return run


def assert_same(found, expected):
    assert found.nunique() > 5
    np.testing.assert_allclose(found, expected[found.index], rtol=0, atol=1e-5)


def test_later_steps_later_labels_and_step_numbers_do_not_matter(
    txsift, graph, tmp_path, files, train, scores
):
    files.load(txsift, graph, tmp_path / "all")
    train()
    expected = scores("6-8")
    assert_same(scores(7), expected)

    muddled = files.relabelled({"1": "2", "2": "unknown", "unknown": "1"}, after=UNTIL).until(7)
    muddled.load(txsift, graph, tmp_path / "muddled")
    assert_same(scores("6-7"), expected)

    later = replace(muddled, features=muddled.features.assign(step=muddled.features["step"] + 100))
    later.until(106).load(txsift, graph, tmp_path / "later")
    train(until=UNTIL + 100)
    assert_same(scores(106), expected)


@pytest.mark.long
def test_ids_and_row_order_do_not_matter(txsift, graph, tmp_path, files, train, scores):
    files.load(txsift, graph, tmp_path / "first")
    by_seed = []
    for seed in range(3):
        train(seed=seed)
        by_seed.append(reply(txsift, "ml", "eval")["pr_auc"])
    expected = scores("6-8")

    old = files.steps.index
    new = dict(
        zip(old, map("n{}".format, np.random.default_rng(0).permutation(len(old))), strict=True)
    )

    def renamed(table):
        names = table.filter(like="txId").map(new.get)
        return table.assign(**names).sample(frac=1, random_state=0)

    files.each(renamed).load(txsift, graph, tmp_path / "renamed")
    assert_same(scores("6-8"), expected.rename(new))
    train()
    # Three seeds show about half of the spread that many would.
    spread = 2 * np.ptp(by_seed)
    assert reply(txsift, "ml", "eval")["pr_auc"] == pytest.approx(np.mean(by_seed), abs=spread)
