"""Sentences that state a feature's value, for the reasons of an alert."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from cypher.support.words import btc, counted


def number(value: float) -> str:
    return f"{value:,.0f}" if 10 <= abs(value) < 1e16 else f"{value:.2g}"


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.0%}"


@dataclass(frozen=True)
class Sentence:
    """A format string, with other sentences for an unknown value and for the value `none_at`.

    Its fields are the value as a number `n`, as a `percent`, and from satoshis in `btc`; the plural
    endings `s` and `es`, and `are`; a time from `hours`; and `direction`, for an address's
    share of outgoing transactions.
    """

    text: str
    unknown: str
    none: str | None = None
    none_at: int = 0

    def __call__(self, value: float, inputs: Mapping[str, float]) -> str:
        if not math.isfinite(value):
            return self.unknown
        if value == self.none_at and self.none:
            return self.none
        return _filled(self.text, value)

    @property
    def is_flag(self) -> bool:
        return "{" not in self.text

    def usual(self, value: float, usual: float, others: Mapping[str, float]) -> str | None:
        if self.is_flag:
            return f"true of {percent(usual if value else 1 - usual)} of transactions"
        unit = re.search(r"{(n|percent|btc|hours)}", self.text)
        return unit and f"usual: {_filled(unit[0], usual)}"


def _filled(text: str, value: float) -> str:
    plural = number(value) != "1"
    return text.format(
        n=number(value),
        s="s" * plural,
        es="es" * plural,
        are="are" if plural else "is",
        hours=_duration(value),
        percent=percent(value),
        btc=btc(float(f"{value:.4g}")),
        direction=_direction(value),
    )


def _duration(hours: float) -> str:
    count, unit = (hours * 60, "minute") if hours < 2 else (hours, "hour")
    count, unit = (hours / 24, "day") if hours >= 48 else (count, unit)
    return counted(round(count), unit)


def _direction(outgoing: float) -> str:
    """In words, because the share is smoothed towards a half and so is not a measurement."""
    if 0.4 <= outgoing <= 0.6:
        return "sends about as often as it receives"
    return "mostly sends" if outgoing > 0.6 else "mostly receives"
