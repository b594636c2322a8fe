"""SHAP contributions in words."""

import math
from typing import Any

import numpy as np

from ml.features import describe
from ml.models.interface import Explanation

REASONS = 3


def contributions(explanation: Explanation, row: int, count: int) -> list[dict[str, Any]]:
    """A row's largest contributions in either direction, largest first."""
    effects = explanation.contributions[row]
    largest = np.argsort(-np.abs(effects), kind="stable")[:count]
    values = explanation.values.iloc[row].to_numpy(np.float64)
    return [
        {
            "feature": (name := explanation.values.columns[column]),
            "title": describe(name).title,
            "value": float(values[column]) if math.isfinite(values[column]) else None,
            "contribution": float(effects[column]),
            "words": _words(name, values[column]),
        }
        for column in largest
        if effects[column]
    ]


def top_reasons(explanation: Explanation) -> list[list[str]]:
    """For each row, what raises its score most."""
    names, values = list(explanation.values.columns), explanation.values.to_numpy(np.float64)
    largest = np.argsort(-explanation.contributions, axis=1, kind="stable")[:, :REASONS]
    return [
        [_words(names[c], values[row, c]) for c in columns if explanation.contributions[row, c] > 0]
        or ["no single feature raises its score"]
        for row, columns in enumerate(largest)
    ]


def _words(name: str, value: float) -> str:
    title = describe(name).title
    if name == Explanation.EMBEDDING:
        return title
    if math.isnan(value):
        return f"{title}: unknown"
    return f"{title}: {value:,.0f}" if 100 <= abs(value) < 1e16 else f"{title}: {value:.3g}"
