"""Every named feature, with its title and its reason in plain language."""

import math
from collections.abc import Mapping

from scipy.special import expit

from ml.features import arrival_catalogue, arrival_labels, labels, local_catalogue, neighbourhoods
from ml.features.feature import LABELS, MAGNN, SUPPLIED, Feature


def _rated(log_odds: float, inputs: Mapping[str, float]) -> str:
    if math.isnan(log_odds):
        return "The graph network gave it no score"
    return f"The graph network, which reads its neighbours too, scores it {expit(log_odds):.2f}"


MAGNN_LOGIT = Feature(
    "magnn_logit",
    "MAGNN's log-odds that it is illicit",
    MAGNN,
    _rated,
    lambda value, usual, others: f"usual: {expit(usual):.2f}",
    about="near",
    topic=MAGNN,
)
UNFAMILIAR = Feature(
    "unfamiliar",
    "how unlike it is to the transactions labelled licit",
    LABELS,
    lambda value, inputs: (
        f"It is {'un' if value >= 0.5 else 'not quite '}like the transactions labelled licit"
    ),
)
# Stands for all the dimensions of an encoder's embedding together, and so has no value.
EMBEDDING = Feature(
    "pattern of its neighbourhood (embedding)",
    "pattern of its neighbourhood (embedding)",
    MAGNN,
    lambda value, inputs: "The pattern of its neighbourhood, as the graph network encodes it",
    about="near",
    topic=MAGNN,
)

CATALOGUE = {
    feature.name: feature
    for feature in (
        *local_catalogue.FEATURES,
        *neighbourhoods.FEATURES,
        *labels.FEATURES,
        MAGNN_LOGIT,
        UNFAMILIAR,
        *arrival_catalogue.FEATURES,
        *arrival_labels.FEATURES,
    )
}


def describe(name: str) -> Feature:
    """A named feature's entry. Any other name is taken for a supplied column."""
    if name == EMBEDDING.name:
        return EMBEDDING
    return CATALOGUE.get(name) or _supplied(name)


def _supplied(name: str) -> Feature:
    title = name.replace("_", " ")
    return Feature(
        name,
        title,
        SUPPLIED,
        lambda value, inputs: f"Its {title} is {'blank' if math.isnan(value) else _digits(value)}",
        lambda value, usual, others: f"usual: {_digits(usual)}",
    )


def _digits(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e16 else f"{value:.3g}"
