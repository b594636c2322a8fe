"""What holds for every encoder."""

import pickle
import subprocess
import sys
import weakref
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from safetensors.torch import save
from sklearn.linear_model import LogisticRegression

from cypher.errors import InputError, TxsiftError
from ml.encoders import (
    EMBEDDING_WIDTH,
    ENCODERS,
    Encoder,
    Example,
    Training,
    Unavailable,
    device,
    fit,
)
from ml.encoders.batches import Batch
from ml.subgraph import UNKNOWN
from tests.ml.encoders.graphs import random_example, subgraph

EVERY = list(ENCODERS)
HOMOGENEOUS = [name for name in EVERY if not ENCODERS[name].needs_addresses]
EVOLVING = [name for name in EVERY if name.startswith("evolve")]
BRIEF = Training(epochs=1)


def course():
    return [random_example(0, 1), random_example(0, 2), random_example(0, 3, "val")]


@cache
def fitted(name):
    return fit(name, course(), BRIEF)


def assert_same(first, second, tolerance=1e-5):
    for ours, theirs in zip(first, second, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


def telling_neighbours(step, addresses):
    """Each labelled transaction is noise, and has one neighbour whose feature is the label."""
    random, n = np.random.default_rng(step), 60
    labels = np.append(random.integers(2, size=n), np.full(n, UNKNOWN))
    features = random.normal(size=(2 * n, 3))
    features[:, 0] = np.append(np.zeros(n), 2 * labels[:n] - 1)
    edges = [(tx, tx % n, tx < n) for tx in range(2 * n)] if addresses else []
    graph = subgraph(2 * n, edges, [] if addresses else [(n + tx, tx) for tx in range(n)], step)
    return Example(graph, features, train=labels)


@pytest.mark.parametrize(
    ("name", "addresses"),
    [(name, True) for name in EVERY] + [(name, False) for name in HOMOGENEOUS],
)
def test_it_learns_what_only_the_neighbours_know(name, addresses):
    *train, test = (telling_neighbours(step, addresses) for step in range(1, 7))
    encoder = fit(name, train, Training(epochs=4))

    def accuracy(inputs):
        x = np.vstack([inputs(example)[:60] for example in train])
        y = np.concatenate([example.train[:60] for example in train])
        return LogisticRegression().fit(x, y).score(inputs(test)[:60], test.train[:60])

    assert accuracy(lambda e: e.features) < 0.7
    assert accuracy(lambda e: np.hstack([e.features, encoder.encode(e).embeddings])) > 0.95
    assert np.mean((encoder.encode(test).logits[:60] > 0) == test.train[:60]) > 0.9


def test_many_steps_get_fewer_epochs(monkeypatch):
    monkeypatch.setattr("ml.encoders.fitting.MAX_UPDATES", 30)
    steps = [random_example(0, step) for step in range(1, 16)]

    assert fit("magnn", steps, Training(epochs=20)).epochs == 2


def test_a_step_with_very_many_labels_keeps_all_of_its_rare_class(monkeypatch):
    monkeypatch.setattr("ml.encoders.fitting.MAX_TARGETS", 5)
    labels = np.array([1] * 3 + [0] * 57 + [UNKNOWN] * 60)
    targets, of = [], Batch.of
    monkeypatch.setattr(Batch, "of", lambda e, rows, n: targets.append(rows) or of(e, rows, n))

    fit("magnn", [replace(telling_neighbours(1, True), train=labels)], BRIEF)

    assert [labels[rows].tolist() for rows in targets] == [[1] * 3 + [0] * 5]


@pytest.mark.parametrize("name", EVERY)
def test_every_parameter_gets_a_gradient(name):
    encoder = pickle.loads(pickle.dumps(fitted(name))).train()
    encoder.zero_grad()
    encoder.network.restart()
    encoder(Batch.of(random_example(1), np.arange(150), type(encoder.network)))[1].sum().backward()
    assert [n for n, p in encoder.named_parameters() if p.grad is None or not p.grad.any()] == []


@pytest.mark.parametrize("name", EVERY)
def test_a_score_does_not_depend_on_what_else_is_scored(name):
    encoder, example = fitted(name), random_example(1, 6)
    together = encoder.encode(example)
    encoder.encode(random_example(2, 5))

    assert together.embeddings.shape == (150, EMBEDDING_WIDTH)
    for rows in ([7], [90, 3, 90], []):
        assert_same(encoder.encode(example, rows), [part[rows] for part in together])


@pytest.mark.parametrize("name", EVERY)
def test_a_score_does_not_depend_on_the_order_of_rows(name):
    example, random = random_example(1, 4), np.random.default_rng(0)
    graph, moved = example.subgraph, random.permutation(150)
    assert graph.edges.groupby("add")["tx"].nunique().max() > 32
    tx, add, spends = (graph.edges[column].to_numpy() for column in ("tx", "add", "spends"))
    edges = np.column_stack([moved[tx], random.permutation(len(graph.adds))[add], spends])
    shuffled = Example(
        subgraph(150, random.permutation(edges), moved[graph.flows.to_numpy()], 4),
        example.features[np.argsort(moved)],
    )
    assert_same(fitted(name).encode(shuffled, moved), fitted(name).encode(example))


@pytest.mark.parametrize("name", EVERY)
def test_a_saved_encoder_gives_the_same_scores(name, tmp_path):
    fitted(name).save(tmp_path / "encoder")
    loaded = Encoder.load(tmp_path / "encoder")

    assert (loaded.name, loaded.epochs, loaded.history) == (name, 1, fitted(name).history)
    for example in (random_example(1, 2), random_example(1, 9)):
        assert_same(loaded.encode(example), fitted(name).encode(example), 0)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("txs", [0, 1, 3])
def test_a_step_with_no_edges_gets_finite_scores(name, txs):
    embeddings, logits = fitted(name).encode(Example(subgraph(txs, step=5), np.ones((txs, 3))))
    assert (embeddings.shape, np.isfinite(logits).tolist()) == (
        (txs, EMBEDDING_WIDTH),
        [True] * txs,
    )


@pytest.mark.parametrize("name", EVERY)
def test_later_steps_change_nothing_before_them(name):
    longer = fit(name, [*course(), random_example(5, 4, None), random_example(5, 5, None)], BRIEF)
    assert_same(longer.encode(random_example(1, 4)), fitted(name).encode(random_example(1, 4)), 0)


@pytest.mark.parametrize("name", EVERY)
def test_a_busy_address_costs_its_edges_not_their_square(name):
    size = 20_000  # 400 million instances
    graph = subgraph(size, [(tx, 0, tx % 2) for tx in range(size)], step=4)
    logits = fitted(name).encode(Example(graph, np.arange(3.0 * size).reshape(-1, 3) % 4)).logits
    assert np.isfinite(logits).all()
    assert logits.std() > 0


@pytest.mark.parametrize("name", EVOLVING)
def test_evolvegcn_weights_change_from_step_to_step(name):
    network = fitted(name).network
    for layer in (network.first, network.second):
        assert list(layer.after) == [1, 2, 3]
        weights = torch.stack([layer.initial, *layer.after.values()])
        assert weights.diff(dim=0).flatten(1).norm(dim=1).min() > 0.1
    example = random_example(1, 4)
    later = replace(example, subgraph=replace(example.subgraph, step=5))
    assert (
        np.abs(fitted(name).encode(example).logits - fitted(name).encode(later).logits).max() > 1e-3
    )


@pytest.mark.parametrize("name", EVOLVING)
def test_only_evolvegcn_h_carries_an_earlier_steps_nodes_forward(name):
    first, second = (
        fit(name, [*course(), random_example(seed, 4, None)], BRIEF).encode(random_example(1, 5))
        for seed in (1, 2)
    )
    assert np.array_equal(first.logits, second.logits) == (name == "evolvegcn-o")


def test_missing_and_extreme_features_get_finite_scores():
    example = random_example(0)
    features = np.column_stack([example.features, np.full(150, np.nan), np.full(150, 7)])
    features[:5, 0] = np.nan, np.inf, -np.inf, 1e300, 2.1e15
    features[5] = np.nan
    encoder = fit("magnn", [replace(example, features=features)], BRIEF)
    before = encoder.encode(replace(example, features=features))

    features[:, 3:] = 1e9  # training said nothing about these columns
    assert np.isfinite(before.embeddings).all()
    assert_same(encoder.encode(replace(example, features=features)), before, 0)


def test_validation_only_chooses_the_epoch():
    train, val = course()[:2], course()[2]
    opposite = replace(val, val=1 - val.val, features=val.features + 1)
    stopped = fit("magnn", [*train, opposite], Training(epochs=30, patience=2))

    assert stopped.epochs == np.argmin(stopped.history) + 1 == len(stopped.history) - 2
    assert_same(
        stopped.encode(val), fit("magnn", train, Training(epochs=stopped.epochs)).encode(val), 0
    )


def test_one_step_can_hold_both_parts():
    example = random_example(0, txs=300)
    held_out = np.arange(300) % 3 == 0
    train, val = (np.where(hide, UNKNOWN, example.train) for hide in (held_out, ~held_out))
    encoder = fit("magnn", [replace(example, train=train, val=val)], Training(epochs=3))
    assert np.corrcoef(encoder.encode(example).logits[held_out], val[held_out])[0, 1] > 0.4


def test_the_seed_decides_the_fit_and_nothing_else():
    state, example = torch.get_rng_state(), random_example(1, 4)
    again, other = (fit("magnn", course(), Training(seed, epochs=1)) for seed in (0, 1))

    assert torch.equal(torch.get_rng_state(), state)
    assert_same(again.encode(example), fitted("magnn").encode(example), 0)
    assert not np.allclose(other.encode(example).logits, again.encode(example).logits)


def test_steps_are_not_kept_in_memory_or_left_on_disk(tmp_path):
    alive = weakref.WeakValueDictionary()

    def steps():
        for step in range(1, 8):
            alive[step] = example = random_example(0, step)
            assert len(alive) <= 2
            yield example

    assert fit("magnn", steps(), BRIEF, tmp_path).epochs == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", [p for p in EVERY if p not in HOMOGENEOUS])
def test_metapaths_need_addresses(name):
    with pytest.raises(Unavailable, match=f"{ENCODERS[name].title} needs addresses.*txsift scrape"):
        fit(name, [telling_neighbours(1, addresses=False)])


@pytest.mark.parametrize("label", [0, 1, UNKNOWN])
def test_training_needs_both_classes(label):
    with pytest.raises(TxsiftError, match="needs illicit and other transactions"):
        fit("magnn", [replace(random_example(0), train=np.full(150, label))])


def test_without_dgl_the_baselines_say_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)
    with pytest.raises(Unavailable, match=r"GCN needs DGL.* -m pip install .*dgl==1\.1\.3$"):
        fit("gcn", course())
    assert fit("magnn", course(), BRIEF).epochs == 1


