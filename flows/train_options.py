"""Spelling out `TrainOptions` as the separate parameters that Typer and Prefect need."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

from annotated_types import Interval

from ml.options import TrainOptions

# From a field, its plain type and its limits, to the annotation of its parameter.
type Annotate = Callable[[Field[Any], Any, Interval], object]


def expand_options[Result](
    annotate: Annotate, names: Collection[str] = ()
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Replace a function's parameter `options` by one for each field, or for those in `names`.

    The function itself still receives one TrainOptions.
    """
    chosen = [field for field in fields(TrainOptions) if not names or field.name in names]

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        own, parameters = inspect.signature(function), []
        for parameter in own.parameters.values():
            if parameter.name == "options":
                parameters += [
                    _parameter(field, annotate).replace(kind=parameter.kind) for field in chosen
                ]
            else:
                parameters.append(parameter)
        signature = own.replace(parameters=parameters)

        @wraps(function)
        def expanded(*arguments: object, **keywords: object) -> Result:
            given = signature.bind(*arguments, **keywords).arguments
            values = {field.name: given.pop(field.name) for field in chosen if field.name in given}
            return function(options=TrainOptions(**values), **given)

        expanded.__signature__ = signature  # type: ignore[attr-defined]
        expanded.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        return expanded

    return decorate


def _parameter(field: Field[Any], annotate: Annotate) -> inspect.Parameter:
    limited = get_origin(field.type) is Annotated
    kind, limits = get_args(field.type) if limited else (field.type, Interval())
    return inspect.Parameter(
        field.name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=field.default,
        annotation=annotate(field, kind, limits),
    )
