"""The label-free features of a step's transactions."""

import numpy as np
import pandas as pd

from ml.features import local, local_catalogue, neighbourhoods
from ml.features.feature import METAPATHS, SHAPE
from ml.features.walks import Hops
from ml.subgraph import Subgraph

LOCAL = tuple(feature.name for feature in local_catalogue.FEATURES)
AGGREGATED = tuple(feature.name for feature in neighbourhoods.FEATURES)
NAMED = LOCAL + AGGREGATED
# Of a transaction that came without its block, a 0 in these means only that none was fetched.
_COUNTS_OF_OTHERS = [
    feature.name
    for feature in local_catalogue.FEATURES
    if feature.group in (METAPATHS, SHAPE) or feature.name.startswith(("sender_", "receiver_"))
]


def named_features(subgraph: Subgraph) -> pd.DataFrame:
    """A float32 row for each transaction, with the columns NAMED. NaN where unknown."""
    hops = Hops(subgraph)
    columns = local.local_features(subgraph, hops)
    columns |= neighbourhoods.neighbourhood_features(hops, columns)
    singly = subgraph.txs["hops"].notna().to_numpy()
    for name in _COUNTS_OF_OTHERS:
        columns[name] = np.where(singly & (columns[name] == 0), np.nan, columns[name])
    values = np.array([columns[name] for name in NAMED], np.float32)
    return pd.DataFrame(values.T, columns=NAMED, copy=False)
