"""What every encoder's network implements, and the sizes that they share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.subgraph import Subgraph

HIDDEN = 64
HEADS = 8
ATTENTION_WIDTH = 16
EMBEDDING_WIDTH = 32

type Indices = NDArray[np.int64]
type Layout = dict[str, Indices]


class Network(nn.Module, ABC):
    """Turns one step into embeddings of some of its transactions, the targets.

    `address_width` is 0 if the training steps have no addresses.
    """

    #: Whether it carries something from each step to the next, and so must see them in order.
    sequential: ClassVar[bool] = False
    #: Whether it also learns to tell the transactions labelled licit from all others.
    learns_from_unlabelled: ClassVar[bool] = False
    #: How many threads train it, if not PyTorch's default.
    threads: ClassVar[int | None] = None
    #: Whether `forward` gives one logit for each target, in place of an embedding.
    gives_logits: ClassVar[bool] = False

    def __init__(self, tx_width: int, address_width: int) -> None:
        super().__init__()

    @classmethod
    @abstractmethod
    def layout(cls, subgraph: Subgraph, rows: Indices) -> Layout:
        """The index arrays that `forward` needs for the distinct targets `rows`.

        "txs" and "adds" list the nodes whose features it reads.
        """

    @abstractmethod
    def forward(self, txs: Tensor, adds: Tensor, layout: Layout) -> Tensor:
        """(targets, EMBEDDING_WIDTH), from the scaled features of the layout's nodes."""

    def attention(self, txs: Tensor, adds: Tensor, layout: Layout) -> pd.DataFrame | None:
        """The `metapath`, `add` (or -1), `tx` and `weight` of each instance of the one target."""
        return None

    def restart(self) -> None:
        """Reset the state accumulated over the training steps, before a new pass over them."""


class _Elu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        # The lower limit keeps denormal numbers, which are slow, out of exp.
        y = x.clamp(-80, 0).exp_().sub_(1).clamp_(min=x)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return torch.ops.aten.elu_backward(grad, 1, 1, 1, True, *ctx.saved_tensors)


def elu(x: Tensor) -> Tensor:
    """ELU through exp. PyTorch's own calls expm1, which on a CPU costs more than all of MAGNN."""
    y: Tensor = _Elu.apply(x)
    return y
