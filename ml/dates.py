"""Steps as users read them: numbers on Elliptic, dates on the chain."""

from collections.abc import Sequence
from datetime import date, timedelta

from cypher.graph import EPOCH


def first_day(step: int, window_days: int) -> date:
    return EPOCH + timedelta(days=int(step) * window_days)


def span(steps: Sequence[int], window_days: int | None) -> str:
    """Words such as "step 7" or "steps 35-49", or the first and last day of dated steps."""
    first, last = min(steps), max(steps)
    if window_days is not None:
        end = first_day(last + 1, window_days) - timedelta(days=1)
        return f"{first_day(first, window_days)} to {end}"
    return f"step {first}" if first == last else f"steps {first}-{last}"
