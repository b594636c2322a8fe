"""The label-free features of a step's transactions."""

import numpy as np
import pandas as pd

from ml.subgraph import AMOUNT_COLUMNS, Subgraph

LOCAL = (*AMOUNT_COLUMNS, "fan_in", "fan_out")
AGGREGATED = ("parents_fan_out", "children_fan_in")
NAMED = LOCAL + AGGREGATED


def named_features(subgraph: Subgraph) -> pd.DataFrame:
    """A float32 row for each transaction, with the columns NAMED. NaN where unknown."""
    size = len(subgraph.txs)
    source, target = (subgraph.flows[end].to_numpy(np.int64) for end in ("source", "target"))
    fan_in, fan_out = np.bincount(target, minlength=size), np.bincount(source, minlength=size)
    table = subgraph.txs[list(AMOUNT_COLUMNS)].assign(
        fan_in=fan_in,
        fan_out=fan_out,
        parents_fan_out=np.bincount(target, fan_out[source], size),
        children_fan_in=np.bincount(source, fan_in[target], size),
    )
    return table.astype(np.float32).reset_index(drop=True)
