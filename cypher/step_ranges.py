"""Parses the steps and ranges of steps that users give as options."""

import re
from typing import Literal

from cypher.dates import span
from cypher.errors import TxsiftError
from cypher.graph import Graph

_STEP_OR_DATE = r"\d{4}[-/.]\d\d[-/.]\d\d|\d{1,9}"
_RANGE = re.compile(rf"({_STEP_OR_DATE})(?:\s*(-|\N{{EN DASH}}|\.\.|:|to)\s*({_STEP_OR_DATE})?)?")


def parsed_range(text: str) -> tuple[str, str | None, str | None] | None:
    """Its start, dash and end, or None for "all"."""
    if text.strip().lower() == "all":
        return None
    if not (match := _RANGE.fullmatch(text.strip().lower())):
        raise TxsiftError(
            f"{text!r} is not a range of steps; write 35-49, 35, 2024-01-01..2024-03-01 or all"
        )
    return match[1], match[2], match[3]


def steps_of(graph: Graph, text: str) -> list[int]:
    """The loaded steps among "35-49", "35", "35-", "2024-01-01..2024-03-01" or "all"."""
    loaded = [step.step for step in graph.steps()]
    if not loaded or (parts := parsed_range(text)) is None:
        return loaded
    start, dash, end = parts
    first = graph.step_of(start)
    last = graph.step_of(end) if end else loaded[-1] if dash else first
    steps = [step for step in loaded if first <= step <= last]
    if not steps:
        raise TxsiftError(
            f"no loaded step lies in {text}; choose from {span(loaded, graph.window_days)}, "
            "earliest first"
        )
    return steps


def until_of(graph: Graph, text: str) -> int | Literal["last"]:
    return "last" if text.strip().lower() == "last" else graph.step_of(text)
