"""What MAGNN and HAN share: the instances of each metapath, and attention between metapaths."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ml.encoders.network import ATTENTION_WIDTH, Indices, Layout
from ml.subgraph import ADDRESS_TYPES, Subgraph


class Instances(NamedTuple):
    """One metapath's instances (v, a, u) for some targets v, without listing them.

    Address a joins each of `target_slots[target_starts[a]:target_starts[a + 1]]`, as v, to each of
    `members[member_starts[a]:member_starts[a + 1]]`, as u.

    targets: the targets that have an instance, as positions among all targets.
    addresses, members: positions in the layout's "adds" and "txs".
    target_slots: positions in `targets`.
    """

    targets: Indices
    addresses: Indices
    target_slots: Indices
    target_starts: Indices
    members: Indices
    member_starts: Indices

    @classmethod
    def of(cls, layout: Layout, metapath: str) -> Instances:
        return cls(*(layout[f"{metapath}.{field}"] for field in cls._fields))


def touches(subgraph: Subgraph) -> tuple[Indices, Indices]:
    """The distinct (address, transaction) pairs, in order. Many are both IN and OUT."""
    add, tx = (subgraph.edges[column].to_numpy(np.int64) for column in ("add", "tx"))
    return distinct_pairs(add, tx, len(subgraph.txs))


def distinct_pairs(first: Indices, second: Indices, size: int) -> tuple[Indices, Indices]:
    """Each (first, second) once, in order. `second` is below `size`."""
    keys = np.sort(first * size + second)
    return np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(size, 1))


def metapath_layout(subgraph: Subgraph, rows: Indices) -> Layout:
    """The targets (first in "txs"), their addresses, and all that touches those addresses."""
    add, tx = touches(subgraph)
    position = np.full(len(subgraph.txs), len(rows))
    position[rows] = np.arange(len(rows))
    needed = np.isin(add, add[position[tx] < len(rows)], kind="table")
    add, tx = add[needed], tx[needed]
    others = np.unique(tx[position[tx] == len(rows)])
    position[others] += np.arange(len(others))
    adds, add = np.unique(add, return_inverse=True)
    layout = {"txs": np.concatenate([rows, others]), "adds": adds, "rows": rows}

    types = subgraph.address_types[adds]
    for index, metapath in enumerate(ADDRESS_TYPES):
        addresses, chosen = np.flatnonzero(types == index), types[add] == index
        through, members = add[chosen], position[tx[chosen]]
        is_target = members < len(rows)
        targets, target_slots = np.unique(members[is_target], return_inverse=True)
        bounds = np.append(addresses, len(adds))
        starts = np.searchsorted(through[is_target], bounds), np.searchsorted(through, bounds)
        instances = Instances(targets, addresses, target_slots, starts[0], members, starts[1])
        layout |= {f"{metapath}.{name}": array for name, array in instances._asdict().items()}
    return layout


class MetapathAttention(nn.Module):
    """Equations 4 and 5 of HBTBD: β = softmax over P of q · mean over v of tanh(M h_v^P + b).

    In training the mean is over the batch. Otherwise it is over the transactions of the last
    training pass, so that a score does not depend on what else is scored.
    """

    total: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(ATTENTION_WIDTH))
        self.query = nn.Parameter(torch.randn(ATTENTION_WIDTH) / ATTENTION_WIDTH**0.5)
        self.register_buffer("total", torch.zeros(len(ADDRESS_TYPES)))
        self.register_buffer("count", torch.zeros(()))

    def restart(self) -> None:
        self.total.zero_()
        self.count.zero_()

    def training_average(self) -> Tensor:
        return torch.softmax(self.total / self.count.clamp(min=1), 0)

    def forward(self, keys: Tensor) -> Tensor:
        """β, from M h_v^P as (metapaths, transactions, ATTENTION_WIDTH)."""
        if not self.training:
            return self.training_average()
        total = torch.tanh(keys + self.bias).sum(1) @ self.query
        self.total += total.detach()
        self.count += keys.shape[1]
        return torch.softmax(total / max(keys.shape[1], 1), 0)
