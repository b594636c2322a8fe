"""The options of training. The command line and the flows generate their parameters from them.

This module imports no large library, since `txsift --help` loads it.
"""

import ast
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, cast

from annotated_types import Interval

from cypher.errors import TxsiftError

DEFAULT_MODEL = "detector"
MAX_SEEDS = 100
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def assignments(texts: Iterable[str], option: str) -> dict[str, str]:
    """NAME=VALUE, as typed after `option`. A hyphen in a name counts as an underscore."""
    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise TxsiftError(f"{option} takes NAME=VALUE, not {text!r}")
        if found.setdefault(name.replace("-", "_"), value) != value:
            raise TxsiftError(f"{option} gives {name} two values; keep one")
    return found


def settings_in_words(settings: Mapping[str, object]) -> str:
    return ", ".join(
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in settings.items()
    )


def value_of(text: str) -> Any:
    """A number, truth value, none, list or dictionary, as in Python. Anything else is text."""
    import json

    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return json.loads(json.dumps(ast.literal_eval(text), allow_nan=False))
    return _WORDS.get(text.lower(), text)


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """A new field becomes an option of `ml train` and `run`, and a parameter of their flows.

    `doc` is its description. `metadata` may give the command line a `metavar`, and a longer `help`.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    model: str = field(
        default=DEFAULT_MODEL,
        doc="detector, a classifier such as forest, a pair such as magnn+forest, or your own as "
        "MODULE:CLASS.",
        metadata={
            "help": "detector, hindsight, flow-magnn, a classifier (forest, small-forest, svm, "
            "logistic, boosting), an encoder (magnn, han, gcn, gat, evolvegcn-o, evolvegcn-h) "
            "before one, as in magnn+forest, or your own as MODULE:CLASS."
        },
    )
    until: str | int | None = field(
        default=None,
        doc="The last step or date whose labels are used, or `last`. By default the last 30% of "
        "the labelled steps are kept for testing.",
        metadata={
            "metavar": "STEP",
            "help": "The last step or date whose labels are used; `last` for live use. By default "
            "the last 30% of the labelled steps are kept for testing (34 on Elliptic).",
        },
    )
    split: Literal["temporal", "random"] = field(
        default="temporal", doc="A random split gives optimistic results."
    )
    alerts_per_step: Annotated[int | None, Interval(ge=1)] = field(
        default=None,
        doc="Alert on this many of each step's highest scores, not on a threshold.",
        metadata={"metavar": "K"},
    )
    compare: bool = field(default=True, doc="Also train the models that the report compares with.")
    seed: Annotated[int, Interval(ge=0, le=2**31 - 1)] = field(
        default=42, doc="The seed of the split and the models."
    )
    seeds: Annotated[int, Interval(ge=1, le=MAX_SEEDS)] = field(
        default=1,
        doc="Fit the model with this many seeds, from the first on, for means and spreads.",
        metadata={"metavar": "N"},
    )
    settings: dict[str, Any] | None = field(
        default=None,
        doc='The model\'s settings by name, such as {"learning_rate": 0.1}.',
        metadata={
            "flag": "--set",
            "metavar": "NAME=VALUE",
            "help": "Change a setting of the model; `txsift ml settings` lists them. Repeatable.",
        },
    )

    @property
    def all_seeds(self) -> list[int]:
        return [(self.seed + offset) % 2**31 for offset in range(self.seeds)]

    def __post_init__(self) -> None:
        from pydantic import TypeAdapter, ValidationError

        if isinstance(self.settings, list):  # from the command line
            given = {name: value_of(v) for name, v in assignments(self.settings, "--set").items()}
            object.__setattr__(self, "settings", given or None)
        for option in fields(self):
            try:
                value = TypeAdapter(cast(Any, option.type)).validate_python(
                    getattr(self, option.name)
                )
            except ValidationError as error:
                raise ValueError(f"{option.name}: {error.errors()[0]['msg']}") from None
            object.__setattr__(self, option.name, value)
        if self.split == "random" and self.until is not None:
            raise TxsiftError("--until cuts the data in time; drop it, or drop --split random")
