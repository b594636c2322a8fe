"""What `ml tune` may try for each setting: LOW..HIGH, or a list of choices."""

from collections.abc import Mapping
from typing import Any, get_args

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from cypher.errors import TxsiftError
from ml.model_settings import Settings, Values, checked, searches
from ml.options import value_of

WIDE = 10  # a range whose ends differ by this factor is searched on a logarithmic scale


def search_space(
    kind: type[Settings], model: str, fixed: Values, asked: Mapping[str, str]
) -> dict[str, BaseDistribution]:
    """The settings that are `asked` for or, without any, those that the model offers."""
    for name in asked.keys() & fixed.keys():
        raise TxsiftError(f"{name} is in both --set and --search; keep one")
    texts = asked or {name: text for name, text in searches(kind).items() if name not in fixed}
    if not texts:
        raise TxsiftError(
            f"{model} offers no setting to search; name one, as in --search NAME=0.01..1 or "
            "--search NAME=a,b,c"
        )
    space = {}
    for name, text in sorted(texts.items()):
        is_range = ".." in text
        parts = [value_of(part.strip()) for part in text.split(".." if is_range else ",")]
        if not is_range and isinstance(listed := value_of(f"[{text}]"), list):
            parts = listed  # whose choices may hold commas
        for value in parts:
            checked(kind, {**fixed, name: value}, model)
        space[name] = _range(kind, name, parts) if is_range else _choices(name, parts)
    return space


def _choices(name: str, values: list[Any]) -> BaseDistribution:
    if len(values) < 2 or any(isinstance(value, list | dict) for value in values):
        raise TxsiftError(f"--search {name} takes LOW..HIGH, or two or more plain values as a,b,c")
    return CategoricalDistribution(values)


def _range(kind: type[Settings], name: str, ends: list[Any]) -> BaseDistribution:
    if len(ends) != 2 or not all(type(end) in (int, float) for end in ends) or ends[0] >= ends[1]:
        raise TxsiftError(f"--search {name} takes two numbers, the lower first, as in 0.01..1")
    (low, high), field = ends, kind.model_fields[name]
    takes_fractions = float in (field.annotation, *get_args(field.annotation), type(field.default))
    whole = type(low) is type(high) is int and not takes_fractions
    distribution = IntDistribution if whole else FloatDistribution
    return distribution(low, high, log=0 < WIDE * low <= high)
