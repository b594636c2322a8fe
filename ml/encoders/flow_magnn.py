"""Flow-MAGNN: MAGNN's attention over metapaths that follow the direction of the money.

For target v with inputs x_v, and each instance (v, a, u) of metapath P:

    o_v   = ReLU(W x_v + b)                 h_u = ReLU(V x_u + b')
    w     = softmax over v's instances of LeakyReLU(p_P · o_v + q_P · x_a + s_P · h_u), by head
    m_v^P = ReLU(R_P ‖_heads Σ w (h_u ⊕ x_a) + b_P)
    β_v   = softmax over P of r · m_v^P
    embedding = ELU(U (o_v ⊕ Σ_P β_v^P m_v^P) + b'')

A logit is a sum over the three nodes, as in MAGNN, so ml.encoders.sweep gives the sums exactly.
"""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, linear

from ml.encoders.metapaths import Instances
from ml.encoders.network import EMBEDDING_WIDTH, Indices, Layout, Network, elu
from ml.encoders.sweep import SLOPE, attend
from ml.features.walks import Hops
from ml.subgraph import Subgraph

# The hop from v to an address, if the metapath has one, and the hop to u.
METAPATHS = {
    "same receiver": ("receivers", "payers"),
    "same sender": ("senders", "spenders"),
    "pays its sender": ("senders", "payers"),
    "sent by its receiver": ("receivers", "spenders"),
    "parent": (None, "parents"),
    "child": (None, "children"),
}


class FlowMAGNN(Network):
    learns_from_unlabelled = True
    threads = 1  # its matrices are too small to gain from more

    def __init__(
        self,
        tx_width: int,
        address_width: int,
        hidden: int = 128,
        message: int = 16,
        heads: int = 2,
        dropout: float = 0.2,
    ) -> None:
        super().__init__(tx_width, address_width)
        self.paths = [name for name, (hop, _) in METAPATHS.items() if address_width or not hop]
        self.heads, self.dropout = heads, dropout
        self.own, self.neighbour = nn.Linear(tx_width, hidden), nn.Linear(tx_width, message)
        self.p = nn.Linear(hidden, len(self.paths) * heads)
        self.s = nn.Linear(message, len(self.paths) * heads, bias=False)
        # A metapath without an address has the constant 1 in its place.
        widths = [address_width if METAPATHS[name][0] else 1 for name in self.paths]
        self.q = nn.ModuleList(nn.Linear(width, heads, bias=False) for width in widths)
        self.read = nn.ModuleList(nn.Linear(heads * (message + w), EMBEDDING_WIDTH) for w in widths)
        self.between = nn.Linear(EMBEDDING_WIDTH, 1, bias=False)
        self.output = nn.Linear(hidden + EMBEDDING_WIDTH, EMBEDDING_WIDTH)

    @staticmethod
    def layout(subgraph: Subgraph, rows: Indices) -> Layout:
        hops, found = Hops(subgraph), {}
        for name, (to_address, to_neighbour) in METAPATHS.items():
            if to_address:
                own = hops.links[to_address][rows].T.tocsr()
                through = np.flatnonzero(np.diff(own.indptr) * hops.counts[to_neighbour])
                own, members = own[through], hops.links[to_neighbour][through]
                targets, slots = np.unique(own.indices, return_inverse=True)
                starts = own.indptr
            else:  # each target stands in for an address of its own
                targets = np.flatnonzero(hops.counts[to_neighbour][rows])
                members = hops.links[to_neighbour][rows[targets]]
                through = slots = np.arange(len(targets))
                starts = np.arange(len(targets) + 1)
            found[name] = Instances(
                targets, through, slots, starts, members.indices, members.indptr
            )
        others = np.setdiff1d(np.concatenate([one.members for one in found.values()]), rows)
        txs = np.concatenate([rows, others])
        adds = np.unique(np.concatenate([found[n].addresses for n in found if METAPATHS[n][0]]))
        position = np.empty(len(subgraph.txs), np.int64)
        position[txs] = np.arange(len(txs))
        layout = {"txs": txs, "adds": adds, "rows": rows}
        for name, one in found.items():
            through = np.searchsorted(adds, one.addresses) if METAPATHS[name][0] else one.addresses
            arrays = one._replace(addresses=through, members=position[one.members])._asdict()
            layout |= {f"{name}.{key}": array.astype(np.int64) for key, array in arrays.items()}
        return layout

    def forward(self, txs: Tensor, adds: Tensor, layout: Layout) -> Tensor:
        own, h = self._project(txs, layout)
        messages, beta = self._messages(own, h, adds, layout)
        return elu(self.output(self._dropped(torch.cat([own, (beta * messages).sum(0)], 1))))

    def attention(self, txs: Tensor, adds: Tensor, layout: Layout) -> pd.DataFrame:
        own, h = self._project(txs, layout)
        _, beta = self._messages(own, h, adds, layout)
        p, s, frames = self._by_path(self.p(own)), self._by_path(self.s(h)), []
        for index, name in enumerate(self.paths):
            instances = Instances.of(layout, name)
            owner = np.repeat(np.arange(len(instances.addresses)), np.diff(instances.member_starts))
            q = self.q[index](self._through(name, adds, instances))[owner]
            logits = leaky_relu(p[index] + q + s[index][instances.members], SLOPE)
            columns = {
                "metapath": name,
                "add": layout["adds"][instances.addresses[owner]] if METAPATHS[name][0] else -1,
                "tx": layout["txs"][instances.members],
                "weight": (torch.softmax(logits.double(), 0).mean(1) * beta[index, 0]).numpy(),
            }
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames)

    def _project(self, txs: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """o of the targets, and h of every transaction."""
        own = self.own(self._dropped(txs[: len(layout["rows"])]))
        # Neighbours lose whole columns, which costs far less than a draw for each cell.
        weight = self.neighbour.weight * self._dropped(txs.new_ones(txs.shape[1]))
        return own.relu(), linear(txs, weight, self.neighbour.bias).relu()

    def _messages(
        self, own: Tensor, h: Tensor, adds: Tensor, layout: Layout
    ) -> tuple[Tensor, Tensor]:
        """m, as (metapaths, targets, width), and β, as (metapaths, targets, 1)."""
        p, s, messages = self._by_path(self.p(own)), self._by_path(self.s(h)), []
        for index, name in enumerate(self.paths):
            instances = Instances.of(layout, name)
            targets = torch.as_tensor(instances.targets, device=own.device)
            x = self._through(name, adds, instances)
            means = attend(p[index][targets], self.q[index](x), s[index], h, x, instances)
            message = self.read[index](torch.cat(means, 2).flatten(1)).relu()
            messages.append(
                own.new_zeros(len(own), EMBEDDING_WIDTH).index_copy(0, targets, message)
            )
        stacked = torch.stack(messages)
        return stacked, self.between(stacked).softmax(0)

    def _dropped(self, x: Tensor) -> Tensor:
        """Dropout. PyTorch's own draws its mask several times more slowly on a CPU."""
        if not self.training:
            return x
        return x * torch.rand_like(x).ge_(self.dropout).div_(1 - self.dropout)

    def _by_path(self, logits: Tensor) -> tuple[Tensor, ...]:
        return torch.split(logits, self.heads, 1)

    @staticmethod
    def _through(name: str, adds: Tensor, instances: Instances) -> Tensor:
        if METAPATHS[name][0]:
            return adds[instances.addresses]
        return adds.new_ones(len(instances.addresses), 1)
