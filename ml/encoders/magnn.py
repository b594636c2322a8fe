"""MAGNN (Fu et al. 2020) with the TransE-style encoder of HBTBD (Song and Gu 2023), exactly.

For target v, metapath P and head k, over every instance (v, a, u) of P:

    enc(v, a, u) = (h_v + t_a ⊙ r1) ⊕ t_a ⊕ (h_u + t_a ⊙ r2)                           Equation 3
    h_v^P        = ‖_k ELU(Σ softmax(LeakyReLU(w_k · enc)) enc)                        Equation 2
    embedding    = ELU(W Σ_P β_P h_v^P + b)                                     Equations 4 and 5

enc is linear in its three nodes. So a logit is p_v + q_a + s_u, and the sum needs only the weighted
means of h_u and of the address features, which ml.encoders.sweep finds without listing instances.
"""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, pad

from ml.encoders.metapaths import Instances, MetapathAttention, metapath_layout
from ml.encoders.network import (
    ATTENTION_WIDTH,
    EMBEDDING_WIDTH,
    HEADS,
    HIDDEN,
    Layout,
    Network,
    elu,
)
from ml.encoders.sweep import SLOPE, attend
from ml.subgraph import ADDRESS_TYPES


class MAGNN(Network):
    layout = staticmethod(metapath_layout)
    threads = 1  # a second gains little, and is better spent on another fit

    def __init__(self, tx_width: int, address_width: int) -> None:
        super().__init__(tx_width, address_width)
        metapaths, wide = len(ADDRESS_TYPES), HEADS * 3 * HIDDEN
        self.tx = nn.Linear(tx_width, HIDDEN)
        # t_a for each address type; the last row is the bias.
        self.address = _normal(metapaths, address_width + 1, HIDDEN, fan_in=3 * address_width + 3)
        self.relations = _normal(metapaths, 2, HIDDEN, fan_in=4)
        self.heads = _normal(metapaths, 3, HIDDEN, HEADS, fan_in=3 * HIDDEN)
        # Equation 4's M beside the output's W, as one product serves both. Rows are ordered by
        # part of enc, then head, then unit.
        self.readout = _normal(wide, ATTENTION_WIDTH + EMBEDDING_WIDTH, fan_in=wide)
        self.bias = nn.Parameter(torch.zeros(EMBEDDING_WIDTH))
        self.metapaths = MetapathAttention()

    def restart(self) -> None:
        self.metapaths.restart()

    def forward(self, txs: Tensor, adds: Tensor, layout: Layout) -> Tensor:
        h, adds, maps = self.tx(txs), pad(adds, (0, 1), value=1), self._address_maps()
        empty = h.new_zeros(len(layout["rows"]), self.readout.shape[1])
        outputs = []
        for index, metapath in enumerate(ADDRESS_TYPES):
            instances = Instances.of(layout, metapath)
            targets = torch.as_tensor(instances.targets, device=h.device)
            own, x = h.index_select(0, targets), adds[instances.addresses]
            pooled, mixed = attend(*self._logits(index, own, x, h, maps[index]), h, x, instances)
            output = self._read(own, pooled, mixed, maps[index])
            outputs.append(empty.index_copy(0, targets, output))
        keys, values = torch.split(torch.stack(outputs), [ATTENTION_WIDTH, EMBEDDING_WIDTH], 2)
        return elu((self.metapaths(keys)[:, None, None] * values).sum(0) + self.bias)

    def attention(self, txs: Tensor, adds: Tensor, layout: Layout) -> pd.DataFrame:
        h, adds, maps = self.tx(txs), pad(adds, (0, 1), value=1), self._address_maps()
        frames = []
        for index, metapath in enumerate(ADDRESS_TYPES):
            instances = Instances.of(layout, metapath)
            through = np.repeat(instances.addresses, np.diff(instances.member_starts))
            p, q, s = self._logits(index, h[:1], adds[through], h[instances.members], maps[index])
            within = torch.softmax(leaky_relu(p + q + s, SLOPE).double(), 0).mean(1)
            columns = {
                "metapath": metapath,
                "add": layout["adds"][through],
                "tx": layout["txs"][instances.members],
                "weight": (within * self.metapaths.training_average()[index]).numpy(),
            }
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames)

    def _address_maps(self) -> Tensor:
        """(metapaths, 3, features, HIDDEN): from an address's features to t ⊙ r1, t and t ⊙ r2."""
        r1, r2 = self.relations[:, :, None].unbind(1)
        return torch.stack([self.address * r1, self.address, self.address * r2], 1)

    def _logits(
        self, index: int, own: Tensor, x: Tensor, h: Tensor, maps: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """p_v, q_a and s_u, for each head."""
        heads = self.heads[index]
        return own @ heads[0], x @ (maps @ heads).sum(0), h @ heads[2]

    def _read(self, own: Tensor, pooled: Tensor, mixed: Tensor, maps: Tensor) -> Tensor:
        """h_v^P times `readout`. Its three parts are never put side by side: that is a copy."""
        first, middle, last = (mixed @ part for part in maps)
        parts = first.add_(own[:, None]), middle, last.add_(pooled)
        one, two, three = (
            elu(part).flatten(1) @ rows
            for part, rows in zip(parts, self.readout.chunk(3), strict=True)
        )
        return one + two + three


def _normal(*shape: int, fan_in: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) / fan_in**0.5)
