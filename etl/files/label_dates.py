"""The dates on which labels became known, in any spelling that leaves no doubt."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parse

from etl.chain import GENESIS
from etl.files.sheets import Column

_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class DateReader:
    """Reads one file's dates. One such as 25/04/2024 settles what 01/02/2024 means."""

    def __init__(self) -> None:
        self.orders = {"day first", "month first"}

    def read(self, column: Column) -> pa.Array:
        """Unix seconds. A time with no zone is UTC."""
        cells = pc.utf8_trim_whitespace(column.cells)
        readings = {text: _readings(text) for text in cells.unique().to_pylist()}

        def refuse(texts: list[str], cause: str) -> None:
            where = f"{{}} in column {column.name!r} {cause}"
            column.refuse(pc.is_in(cells, pa.array(texts, pa.string())), where)

        for text, possible in readings.items():
            if not possible:
                refuse([text], "is not a date; write it like 2024-05-01")
            self.orders &= possible.keys()
            if not self.orders:
                refuse([text], "has day and month in another order than the dates above it")
        times = {text: {by[order] for order in self.orders} for text, by in readings.items()}
        refuse(
            [text for text, choices in times.items() if len(choices) > 1],
            "can be read two ways, day or month first; write it like 2024-05-01",
        )
        tomorrow = (datetime.now(UTC) + timedelta(days=1)).timestamp()
        refuse(
            [text for text, (time,) in times.items() if not GENESIS <= time <= tomorrow],
            "is in the future or before 2009, so a label cannot have been known then",
        )
        seconds = pa.array([time for (time,) in times.values()], pa.int64())
        return seconds.take(pc.index_in(cells, pa.array(list(times), pa.string())))


def _readings(text: str) -> dict[str, int]:
    """The time that `text` means in each order of day and month that it allows."""
    try:
        if (time := _unambiguous(text)) is not None:
            return dict.fromkeys(("day first", "month first"), _seconds(time))
        day_first, month_first = (_complete(text, order) for order in (True, False))
    except ValueError, OverflowError:
        return {}
    found = {"day first": _seconds(day_first), "month first": _seconds(month_first)}
    if numbers := re.match(r"(\d\d?)([./-])(\d\d?)\2", text):
        # No country writes the month first with points between.
        if int(numbers[1]) > 12 or numbers[2] == ".":
            del found["month first"]
        if int(numbers[3]) > 12:
            del found["day first"]
    return found


def _unambiguous(text: str) -> datetime | None:
    if re.fullmatch(r"\d{10}", text):
        return datetime.fromtimestamp(int(text), UTC)
    if re.fullmatch(r"\d{5}(\.\d+)?", text):  # a spreadsheet's count of days
        return _SPREADSHEET_EPOCH + timedelta(days=float(text))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _complete(text, day_first=False) if text[:4].isdecimal() else None


def _complete(text: str, day_first: bool) -> datetime:
    """Refuses a text that lacks its year, month or day."""
    one, other = (
        parse(text, default=default, dayfirst=day_first)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other:
        raise ValueError(text)
    return one


def _seconds(time: datetime) -> int:
    return int((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp())
