"""HAN (Wang et al. 2019): GAT over each metapath's neighbours, then attention between metapaths.

An address with d transactions makes d² neighbour pairs, and DGL's layer lists them. So of an
address with more than NEIGHBOURS transactions only that many are used, spread evenly over a fixed
ordering of their features. Unlike a random sample, that does not depend on ids or on row order.
"""

import dgl
import numpy as np
import torch
from dgl.nn.pytorch import GATConv
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.encoders.metapaths import Instances, MetapathAttention, distinct_pairs, metapath_layout
from ml.encoders.network import (
    ATTENTION_WIDTH,
    EMBEDDING_WIDTH,
    HEADS,
    HIDDEN,
    Indices,
    Layout,
    Network,
    elu,
)
from ml.subgraph import ADDRESS_TYPES

NEIGHBOURS = 32


class HAN(Network):
    layout = staticmethod(metapath_layout)

    def __init__(self, tx_width: int, address_width: int) -> None:
        super().__init__(tx_width, address_width)
        # A transaction with no instance of a metapath has no edge in it.
        self.layers = nn.ModuleList(
            GATConv(tx_width, HIDDEN // HEADS, HEADS, bias=False, allow_zero_in_degree=True)
            for _ in ADDRESS_TYPES
        )
        self.key = nn.Linear(HIDDEN, ATTENTION_WIDTH, bias=False)
        self.metapaths = MetapathAttention()
        self.output = nn.Linear(HIDDEN, EMBEDDING_WIDTH)

    def restart(self) -> None:
        self.metapaths.restart()

    def forward(self, txs: Tensor, adds: Tensor, layout: Layout) -> Tensor:
        # Weights with no whole-number ratio, so that only equal rows tie.
        ordering = (txs.numpy() * np.cos(np.arange(txs.shape[1]))).sum(1)
        targets, outputs = len(layout["rows"]), []
        for metapath, layer in zip(ADDRESS_TYPES, self.layers, strict=True):
            ends = map(torch.from_numpy, neighbours(Instances.of(layout, metapath), ordering))
            graph = dgl.graph(tuple(ends), num_nodes=len(txs))
            outputs.append(elu(layer(graph, txs)[:targets].flatten(1)))
        stacked = torch.stack(outputs)
        return elu(self.output((self.metapaths(self.key(stacked))[:, None, None] * stacked).sum(0)))


def neighbours(instances: Instances, ordering: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """Edges u -> v: v itself and its distinct neighbours, plus each busy address's sample."""
    targets, _, target_slots, target_starts, members, starts = instances
    sizes = np.diff(starts)
    addresses = np.arange(len(sizes))
    members = members[np.lexsort((ordering[members], np.repeat(addresses, sizes)))]
    through = np.repeat(addresses, np.diff(target_starts))
    counts = np.minimum(sizes, NEIGHBOURS)[through]
    nth = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    through, v = np.repeat(through, counts), np.repeat(targets[target_slots], counts)
    u = members[starts[through] + nth * np.maximum(sizes[through], NEIGHBOURS) // NEIGHBOURS]

    # Merging a sampled edge with another would depend on which of two equal rows was sampled.
    sampled = sizes[through] > NEIGHBOURS
    sources, ends = (np.append(nodes[~sampled], targets) for nodes in (u, v))
    sources, ends = distinct_pairs(sources, ends, len(ordering))
    return np.append(sources, u[sampled]), np.append(ends, v[sampled])
