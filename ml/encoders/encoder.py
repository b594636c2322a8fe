"""A fitted encoder: input scaling, a network and a linear read-out, with its file format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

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
from ml.encoders.network import EMBEDDING_WIDTH, Layout
from ml.encoders.registry import ENCODERS, EncoderEntry
from ml.encoders.scaling import Scaler

FORMAT = 1
DROPOUT = 0.3
MAX_TARGETS_AT_ONCE = 15_000  # targets of `encode`, which bounds its memory


class Encoded(NamedTuple):
    embeddings: NDArray[np.float32]
    logits: NDArray[np.float32]


class Encoder(nn.Module):
    """What `fit` returns. `history` has each epoch's validation loss; `epochs` is the best one.

    `shape` has further arguments of the network. `entry` is for one that is not among ENCODERS.
    """

    def __init__(
        self,
        name: str,
        tx_width: int,
        address_width: int,
        addresses: bool,
        shape: Mapping[str, Any] | None = None,
        entry: EncoderEntry | None = None,
    ) -> None:
        super().__init__()
        self.name = name
        self.epochs = 0
        self.history: list[float] = []
        self.arguments = (name, tx_width, address_width, addresses, shape or {})
        self.tx_scaler, self.address_scaler = Scaler(tx_width), Scaler(address_width)
        network = (entry or ENCODERS[name]).network()
        self.network = network(tx_width, address_width if addresses else 0, **(shape or {}))
        outputs = 1 + network.learns_from_unlabelled
        layers = [] if network.gives_logits else [nn.Linear(EMBEDDING_WIDTH, outputs)]
        self.head = nn.Sequential(nn.Dropout(DROPOUT if layers else 0), *layers)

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
    def not_licit(self, embeddings: NDArray[np.float32]) -> NDArray[np.float32]:
        """The second logit of a network that learns from unlabelled transactions."""
        logits: Tensor = self.head(torch.from_numpy(embeddings))
        return logits[:, 1].numpy()

    @torch.no_grad()
    def attention(self, example: Example, row: int) -> pd.DataFrame | None:
        """What a MAGNN attends to for one transaction, heaviest first; None for other encoders.

        A row is a metapath instance: its `metapath`, `address` if it has one, `neighbour` (a
        transaction id, the target's own included) and `weight`. That is the mean over heads times
        the metapath's weight, as a share of the transaction's total.
        """
        subgraph, batch = example.subgraph, Batch.of(example, np.array([row]), type(self.network))
        if (found := self.network.attention(*self._inputs(batch))) is None:
            return None
        columns = {
            "metapath": found["metapath"].to_numpy(),
            "address": subgraph.adds["address"].reindex(found["add"]).to_numpy(),
            "neighbour": subgraph.txs["id"].iloc[found["tx"]].to_numpy(),
            "weight": (found["weight"] / found["weight"].sum()).to_numpy(),
        }
        frame = pd.DataFrame(columns)
        return frame.sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    def save(self, path: Path) -> None:
        about = {"arguments": self.arguments, "epochs": self.epochs, "history": self.history}
        metadata = {"format": str(FORMAT), "about": json.dumps(about)}
        with whole(path) as draft:
            # Copies, since safetensors refuses weights that a network shares between its layers.
            weights = {k: v.contiguous().clone() for k, v in self.state_dict().items()}
            draft.write_bytes(save(weights, metadata))

    @classmethod
    def load(cls, path: Path, entry: EncoderEntry | None = None) -> Encoder:
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata()
            if int(metadata["format"]) > FORMAT:
                raise InputError(path, None, "a newer txsift saved this encoder; upgrade txsift")
            about = json.loads(metadata["about"])
            name, tx_width, address_width, addresses, *shape = about["arguments"]
            encoder = cls(name, tx_width, address_width, addresses, dict(*shape), entry)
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
