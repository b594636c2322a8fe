"""The workspace's record of what has been measured on which steps.

Each look at the test steps can steer the next choice of a model, and so flatter its results.
"""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from cypher.errors import TxsiftError
from cypher.support.files import whole

FILE = "looks.json"


class Look(BaseModel):
    of: str  # a run, a backtest or a file of scores
    steps: list[int]
    time: datetime


_LOOKS = TypeAdapter(list[Look])


def count(runs: Path, steps: Collection[int]) -> int:
    """How many different things have been measured on any of these steps."""
    return len({look.of for look in _read(runs) if not set(look.steps).isdisjoint(steps)})


def record(runs: Path, of: str, steps: list[int]) -> int:
    """Note a look, and return the count. Measuring the same thing again shows nothing new."""
    runs.mkdir(parents=True, exist_ok=True)
    with FileLock(runs / ".looks.lock"):
        looks = _read(runs)
        if not any(look.of == of and set(steps) <= set(look.steps) for look in looks):
            with whole(runs / FILE) as draft:
                new = Look(of=of, steps=steps, time=datetime.now(UTC))
                draft.write_bytes(_LOOKS.dump_json([*looks, new]))
    return count(runs, steps)


def in_words(looks: int) -> str:
    if looks == 1:
        return "This is the first look at these test steps that the workspace has recorded."
    return (
        f"These test steps have now been looked at for {looks:,} runs, backtests or score files in "
        "this workspace. A model that is chosen by such looks will do worse on new steps."
    )


def _read(runs: Path) -> list[Look]:
    try:
        return _LOOKS.validate_json((runs / FILE).read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError:
        raise TxsiftError(
            f"{runs / FILE} is damaged; restore it, or delete it to count looks from zero"
        ) from None
