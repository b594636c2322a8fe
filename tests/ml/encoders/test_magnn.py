"""The fast MAGNN against the paper's equations, written out one instance at a time."""

import copy
from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import elu, leaky_relu

from ml.encoders import Encoder, Example
from ml.encoders.batches import Batch
from ml.encoders.magnn import MAGNN
from ml.encoders.network import ATTENTION_WIDTH, HEADS, HIDDEN
from tests.ml.encoders.graphs import random_subgraph, subgraph


def instances(graph, v):
    """{metapath: [(a, u), ...]}, straight from the edge list."""
    touching, directions = defaultdict(set), defaultdict(set)
    for tx, add, spends in graph.edges[["tx", "add", "spends"]].itertuples(index=False):
        touching[add].add(tx)
        directions[add].add(spends)
    found = {0: [], 1: [], 2: []}
    for a, txs in touching.items():
        if v in txs:
            found[[{False}, {True}, {False, True}].index(directions[a])] += [(a, u) for u in txs]
    return found


def plain(model, graph, txs, adds, rows):
    """The embeddings of `rows`, and {(v, metapath, a, u): each head's weight}."""
    h = model.tx(txs)
    # The model stores the rows of M and W by part of enc; the paper concatenates by head.
    readout = model.readout.view(3, HEADS, HIDDEN, -1).transpose(0, 1).flatten(0, 2)
    m, w = readout[:, :ATTENTION_WIDTH], readout[:, ATTENTION_WIDTH:]
    by_metapath, weights = h.new_zeros(3, len(rows), HEADS * 3 * HIDDEN), {}
    for position, v in enumerate(rows):
        for p, pairs in instances(graph, v).items():
            if not pairs:
                continue
            a, u = (list(nodes) for nodes in zip(*pairs, strict=True))
            r1, r2 = model.relations[p]
            t = adds[a] @ model.address[p, :-1] + model.address[p, -1]
            encoded = torch.cat([h[v] + t * r1, t, h[u] + t * r2], 1)  # Equation 3
            alpha = torch.softmax(leaky_relu(encoded @ model.heads[p].flatten(0, 1)), 0)
            heads = [elu(alpha[:, k] @ encoded) for k in range(HEADS)]
            by_metapath[p, position] = torch.cat(heads)  # Equation 2
            weights |= {(v, p, *pair): row for pair, row in zip(pairs, alpha.detach(), strict=True)}
    summaries = torch.tanh(by_metapath @ m + model.metapaths.bias).mean(1)  # Equation 4
    beta = torch.softmax(summaries @ model.metapaths.query, 0)  # Equation 5
    fused = sum(beta[p] * by_metapath[p] for p in range(3))
    return elu(fused @ w + model.bias), weights


def compare(graph, rows, seed=0, sharpness=1.0, dtype=torch.float64, tolerance=1e-9):
    """Outputs and gradients, relative to the largest of each. The reference is always float64."""
    torch.manual_seed(seed)
    reference = MAGNN(5, 4).double()
    with torch.no_grad():
        reference.heads *= sharpness
        reference.bias.normal_()
        reference.metapaths.bias.normal_()
    fast = copy.deepcopy(reference).to(dtype)
    txs, adds = torch.randn(len(graph.txs), 5), torch.randn(len(graph.adds), 4)
    layout = MAGNN.layout(graph, np.array(rows))

    expected, _ = plain(reference, graph, txs.double(), adds.double(), rows)
    actual = fast(txs[layout["txs"]].to(dtype), adds[layout["adds"]].to(dtype), layout)
    direction = torch.randn_like(expected)
    (expected * direction).sum().backward()
    (actual * direction).sum().backward()

    pairs = {"embeddings": (actual, expected)}
    for name, parameter in reference.named_parameters():
        gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        pairs[name] = fast.get_parameter(name).grad, gradient
    for name, (ours, theirs) in pairs.items():
        assert (ours - theirs).abs().max() <= tolerance * (theirs.abs().max() + 1e-3), name


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    txs=st.integers(1, 14),
    addresses=st.integers(1, 12),
    edges=st.integers(0, 50),
    sharpness=st.sampled_from([1, 10]),
)
def test_outputs_and_gradients_on_random_graphs(seed, txs, addresses, edges, sharpness):
    random = np.random.default_rng(seed)
    rows = random.permutation(txs)[: random.integers(1, txs + 1)].tolist()
    compare(random_subgraph(random, txs, addresses, edges), rows, seed, sharpness)


@pytest.mark.parametrize(
    ("sharpness", "dtype", "tolerance"),
    [(1e3, torch.float64, 1e-8), (1e5, torch.float64, 1e-6), (300, torch.float32, 2e-3)],
)
def test_logits_too_large_for_exp(sharpness, dtype, tolerance):
    graph = random_subgraph(np.random.default_rng(1), 20, 9, 70)
    compare(graph, list(range(20)), 1, sharpness, dtype, tolerance)


def test_float32_beside_a_hub():
    hub = [(tx, 0, tx % 2) for tx in range(20_000)]
    beside = [(0, 1, 0), (20_000, 1, 1), (20_001, 2, 0), (20_001, 2, 1), (1, 3, 0), (20_000, 3, 0)]
    graph = subgraph(20_002, hub + beside)
    compare(graph, [0, 1, 19_999, 20_000, 20_001], 2, 3, torch.float32, 2e-5)


def test_attention_is_the_equations_weight_of_each_instance():
    random = np.random.default_rng(4)
    graph = random_subgraph(random, 8, 9, 40)
    example = Example(graph, random.normal(size=(8, 5)), None, None, random.normal(size=(9, 4)))
    encoder = Encoder("magnn", 5, 4, True).eval()
    encoder.network.metapaths.total += torch.tensor([1.0, 2.0, 5.0]).log()
    everything = Batch.of(example, np.arange(8), MAGNN)
    txs, adds = torch.from_numpy(everything.txs), torch.from_numpy(everything.adds)
    _, weights = plain(encoder.network, graph, txs, adds, [3])
    assert {p for _, p, _, _ in weights} == {0, 1, 2}

    found = encoder.attention(example, 3)

    assert found["weight"].is_monotonic_decreasing
    assert found.set_index(["metapath", "address", "neighbour"])["weight"].to_dict() == {
        ("ABC"[p], str(a), f"t{u}"): pytest.approx(
            heads.numpy().mean() * [1, 2, 5][p] / 8, rel=1e-4
        )
        for (_, p, a, u), heads in weights.items()
    }


def test_a_transaction_with_no_address_attends_to_nothing():
    example = Example(subgraph(2, [(0, 0, 1)]), np.ones((2, 5)), address_features=np.ones((1, 4)))
    assert Encoder("magnn", 5, 4, True).eval().attention(example, 1).empty
