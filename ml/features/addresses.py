"""Point-in-time features of a step's addresses, for the encoders."""

import numpy as np
from numpy.typing import NDArray

from ml.subgraph import HISTORY_COLUMNS, Subgraph

ADDRESS_FEATURES = ("spends", "receipts", "sent", "received", *HISTORY_COLUMNS)


def address_features(subgraph: Subgraph) -> NDArray[np.float32]:
    """(addresses, len(ADDRESS_FEATURES)), as log(1 + x). An unknown amount counts as 0."""
    edges = subgraph.edges
    add, spends = edges["add"].to_numpy(np.int64), edges["spends"].to_numpy(bool)
    value = np.nan_to_num(edges["value"].to_numpy(np.float64))
    weights = (spends, ~spends, value * spends, value * ~spends)
    now = [np.bincount(add, weight, len(subgraph.adds)) for weight in weights]
    earlier = np.nan_to_num(subgraph.adds[list(HISTORY_COLUMNS)].to_numpy(np.float64))
    features: NDArray[np.float32] = np.log1p(np.column_stack([*now, earlier])).astype(np.float32)
    return features
