"""An encoder's input: a whole step (Example), and the part that a network reads (Batch)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from ml.encoders.network import Indices, Layout, Network
from ml.features import address_features
from ml.subgraph import Subgraph

type Features = NDArray[np.floating] | pd.DataFrame


@dataclass(frozen=True)
class Example:
    """One step.

    features: a row for each transaction, unscaled. NaN and infinity count as missing.
    train, val: for each transaction 1, 0, or UNKNOWN if it is not in that part. These are the only
        labels that an encoder sees. `train` may also mark UNLABELLED ones to learn from.
    address_features: a row for each address, in place of `ml.features.address_features`.
    weights: of each transaction in training. Without them, illicit ones weigh the square root of
        the ratio of the classes.
    """

    subgraph: Subgraph
    features: Features
    train: NDArray[np.integer] | None = None
    val: NDArray[np.integer] | None = None
    address_features: Features | None = None
    weights: NDArray[np.floating] | None = None


@dataclass(frozen=True)
class Batch:
    """The features of the nodes that some targets need, and how those nodes are joined."""

    txs: NDArray[np.float32]
    adds: NDArray[np.float32]
    layout: Layout

    @classmethod
    def of(cls, example: Example, rows: Indices, network: type[Network]) -> Batch:
        subgraph, given = example.subgraph, example.address_features
        adds = address_features(subgraph) if given is None else given
        if (len(example.features), len(adds)) != (len(subgraph.txs), len(subgraph.adds)):
            raise ValueError(f"step {subgraph.step} needs one row of features for each node")
        layout = network.layout(subgraph, rows)
        return cls(
            _arcsinh(example.features, layout["txs"]), _arcsinh(adds, layout["adds"]), layout
        )

    def save(self, path: Path) -> None:
        arrays = {"tx features": self.txs, "address features": self.adds, **self.layout}
        path.write_bytes(
            save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        )

    @classmethod
    def load(cls, path: Path) -> Batch:
        arrays = load_file(path)
        return cls(arrays.pop("tx features"), arrays.pop("address features"), arrays)


def _arcsinh(features: Features, rows: Indices) -> NDArray[np.float32]:
    """Compress amounts, which span ten orders of magnitude. Unlike log, it takes any sign."""
    chosen = np.asarray(features)[rows]
    compressed: NDArray[np.float32] = np.arcsinh(chosen).astype(np.float32, copy=False)
    compressed[np.isinf(compressed)] = np.nan
    return compressed
