"""The options of training. The command line and the flows generate their parameters from them.

This module imports no large library, since `txsift --help` loads it.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, cast

from annotated_types import Interval

from cypher.errors import TxsiftError

DEFAULT_MODEL = "detector"


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """A new field becomes an option of `ml train` and `run`, and a parameter of their flows.

    `doc` is its description. `metadata` may give the command line a `metavar`, and a longer `help`.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    model: str = field(
        default=DEFAULT_MODEL,
        doc="detector, a classifier such as forest, or a pair such as magnn+forest.",
        metadata={
            "help": "detector, hindsight, a classifier (forest, small-forest, svm, logistic, "
            "boosting), or an encoder (magnn, han, gcn, gat, evolvegcn-o, evolvegcn-h) before "
            "one: magnn+forest."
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

    def __post_init__(self) -> None:
        from pydantic import TypeAdapter, ValidationError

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
