"""Named, point-in-time features of transactions and addresses. docs/features.md lists them."""

from ml.features.addresses import ADDRESS_FEATURES, address_features
from ml.features.catalogue import CATALOGUE, MAGNN_LOGIT, describe
from ml.features.feature import Feature
from ml.features.labels import LABELLED, Trace, label_features, remembered, trace
from ml.features.named import AGGREGATED, LOCAL, NAMED, named_features

__all__ = [
    "ADDRESS_FEATURES",
    "AGGREGATED",
    "CATALOGUE",
    "LABELLED",
    "LOCAL",
    "MAGNN_LOGIT",
    "NAMED",
    "Feature",
    "Trace",
    "address_features",
    "describe",
    "label_features",
    "named_features",
    "remembered",
    "trace",
]
