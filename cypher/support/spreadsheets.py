"""CSV in which users' text stays text when a spreadsheet opens it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from cypher.support.files import whole


def as_text(cells: pd.Series[str]) -> pd.Series[str]:
    """An apostrophe before each cell that a spreadsheet would run as a formula."""
    # The csv module would not quote a lone carriage return. And where a spreadsheet splits at
    # semicolons or tabs, a cell starts after each of those too.
    text = cells.astype("str").str.replace("\r", "\n")
    return text.str.replace(r"(^|[;\t\n])(\s*[=+\-@])", r"\1'\2", regex=True)


def write_rows(
    path: Path, columns: Sequence[str], batches: Iterable[Sequence[Sequence[object]]]
) -> int:
    """Whole or not at all. Returns the number of rows."""
    count = 0
    with whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(columns) + "\n")
        for rows in batches:
            file.write(csv_text(rows, len(columns)))
            count += len(rows)
    return count


def csv_text(rows: Sequence[Sequence[object]], width: int) -> str:
    # As objects, so that satoshis beside a blank stay integers and -1 stays a number.
    table = pd.DataFrame(rows, dtype=object).reindex(columns=range(width))
    for column in range(width):
        if (text := table[column].map(lambda cell: isinstance(cell, str))).any():
            table.loc[text, column] = as_text(table.loc[text, column])
    return table.to_csv(header=False, index=False, lineterminator="\n")
