"""Named, point-in-time features of transactions and addresses (docs/reference/features.md)."""

from ml.features.addresses import ADDRESS_FEATURES, address_features
from ml.features.catalogue import CATALOGUE, EMBEDDING, MAGNN_LOGIT, UNFAMILIAR, describe
from ml.features.feature import Feature
from ml.features.labels import LABELLED, AddressLabels, label_features, label_window, spread_labels
from ml.features.named import AGGREGATED, LOCAL, NAMED, named_features

__all__ = [
    "ADDRESS_FEATURES",
    "AGGREGATED",
    "CATALOGUE",
    "EMBEDDING",
    "LABELLED",
    "LOCAL",
    "MAGNN_LOGIT",
    "NAMED",
    "UNFAMILIAR",
    "AddressLabels",
    "Feature",
    "address_features",
    "describe",
    "label_features",
    "label_window",
    "named_features",
    "spread_labels",
]
