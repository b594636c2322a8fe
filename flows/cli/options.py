"""The options that several commands take."""

from dataclasses import Field
from functools import partial
from typing import Annotated, Any, Literal, cast, get_args

import typer
from annotated_types import Interval

from flows.train_options import expand_options

WindowDays = Annotated[
    int | None,
    typer.Option(min=1, help="Days in a step of a new graph of dated transactions (default 14)."),
]
Scope = Annotated[
    Literal["all", "labelled"],
    typer.Option(case_sensitive=False, help="labelled is the HBTBD paper's data set."),
]
RunName = Annotated[
    str | None,
    typer.Option("--run", help="A saved run's name or folder (default: the current one)."),
]


def _option(field: Field[Any], kind: Any, limits: Interval) -> object:
    option = typer.Option(
        help=field.metadata.get("help", field.doc),
        metavar=field.metadata.get("metavar"),
        min=cast(float | None, limits.ge),
        max=cast(float | None, limits.le),
        case_sensitive=False,
    )
    # Typer takes no union of two types, and text can stand for either.
    return Annotated[str | None if str in get_args(kind) else kind, option]


with_train_options = partial(expand_options, _option)
