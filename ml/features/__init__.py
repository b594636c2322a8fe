"""Named, point-in-time features of transactions and addresses. docs/features.md lists them."""

from ml.features.addresses import ADDRESS_FEATURES, address_features
from ml.features.catalogue import Feature, describe
from ml.features.labels import WINDOW, Trace, label_features, trace
from ml.features.named import AGGREGATED, LOCAL, NAMED, named_features

__all__ = [
    "ADDRESS_FEATURES",
    "AGGREGATED",
    "LOCAL",
    "NAMED",
    "WINDOW",
    "Feature",
    "Trace",
    "address_features",
    "describe",
    "label_features",
    "named_features",
    "trace",
]