def test_importing_the_encoders_does_not_import_dgl():
    code = "import sys, ml.encoders; print('dgl' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_other_features_than_it_was_fitted_on_are_refused():
    with pytest.raises(ValueError, match="fitted on"):
        fitted("magnn").encode(replace(random_example(0), features=np.ones((150, 1))))


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path = tmp_path / "encoder"
    fitted("magnn").save(path)
    for content in (path.read_bytes()[:-9], pickle.dumps(fitted("magnn"))):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            Encoder.load(path)
    path.write_bytes(save({}, {"format": "2"}))
    with pytest.raises(InputError, match="upgrade txsift"):
        Encoder.load(path)


def test_a_gpu_that_cannot_be_used_gives_one_line_and_the_cpu(monkeypatch):
    lines = []
    monkeypatch.setattr(device.log, "warning", lambda text, *values: lines.append(text % values))
    monkeypatch.setenv("TXSIFT_DEVICE", "CUDA:99")

    assert device.training_device() == device.training_device() == "cpu"
    [line] = lines
    assert "cuda:99" in line and "\n" not in line


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("name", ["magnn", "flow-magnn"])
def test_magnn_learns_on_cuda(name):
    *train, test = (telling_neighbours(step, True) for step in range(1, 7))
    logits = fit(name, train, Training(epochs=4, device="cuda")).encode(test).logits
    assert np.mean((logits[:60] > 0) == test.train[:60]) > 0.9
