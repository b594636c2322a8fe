"""SHAP values as evidence: for each topic a fact, its usual value, and what it is about."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from cypher.citations import cite
from cypher.context import Context
from ml.features import Feature, describe
from ml.models.detector.memory import LabelMemory
from ml.models.interface import ArrivalModel, ShapValues
from ml.runs import Run
from ml.scoring.witnesses import Finder, InStep, OnArrival
from ml.store import Store

REASONS = 3  # for each alert
NO_REASONS = "This model gives no reasons"


@dataclass(frozen=True)
class Reason:
    """`contribution` is the sum of the SHAP values of the topic's features."""

    words: str
    contribution: float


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


@dataclass(frozen=True)
class Evidence:
    """Puts the rows of `shap` into words. `usual` has the run's usual value of each feature."""

    shap: ShapValues
    usual: Mapping[str, float]
    witnesses: Finder

    @classmethod
    def in_step(
        cls, store: Store, run: Run, step: int, positions: NDArray[np.int64], shap: ShapValues
    ) -> Evidence:
        memory = getattr(run.model(), "memory", None)
        memory = memory if isinstance(memory, LabelMemory) else None
        return cls(shap, run.usual(), InStep(store.subgraph(step), positions.tolist(), memory))

    @classmethod
    def on_arrival(
        cls, run: Run, found: Context, positions: list[int], shap: ShapValues
    ) -> Evidence:
        counts = cast(ArrivalModel, run.model()).counts
        return cls(shap, run.usual(), OnArrival(found, positions, counts))

    def for_alerts(self) -> list[list[str]]:
        """For each row, what raises its score most."""
        nothing = "No single feature raises its score" if self.shap.features else NO_REASONS
        return [
            [reason.words for reason in reasons] or [nothing]
            for reasons in self.reasons(REASONS, raising_only=True)
        ]

    def reasons(self, count: int, raising_only: bool = False) -> Iterator[list[Reason]]:
        """For each row, the topics with the largest effect, the largest first."""
        features, topics = _topics(tuple(self.shap.features))
        totals = self.shap.contributions @ topics
        for row, inputs in enumerate(_inputs(self.shap)):
            sizes = totals[row] if raising_only else np.abs(totals[row])
            found = []
            for topic in np.argsort(-sizes, kind="stable")[:count]:
                if sizes[topic] > 0:
                    columns = np.flatnonzero(topics[:, topic])
                    effects = self.shap.contributions[row, columns] * np.sign(totals[row, topic])
                    order = np.argsort(-effects, kind="stable")[: min((effects > 0).sum(), 5)]
                    words = self._stated(row, [features[at] for at in columns[order]], inputs)
                    found.append(Reason(words, float(totals[row, topic])))
            yield found

    def _stated(self, row: int, features: list[Feature], inputs: dict[str, float]) -> str:
        """By the first feature that is known, and other than usual."""
        features = [describe(one.stated_by) if one.stated_by else one for one in features]
        unusual = (one for one in features if self._is_unusual(one, inputs))
        feature = next(unusual, features[0])
        value, usual = inputs[feature.name], self.usual.get(feature.name)
        fact = feature.reason(value, inputs)
        if usual is not None and math.isfinite(value):
            compared = feature.usual(value, usual, self.usual)
            if not (feature.is_flag or self._is_unusual(feature, inputs)):
                compared = "as is usual"
            fact += f" ({compared})" * bool(compared)
        return cite(fact, self.witnesses(row, feature.about))

    def _is_unusual(self, feature: Feature, inputs: dict[str, float]) -> bool:
        value, usual = inputs[feature.name], self.usual.get(feature.name)
        if usual is None or not math.isfinite(value):
            return math.isfinite(value)
        if feature.is_flag:
            return bool(value) == (usual < 0.5)
        return feature.reason(value, inputs) != feature.reason(usual, {**inputs, **self.usual})


@lru_cache(maxsize=4)
def _topics(names: tuple[str, ...]) -> tuple[list[Feature], NDArray[np.bool_]]:
    """The features, and for each a row that marks its topic."""
    features = [*map(describe, names)]
    topics = np.array([one.topic or one.about or one.name for one in features], str)
    return features, topics[:, None] == np.unique(topics)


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
