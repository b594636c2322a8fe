"""The CSV of scores. Its rows are sorted on disk, since a step may not fit in memory."""

from pathlib import Path

import duckdb
import pandas as pd

from ml.runs.alerts import iso_times, write_csv
from ml.subgraph import SATOSHIS

_COLUMNS = {
    "id": "TEXT",
    "step": "BIGINT",
    "score": "DOUBLE",
    "alert": "BOOLEAN",
    "hash": "TEXT",
    "time": "DOUBLE",
    "value": "DOUBLE",
    "reasons": "TEXT",
}
_ROWS_AT_ONCE = 100_000


class ScoreTable:
    def __init__(self, sql: duckdb.DuckDBPyConnection) -> None:
        self._sql = sql
        sql.execute(f"CREATE TABLE scores ({', '.join(map(' '.join, _COLUMNS.items()))})")
        self._displaced: list[str] = []

    def add(self, rows: pd.DataFrame, displaced: list[str]) -> None:
        """`displaced` are the ids of earlier rows that are alerts no longer."""
        self._sql.append("scores", rows[[*_COLUMNS]].astype({"reasons": "str"}))
        self._displaced += displaced

    def write(self, path: Path) -> None:
        rows = self._sql.sql(
            """SELECT * REPLACE (alert AND id NOT IN (SELECT unnest(?::TEXT[])) AS alert)
            FROM scores ORDER BY step, score DESC NULLS LAST, id""",
            params=[self._displaced],
        )
        batches = rows.to_arrow_reader(_ROWS_AT_ONCE)
        write_csv(path, (for_csv(batch.to_pandas()) for batch in batches))


def for_csv(rows: pd.DataFrame) -> pd.DataFrame:
    """In a spreadsheet's units."""
    return rows[["id", "step", "score", "alert", "hash"]].assign(
        time=iso_times(rows["time"]),
        amount_btc=(rows["value"].astype(float) / SATOSHIS).map(
            "{:.8f}".format, na_action="ignore"
        ),
        reasons=rows["reasons"].where(rows["alert"]),
    )
