"""Every named feature, with its title and its reason in plain language."""

import math

from ml.features import arrival_catalogue, arrival_labels, labels, local_catalogue, neighbourhoods
from ml.features.feature import LABELS, MAGNN, SUPPLIED, Feature
from ml.features.wording import Sentence, number

MAGNN_LOGIT = Feature(
    "magnn_logit",
    "MAGNN's log-odds that it is illicit",
    MAGNN,
    Sentence("The graph network MAGNN gives it log-odds of {n}", "MAGNN gave it no score"),
)
UNFAMILIAR = Feature(
    "unfamiliar",
    "how unlike it is to the transactions labelled licit",
    LABELS,
    Sentence(
        "It is unlike the transactions labelled licit by {n}, on a scale of 0 to 1", "Not known"
    ),
)
# Stands for all the dimensions of an encoder's embedding together, and so has no value.
EMBEDDING = Feature(
    "pattern of its neighbourhood (embedding)",
    "pattern of its neighbourhood (embedding)",
    MAGNN,
    lambda value, inputs: "The pattern of its neighbourhood, as the graph network encodes it",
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
        lambda value, inputs: f"Its {title} is {'blank' if math.isnan(value) else number(value)}",
    )
