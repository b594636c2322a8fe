"""The label-free features of a step's transactions."""

import numpy as np
import pandas as pd

from ml.features import local, local_catalogue, neighbourhoods
from ml.features.walks import Hops
from ml.subgraph import Subgraph

LOCAL = tuple(feature.name for feature in local_catalogue.FEATURES)
AGGREGATED = tuple(feature.name for feature in neighbourhoods.FEATURES)
NAMED = LOCAL + AGGREGATED


def named_features(subgraph: Subgraph) -> pd.DataFrame:
    """A float32 row for each transaction, with the columns NAMED. NaN where unknown."""
    hops = Hops(subgraph)
    columns = local.local_features(subgraph, hops)
    columns |= neighbourhoods.neighbourhood_features(hops, columns)
    values = np.array([columns[name] for name in NAMED], np.float32)
    return pd.DataFrame(values.T, columns=NAMED, copy=False)
