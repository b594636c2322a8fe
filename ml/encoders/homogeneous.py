"""The graph made homogeneous, for the networks that know one kind of node and one of edge."""

from abc import abstractmethod

import dgl
import numpy as np
import torch
from torch import Tensor, nn

from ml.encoders.metapaths import distinct_pairs, touches
from ml.encoders.network import HIDDEN, Indices, Layout, Network
from ml.subgraph import ADDRESS_TYPES, Subgraph


class Homogeneous(Network):
    """Transactions and addresses, joined both ways by IN and OUT, each with a loop to itself.

    Where the training steps have no addresses, transactions are joined by FLOWS_TO instead. Each
    kind of node has its own linear map to HIDDEN, which is one map of features padded with zeros.
    """

    def __init__(self, tx_width: int, address_width: int) -> None:
        super().__init__(tx_width, address_width)
        self.tx = nn.Linear(tx_width, HIDDEN)
        types = len(ADDRESS_TYPES)
        self.address = nn.Linear(address_width + types, HIDDEN) if address_width else None

    @staticmethod
    def layout(subgraph: Subgraph, rows: Indices) -> Layout:
        add, tx = touches(subgraph)
        size = len(subgraph.txs)
        ends = np.sort(subgraph.flows[["source", "target"]].to_numpy(np.int64), axis=1)
        return {
            "txs": np.arange(size),
            "adds": np.arange(len(subgraph.adds)),
            "rows": rows,
            "step": np.array([subgraph.step]),
            "types": subgraph.address_types,
            "touches": np.stack([tx, size + add]),
            "flows": np.stack(distinct_pairs(ends[:, 0], ends[:, 1], size)),
        }

    def forward(self, txs: Tensor, adds: Tensor, layout: Layout) -> Tensor:
        h, edges = self.tx(txs), layout["flows"]
        if self.address is not None:
            types = torch.eye(len(ADDRESS_TYPES))[layout["types"]]
            h, edges = torch.cat([h, self.address(torch.cat([adds, types], 1))]), layout["touches"]
        loops = np.arange(len(h))
        ends = [torch.from_numpy(np.concatenate([*both, loops])) for both in (edges, edges[::-1])]
        graph = dgl.graph(tuple(ends), num_nodes=len(h))
        return self.convolve(graph, h, int(layout["step"][0]))[layout["rows"]]

    @abstractmethod
    def convolve(self, graph: dgl.DGLGraph, h: Tensor, step: int) -> Tensor:
        """(nodes, HIDDEN) to (nodes, EMBEDDING_WIDTH) in two hops: to an address, and onwards."""
