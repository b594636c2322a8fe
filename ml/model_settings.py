"""A model's typed settings: how it declares them, and how `--set` is checked against them."""

import inspect
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, create_model

from cypher.errors import TxsiftError

type Values = Mapping[str, JsonValue]


class Settings(BaseModel):
    """A model's settings are the fields of a subclass. Each needs a default that JSON can hold."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
    )


def setting(default: object, meaning: str, search: str | None = None, **limits: Any) -> Any:
    """A field. `search` is what `ml tune` tries, as in --search. `limits` are pydantic's."""
    extra: dict[str, JsonValue] = {"search": search} if search else {}
    return Field(default, description=meaning, json_schema_extra=extra, **limits)


def searches(kind: type[Settings]) -> dict[str, str]:
    extras = {name: field.json_schema_extra for name, field in kind.model_fields.items()}
    return {
        name: str(extra["search"])
        for name, extra in extras.items()
        if isinstance(extra, dict) and "search" in extra
    }


def described(kind: type[Settings]) -> list[dict[str, object]]:
    return [
        {
            "setting": name,
            "default": "(required)"
            if field.is_required()
            else field.get_default(call_default_factory=True),
            "search": searches(kind).get(name),
            "meaning": field.description,
        }
        for name, field in kind.model_fields.items()
    ]


def of_parameters(function: Callable[..., object], skip: int) -> dict[str, Any]:
    """A field for each parameter after the first `skip`, of its annotated or its default's type."""
    fields = {}
    for parameter in [*inspect.signature(function, eval_str=True).parameters.values()][skip:]:
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            default = ... if parameter.default is parameter.empty else parameter.default
            kind = type(default) if isinstance(default, bool | float | str) else Any
            if parameter.annotation is not parameter.empty:
                kind = parameter.annotation
            fields[parameter.name] = (kind, default)
    return fields


def extended[Base: Settings](base: type[Base], fields: Mapping[str, Any]) -> type[Base]:
    """`base` with further fields, each a pair of a type and a default."""
    config = ConfigDict(arbitrary_types_allowed=True)
    return create_model(base.__name__, __base__=base, __config__=config, **fields)


def checked[Kind: Settings](kind: type[Kind], given: Values, model: str) -> Kind:
    for name in given.keys() - kind.model_fields.keys():
        close = get_close_matches(name, kind.model_fields, 1)
        hint = f"did you mean {close[0]}? " if close else ""
        known = f"Its settings are {', '.join(kind.model_fields)}."
        raise TxsiftError(
            f"{model} has no setting {name!r}; {hint}"
            + (known if kind.model_fields else "It has none.")
        )
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] else "the settings"
        value = f"={given[name]}" if name in given else ""
        raise TxsiftError(f"{model} cannot take {name}{value}: {first['msg']}") from None


def as_json(settings: Settings) -> dict[str, JsonValue]:
    """To be saved with a run. Defaults that JSON cannot hold stay with the code that has them."""
    saved = settings.model_dump(mode="json", fallback=lambda _: _OBJECT, warnings=False)
    return {name: value for name, value in saved.items() if _OBJECT not in str(value)}


_OBJECT = "<not JSON>"
