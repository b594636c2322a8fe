"""EvolveGCN (Pareja et al. 2020): a two-layer GCN whose weights a GRU changes at each step.

    -O:  W_t = GRU(W_t-1, W_t-1)
    -H:  W_t = GRU(summary(H_t), W_t-1)     the summary is the top k nodes by a learnt score

Each update is differentiated through one step, so that one step is in memory at a time.
"""

from typing import ClassVar

import dgl
import torch
from dgl.nn.pytorch import GraphConv
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from ml.encoders.homogeneous import Homogeneous
from ml.encoders.network import EMBEDDING_WIDTH, HIDDEN, elu

MAX_GAP = 50  # updates over steps that it has not seen; the weights have converged by then


class EvolvingLayer(nn.Module):
    """A graph convolution that remembers its weights after each step of the training pass.

    A step continues from the latest label_window step before it, so scoring has no side effect.
    """

    def __init__(self, inputs: int, outputs: int, reads_nodes: bool) -> None:
        super().__init__()
        self.convolution = GraphConv(inputs, outputs, weight=False)
        self.initial = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))
        # The update gate, reset gate and candidate. A bias for each element keeps columns apart.
        self.gates = nn.Parameter(torch.randn(3, inputs, 2 * inputs) / (4 * inputs))
        self.biases = nn.Parameter(torch.zeros(3, inputs, outputs))
        nn.init.xavier_uniform_(self.biases[2])
        self.score = nn.Parameter(torch.randn(inputs)) if reads_nodes else None
        self.after: dict[int, Tensor] = {}

    def forward(self, graph: dgl.DGLGraph, h: Tensor, step: int) -> Tensor:
        previous = max((seen for seen in self.after if seen < step), default=step - 1)
        weights = self.after.get(previous, self.initial)
        summary = None if self.score is None else self._summary(h, self.score)
        for _ in range(min(step - previous, MAX_GAP)):
            weights = self._gru(weights if summary is None else summary, weights)
        if self.training:
            self.after[step] = weights.detach()
        return elu(self.convolution(graph, h, weight=weights))

    def _summary(self, h: Tensor, score: Tensor) -> Tensor:
        k = self.initial.shape[1]
        scores, nodes = (h @ normalize(score, dim=0)).topk(min(k, len(h)))
        return pad(h[nodes].T * scores.tanh(), (0, k - len(nodes)))

    def _gru(self, x: Tensor, state: Tensor) -> Tensor:
        update, reset = torch.sigmoid(self.gates[:2] @ torch.cat([x, state]) + self.biases[:2])
        candidate = torch.tanh(self.gates[2] @ torch.cat([x, reset * state]) + self.biases[2])
        return torch.lerp(state, candidate, update)

    def get_extra_state(self) -> Tensor:
        """`after` as one tensor, for safetensors: a row is a step, then its weights."""
        rows = [pad(weights.flatten(), (1, 0), value=step) for step, weights in self.after.items()]
        return torch.stack(rows) if rows else torch.zeros(0)

    def set_extra_state(self, state: Tensor) -> None:
        self.after = {int(row[0]): row[1:].view_as(self.initial) for row in state}


class EvolveGCNO(Homogeneous):
    sequential = True
    reads_nodes: ClassVar[bool] = False

    def __init__(self, tx_width: int, address_width: int) -> None:
        super().__init__(tx_width, address_width)
        self.first = EvolvingLayer(HIDDEN, HIDDEN, self.reads_nodes)
        self.second = EvolvingLayer(HIDDEN, EMBEDDING_WIDTH, self.reads_nodes)

    def restart(self) -> None:
        self.first.after.clear()
        self.second.after.clear()

    def convolve(self, graph: dgl.DGLGraph, h: Tensor, step: int) -> Tensor:
        embeddings: Tensor = self.second(graph, self.first(graph, h, step), step)
        return embeddings


class EvolveGCNH(EvolveGCNO):
    reads_nodes = True
