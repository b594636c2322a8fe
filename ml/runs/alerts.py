"""The CSV of scores and alerts."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from cypher.support.files import whole
from cypher.support.spreadsheets import as_text
from ml.outputs import check_file

FIRST_COLUMNS = ["id", "step", "score", "alert"]


def iso_times(seconds: pd.Series[float]) -> pd.Series[str]:
    return pd.to_datetime(seconds.astype(float), unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")


def write_csv(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    """Write scored rows, frame by frame, whole or not at all. Labels are left out."""
    check_file(path, "CSV")
    with whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for frame in frames:
            rest = frame.columns.difference([*FIRST_COLUMNS, "label"], sort=False)
            table = frame[[*FIRST_COLUMNS, *rest]].astype({"alert": int})
            for column in table.select_dtypes(["str", "object"]):
                table[column] = as_text(table[column])
            table.to_csv(file, header=not file.tell(), index=False, lineterminator="\n")
        if not file.tell():
            file.write(",".join(FIRST_COLUMNS) + "\n")
