"""One step's rows out of the placed tables."""

import duckdb
import pandas as pd
import pyarrow as pa

from etl.load.content import CHAIN_COLUMNS
from etl.load.merging import LABEL_TABLES, Arrivals
from etl.tables import Tables

_PAYMENTS = """
    SELECT id, paid.address, {spends} AS spends, sum(paid.value)::BIGINT AS value
    FROM (SELECT id, unnest({side}) AS paid FROM placed_chain WHERE step = $1) GROUP BY ALL
"""
# What merging gets: its name, the staged table that it comes from, and the query.
_SELECTS = (
    ("steps", "steps", "SELECT id, row, place, stays FROM placed_steps WHERE step = $1"),
    *(
        (
            table,
            table,
            f"SELECT id, {column}, min(place) AS place FROM placed_{table} "
            "WHERE step = $1 GROUP BY ALL",
        )
        for table, column in {
            "hashes": "hash",
            "inputs": "address",
            "outputs": "address",
            "flows": "source AS parent",
        }.items()
    ),
    (
        "chain",
        "chain",
        f"SELECT id, hash, {', '.join(CHAIN_COLUMNS)}, place FROM placed_chain WHERE step = $1",
    ),
    (
        "spends",
        "chain",
        "SELECT DISTINCT id, unnest(spends) AS parent FROM placed_chain WHERE step = $1",
    ),
    (
        "payments",
        "chain",
        _PAYMENTS.format(spends=True, side="inputs")
        + "UNION ALL"
        + _PAYMENTS.format(spends=False, side="outputs"),
    ),
)


def steps(tables: Tables) -> list[int]:
    """The steps that the load has rows for."""
    selects = [f"SELECT DISTINCT step FROM placed_{table}" for table in tables.given]
    return sorted(tables.column(" UNION ".join(selects))) if selects else []


def arrivals(tables: Tables, step: int) -> Arrivals:
    with tables.sql.cursor() as sql:
        rows = {
            name: _frame(sql, select, step)
            for name, table, select in _SELECTS
            if table in tables.given
        }
        for table in LABEL_TABLES:
            select = f"SELECT * EXCLUDE (step) FROM placed_{table} WHERE step = $1"
            rows[table] = _frame(sql, select, step)
        features = {}
        for table, matrix in tables.matrices.items():
            select = (
                f"SELECT id, min(slot) AS slot, min(place) AS place FROM placed_{table} "
                "WHERE step = $1 GROUP BY id ORDER BY id"
            )
            rows[table] = _frame(sql, select, step)
            values = matrix.take(rows[table].pop("slot").to_numpy("int64"))
            ids = pd.Index(rows[table]["id"], dtype=object)
            frame = pd.DataFrame(values, ids, list(matrix.names), copy=False)
            features[table] = frame[matrix.columns] if matrix.ignored else frame
    return Arrivals(rows, features)


def _frame(sql: duckdb.DuckDBPyConnection, select: str, step: int) -> pd.DataFrame:
    rows = sql.sql(select, params=[step]).to_arrow_table()
    frame: pd.DataFrame = rows.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.astype(dict.fromkeys(frame.select_dtypes("str"), object))
