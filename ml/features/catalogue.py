"""Every named feature, with what it is called in plain language."""

from ml.features import labels, local, neighbourhoods
from ml.features.feature import MAGNN, SUPPLIED, Feature

MAGNN_LOGIT = Feature("magnn_logit", "MAGNN's log-odds that it is illicit", MAGNN)

CATALOGUE = {
    feature.name: feature
    for feature in (*local.FEATURES, *neighbourhoods.FEATURES, *labels.FEATURES, MAGNN_LOGIT)
}


def describe(name: str) -> Feature:
    """A named feature's entry; any other name is a supplied column's."""
    return CATALOGUE.get(name) or Feature(name, name.replace("_", " "), SUPPLIED)
