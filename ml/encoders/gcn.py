"""GCN (Kipf and Welling 2017), two layers of H' = ELU(D^-1/2 (A + I) D^-1/2 H W + b)."""

import dgl
from dgl.nn.pytorch import GraphConv
from torch import Tensor

from ml.encoders.homogeneous import Homogeneous
from ml.encoders.network import EMBEDDING_WIDTH, HIDDEN, elu


class GCN(Homogeneous):
    def __init__(self, tx_width: int, address_width: int) -> None:
        super().__init__(tx_width, address_width)
        # The first layer's W is the map that each kind of node has already been through.
        self.first = GraphConv(HIDDEN, HIDDEN, weight=False)
        self.second = GraphConv(HIDDEN, EMBEDDING_WIDTH)

    def convolve(self, graph: dgl.DGLGraph, h: Tensor, step: int) -> Tensor:
        return elu(self.second(graph, elu(self.first(graph, h))))
