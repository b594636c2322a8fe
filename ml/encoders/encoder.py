"""A fitted encoder: input scaling, a network and a linear read-out, with its file format."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from cypher.errors import InputError
from cypher.support.files import whole
from ml.encoders.batches import Batch, Example
from ml.encoders.magnn import MAGNN
from ml.encoders.network import EMBEDDING_WIDTH, Layout
from ml.encoders.registry import ENCODERS
from ml.encoders.scaling import Scaler

FORMAT = 1
DROPOUT = 0.3
MAX_TARGETS_AT_ONCE = 15_000  # targets of `encode`, which bounds its memory


class Encoded(NamedTuple):
    embeddings: NDArray[np.float32]
    logits: NDArray[np.float32]


class Encoder(nn.Module):
    """What `fit` returns. `history` has each epoch's validation loss; `epochs` is the best one."""

    def __init__(self, name: str, tx_width: int, address_width: int, addresses: bool) -> None:
        super().__init__()
        self.name = name
        self.epochs = 0
        self.history: list[float] = []
        self.arguments = (name, tx_width, address_width, addresses)
        self.tx_scaler, self.address_scaler = Scaler(tx_width), Scaler(address_width)
        self.network = ENCODERS[name].network()(tx_width, address_width if addresses else 0)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(EMBEDDING_WIDTH, 1))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        embeddings = self.network(*self._inputs(batch))
        return embeddings, self.head(embeddings)[:, 0]

    @torch.no_grad()
    def encode(self, example: Example, rows: ArrayLike | None = None) -> Encoded:
        """For the transactions at `rows` of the step, or all. Each is the same whatever `rows`."""
        every = np.arange(len(example.subgraph.txs))
        wanted = every if rows is None else every[np.asarray(rows).tolist()]
        distinct, order = np.unique(wanted, return_inverse=True)
        pieces = np.array_split(distinct, len(distinct) // MAX_TARGETS_AT_ONCE + 1)
        outputs = [self(Batch.of(example, piece, type(self.network))) for piece in pieces]
        return Encoded(*(torch.cat(parts).numpy()[order] for parts in zip(*outputs, strict=True)))

    @torch.no_grad()
    def attention(self, example: Example, row: int) -> pd.DataFrame | None:
        """What MAGNN attends to for one transaction, heaviest first; None for other encoders.

        A row is a metapath instance: its `metapath`, `address`, `neighbour` (a transaction id, the
        target's own included) and `weight`. That is the mean over heads times the metapath's
        weight, as a share of the transaction's total.
        """
        if not isinstance(self.network, MAGNN):
            return None
        subgraph = example.subgraph
        found = self.network.attention(*self._inputs(Batch.of(example, np.array([row]), MAGNN)))
        columns = {
            "metapath": found["metapath"].to_numpy(),
            "address": subgraph.adds["address"].iloc[found["add"]].to_numpy(),
            "neighbour": subgraph.txs["id"].iloc[found["tx"]].to_numpy(),
            "weight": (found["weight"] / found["weight"].sum()).to_numpy(),
        }
        frame = pd.DataFrame(columns)
        return frame.sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    def save(self, path: Path) -> None:
        about = {"arguments": self.arguments, "epochs": self.epochs, "history": self.history}
        metadata = {"format": str(FORMAT), "about": json.dumps(about)}
        with whole(path) as draft:
            draft.write_bytes(save(self.state_dict(), metadata))

    @classmethod
    def load(cls, path: Path) -> Encoder:
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata()
            if int(metadata["format"]) > FORMAT:
                raise InputError(path, None, "a newer txsift saved this encoder; upgrade txsift")
            about = json.loads(metadata["about"])
            encoder = cls(*about["arguments"])
            encoder.epochs, encoder.history = about["epochs"], about["history"]
            encoder.load_state_dict(load_file(path))
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                path, None, "the encoder is missing or damaged; train again"
            ) from error
        return encoder.eval()

    def _inputs(self, batch: Batch) -> tuple[Tensor, Tensor, Layout]:
        widths, fitted = (batch.txs.shape[1], batch.adds.shape[1]), self.arguments[1:3]
        if widths != fitted:
            raise ValueError(f"got {widths} transaction and address features, fitted on {fitted}")
        return self.tx_scaler(batch.txs), self.address_scaler(batch.adds), batch.layout
