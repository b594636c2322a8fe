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
Threshold = Annotated[
    float | None, typer.Option(help="Of a file of scores: the lowest score that is an alert.")
]
RunModel = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODULE:CLASS",
        help="If the run is of your own model, name it, so that its code may be imported.",
    ),
]


def _option(field: Field[Any], kind: Any, limits: Interval) -> object:
    option = typer.Option(
        *filter(None, [field.metadata.get("flag")]),
        help=field.metadata.get("help", field.doc),
        metavar=field.metadata.get("metavar"),
        min=cast(float | None, limits.ge),
        max=cast(float | None, limits.le),
        case_sensitive=False,
    )
    if dict[str, Any] in get_args(kind):
        return Annotated[list[str] | None, option]
    # Typer takes no union of two types, and text can stand for either.
    return Annotated[str | None if str in get_args(kind) else kind, option]


with_train_options = partial(expand_options, _option)
