"""GAT (Veličković et al. 2018), two layers of

    h_v' = ‖_k ELU(Σ_u softmax_u(LeakyReLU(a_k · (W_k h_v ⊕ W_k h_u))) W_k h_u)

with HEADS heads in the first layer and one in the second.
"""

import dgl
from dgl.nn.pytorch import GATConv
from torch import Tensor

from ml.encoders.homogeneous import Homogeneous
from ml.encoders.network import EMBEDDING_WIDTH, HEADS, HIDDEN, elu


class GAT(Homogeneous):
    def __init__(self, tx_width: int, address_width: int) -> None:
        super().__init__(tx_width, address_width)
        self.first = GATConv(HIDDEN, HIDDEN // HEADS, HEADS)
        self.second = GATConv(HIDDEN, EMBEDDING_WIDTH, 1)

    def convolve(self, graph: dgl.DGLGraph, h: Tensor, step: int) -> Tensor:
        return elu(self.second(graph, elu(self.first(graph, h).flatten(1))).flatten(1))
