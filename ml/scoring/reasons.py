"""SHAP contributions in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ml.features import describe
from ml.models.interface import ShapValues

REASONS = 3  # for each alert
NO_REASONS = "This model gives no reasons"


@dataclass(frozen=True)
class Contribution:
    """One feature's SHAP value for one transaction. `words` states its `value` in a sentence."""

    feature: str
    title: str
    value: float | None
    contribution: float
    words: str


def contributions(shap: ShapValues, count: int) -> list[Contribution]:
    """The first row's largest contributions in either direction, largest first."""
    effects, inputs = shap.contributions[0], next(_inputs(shap))
    return [
        Contribution(
            feature=(name := shap.features[column]),
            title=describe(name).title,
            value=inputs[name] if math.isfinite(inputs[name]) else None,
            contribution=float(effects[column]),
            words=_reason(name, inputs),
        )
        for column in np.argsort(-np.abs(effects), kind="stable")[:count]
        if effects[column]
    ]


def top_reasons(shap: ShapValues) -> list[list[str]]:
    """For each row, what raises its score most."""
    largest = np.argsort(-shap.contributions, axis=1, kind="stable")[:, :REASONS]
    return [
        [_reason(shap.features[column], inputs) for column in columns if effects[column] > 0]
        or ["No single feature raises its score" if shap.features else NO_REASONS]
        for columns, effects, inputs in zip(largest, shap.contributions, _inputs(shap), strict=True)
    ]


def all_reasons(shap: ShapValues) -> list[str]:
    """For the first row, a sentence for each feature."""
    inputs = next(_inputs(shap))
    return [_reason(name, inputs) for name in shap.features]


def _inputs(shap: ShapValues) -> Iterator[dict[str, float]]:
    names = shap.inputs.columns.tolist()
    for row in shap.inputs.to_numpy(np.float64):
        yield dict(zip(names, row.tolist(), strict=True))


def _reason(name: str, inputs: dict[str, float]) -> str:
    return describe(name).reason(inputs[name], inputs)
