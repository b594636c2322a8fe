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
    return unfetched_as_blank(loaded_features(subgraph), subgraph.txs)


def loaded_features(subgraph: Subgraph) -> pd.DataFrame:
    """As models read them: each count is of what is loaded, however the transaction came."""
    hops = Hops(subgraph)
    columns = local.local_features(subgraph, hops)
    columns |= neighbourhoods.neighbourhood_features(hops, columns)
    values = np.array([columns[name] for name in NAMED], np.float32)
    return pd.DataFrame(values.T, columns=NAMED, copy=False)


def unfetched_as_blank(features: pd.DataFrame, txs: pd.DataFrame) -> pd.DataFrame:
    """As people read them. `features` has a row for each of `txs`."""
    singly = txs["hops"].notna().to_numpy()
    if not singly.any():
        return features
    counts = features.filter(_COUNTS_OF_OTHERS)
    return features.assign(**counts.mask((counts == 0) & singly[:, None]))
