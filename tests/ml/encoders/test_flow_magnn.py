"""Flow-MAGNN against its equations, written out one instance at a time."""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import elu, leaky_relu

from ml.encoders.flow_magnn import FlowMAGNN
from tests.ml.encoders.graphs import random_subgraph


def instances(graph, v):
    """For each metapath its (address, neighbour) pairs. An output to a sender is only change."""
    edges = graph.edges[["tx", "add", "spends"]].to_numpy().tolist()
    spends = {(tx, a) for tx, a, is_input in edges if is_input}
    pays = {(tx, a) for tx, a, _ in edges} - spends
    flows = {tuple(pair) for pair in graph.flows.to_numpy().tolist()}
    sides = ((pays, pays), (spends, spends), (spends, pays), (pays, spends))
    return [
        *([(a, u) for u, a in theirs if (v, a) in own] for own, theirs in sides),
        [(-1, u) for u, child in flows if child == v],
        [(-1, u) for parent, u in flows if parent == v],
    ]


def plain(model, graph, txs, adds, v):
    own, h = model.own(txs[v]).relu(), model.neighbour(txs).relu()
    messages, weights = [], {}
    for index, pairs in enumerate(instances(graph, v)):
        messages.append(own.new_zeros(32))
        if pairs:
            heads, (a, u) = slice(2 * index, 2 * index + 2), map(list, zip(*pairs, strict=True))
            x = adds[a] if index < 4 else own.new_ones(len(u), 1)
            logits = model.p(own)[heads] + model.q[index](x) + model.s(h[u])[:, heads]
            alpha = torch.softmax(leaky_relu(logits), 0)
            messages[-1] = model.read[index]((alpha.T @ torch.cat([h[u], x], 1)).flatten()).relu()
            weights |= {(index, *pair): w for pair, w in zip(pairs, alpha.mean(1), strict=True)}
    beta = torch.softmax(model.between(torch.stack(messages)), 0)
    weights = {(model.paths[i], a, u): (w * beta[i]).item() for (i, a, u), w in weights.items()}
    return elu(model.output(torch.cat([own, (beta * torch.stack(messages)).sum(0)]))), weights


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_outputs_gradients_and_attention_are_those_of_the_equations(seed):
    random = np.random.default_rng(seed)
    graph, rows = random_subgraph(random, 12, 6, 30), random.permutation(12)[:5]
    torch.manual_seed(seed)
    model = FlowMAGNN(5, 4, hidden=8, message=3).double().eval()
    txs, adds = 3 * torch.randn(12, 5).double(), 3 * torch.randn(len(graph.adds), 4).double()

    def inputs(rows):
        layout = model.layout(graph, rows)
        return txs[layout["txs"]], adds[layout["adds"]], layout

    found = model(*inputs(rows))
    expected = torch.stack([plain(model, graph, txs, adds, v)[0] for v in rows])

    torch.testing.assert_close(found, expected)
    ours, theirs = (
        torch.autograd.grad(out.square().sum(), [*model.parameters()], materialize_grads=True)
        for out in (found, expected)
    )
    torch.testing.assert_close(ours, theirs)
    with torch.no_grad():
        shown = model.attention(*inputs(rows[:1])).set_index(["metapath", "add", "tx"])["weight"]
    torch.testing.assert_close(shown.to_dict(), plain(model, graph, txs, adds, rows[0])[1])
