"""Features from the labels of earlier steps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ml.subgraph import ILLICIT, LICIT, Subgraph

WINDOW = 48


@dataclass(frozen=True)
class Trace:
    """What later steps may learn from one step's labels."""

    step: int
    adds: pd.DataFrame


def trace(subgraph: Subgraph) -> Trace:
    edges = subgraph.edges
    label = subgraph.txs["label"].to_numpy()[edges["tx"]]
    address = subgraph.adds["address"].to_numpy()[edges["add"]]
    counts = pd.DataFrame({"illicit": label == ILLICIT, "licit": label == LICIT}, index=address)
    return Trace(subgraph.step, counts.groupby(level=0).sum())


def label_features(subgraph: Subgraph, traces: Iterable[Trace], known_until: int) -> pd.DataFrame:
    """A row for each transaction, from the traces of earlier steps up to `known_until`."""
    last = min(known_until, subgraph.step - 1)
    counts = np.zeros((len(subgraph.adds), 2))
    for earlier in traces:
        if last - WINDOW < earlier.step <= last:
            counts += earlier.adds.reindex(subgraph.adds["address"], fill_value=0).to_numpy()
    totals = np.zeros((len(subgraph.txs), 2), np.float32)
    np.add.at(totals, subgraph.edges["tx"].to_numpy(), counts[subgraph.edges["add"]])
    return pd.DataFrame(totals, columns=["earlier_illicit", "earlier_licit"])
