"""Converts between time steps and dates. Elliptic's steps have numbers only."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from dateutil.parser import parse

from cypher.errors import TxsiftError

EPOCH = date(1970, 1, 1)
DAY = 86_400  # seconds


def is_number(text: str) -> bool:
    """Whether a user means a step's or a block's number by it, and not a date such as 20240501."""
    return text.isdecimal() and len(text) != len("YYYYMMDD")


def step_on(text: str, window_days: int) -> int:
    """The step that holds a date, which may be in any unambiguous format."""
    try:
        # Parse twice, with different defaults and day order. An ambiguous text gives two days.
        days = {
            parse(text, default=datetime(2000, 1, 1)).date(),
            parse(text, default=datetime(2004, 3, 2), dayfirst=not text[:4].isdecimal()).date(),
        }
    except ValueError, OverflowError:
        raise TxsiftError(f"{text!r} is not a step or a date; write one like 2024-05-01.") from None
    if len(days) > 1:
        raise TxsiftError(f"{text!r} could be more than one day; write it like 2024-05-01.")
    return (days.pop() - EPOCH).days // window_days


def first_day(step: int, window_days: int) -> date:
    return EPOCH + timedelta(days=int(step) * window_days)


def day_of(seconds: float) -> date:
    return first_day(int(seconds // DAY), 1)


def moment(seconds: float) -> str:
    """A Unix time as people read it."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def bounds(step: int, window_days: int) -> tuple[int, int]:
    """The first second of a dated step, and that of the next, in Unix time."""
    return step * window_days * DAY, (step + 1) * window_days * DAY


def span(steps: Sequence[int], window_days: int | None) -> str:
    """Text such as "step 7" or "steps 35-49", or the first and last day of dated steps."""
    first, last = min(steps), max(steps)
    if window_days is not None:
        end = first_day(last + 1, window_days) - timedelta(days=1)
        return f"{first_day(first, window_days)} to {end}"
    return f"step {first}" if first == last else f"steps {first}-{last}"
