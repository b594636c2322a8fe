"""A plain torch module as a Network: one that takes features, and perhaps edges, to logits."""

import inspect
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from cypher.errors import TxsiftError
from ml.encoders.network import Indices, Layout, Network
from ml.subgraph import Subgraph


class Plain(Network):
    """`module(in_features, **settings)` is called with `x`, or with `x` and `edge_index`."""

    gives_logits = True
    module: ClassVar[type[nn.Module]]
    reads_edges: ClassVar[bool]

    def __init__(self, tx_width: int, address_width: int, **settings: Any) -> None:
        super().__init__(tx_width, address_width)
        self.inner = self.module(tx_width, **settings)

    @classmethod
    def around(cls, module: type[nn.Module]) -> type[Network]:
        reads_edges = len(inspect.signature(module.forward).parameters) > 2
        return type(module.__name__, (cls,), {"module": module, "reads_edges": reads_edges})

    @classmethod
    def layout(cls, subgraph: Subgraph, rows: Indices) -> Layout:
        flows = subgraph.flows[["source", "target"]].to_numpy(np.int64).T
        txs = np.arange(len(subgraph.txs)) if cls.reads_edges else rows
        return {"txs": txs, "adds": rows[:0], "rows": rows, "flows": flows}

    def forward(self, txs: Tensor, adds: Tensor, layout: Layout) -> Tensor:
        edges = [torch.tensor(layout["flows"], device=txs.device)] if self.reads_edges else []
        output: Tensor = self.inner(txs, *edges)
        if output.shape not in ((len(txs),), (len(txs), 1), (len(txs), 2)):
            raise TxsiftError(
                f"{self.module.__name__} gave the shape {tuple(output.shape)} for {len(txs)} "
                "transactions; it must give each one logit, or two for licit and illicit"
            )
        logits = output.diff() if output.shape[1:] == (2,) else output.reshape(len(txs), 1)
        return logits[layout["rows"]] if self.reads_edges else logits
