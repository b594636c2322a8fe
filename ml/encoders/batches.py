"""An encoder's input: a whole step (Example), and the part that a network reads (Batch)."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.encoders.network import Indices, Layout, Network
from ml.features import address_features
from ml.subgraph import Subgraph

ROWS_AT_ONCE = 10_000  # so that no whole copy of a large step is made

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
        """To scratch disk, as a pickle: that writes the arrays without copying them."""
        with path.open("wb") as file:
            pickle.dump(self, file, pickle.HIGHEST_PROTOCOL)

    @classmethod
    def load(cls, path: Path) -> Batch:
        with path.open("rb") as file:
            return cast(Batch, pickle.load(file))


def _arcsinh(features: Features, rows: Indices) -> NDArray[np.float32]:
    """Compress amounts, which span ten orders of magnitude. Unlike log, it takes any sign."""
    values, compressed = np.asarray(features), np.empty((len(rows), features.shape[1]), np.float32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        compressed[some] = np.arcsinh(values[rows[some]])
    compressed[np.isinf(compressed)] = np.nan
    return compressed
