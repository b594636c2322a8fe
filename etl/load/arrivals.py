"""One step's rows out of the placed tables."""

import duckdb
import pandas as pd
import pyarrow as pa

from etl.load.content import CHAIN_COLUMNS
from etl.load.merging import Arrivals
from etl.tables import Tables

_PAYMENTS = """
    SELECT id, paid.address, {spends} AS spends, sum(paid.value)::BIGINT AS value
    FROM (SELECT id, unnest({side}) AS paid FROM placed_chain WHERE step = $1) GROUP BY ALL
"""
# What merging gets: its name, the staged table that it comes from, and the query.
_SELECTS = (
    ("steps", "steps", "SELECT id, row FROM placed_steps WHERE step = $1"),
    *(
        (table, table, f"SELECT DISTINCT id, {column} FROM placed_{table} WHERE step = $1")
        for table, column in {
            "classes": "label",
            "corrections": "label",
            "hashes": "hash",
            "inputs": "address",
            "outputs": "address",
            "flows": "source AS parent",
        }.items()
    ),
    (
        "chain",
        "chain",
        f"SELECT id, hash, {', '.join(CHAIN_COLUMNS)} FROM placed_chain WHERE step = $1",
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
_LISTS = {"flows", "inputs", "outputs"}


def steps(tables: Tables) -> list[int]:
    """The steps that the load has rows for."""
    selects = [f"SELECT DISTINCT step FROM placed_{table}" for table in tables.given]
    return sorted(step for (step,) in tables.sql.execute(" UNION ".join(selects)).fetchall())


def arrivals(tables: Tables, step: int) -> Arrivals:
    with tables.sql.cursor() as sql:
        rows = {
            name: _frame(sql, select, step)
            for name, table, select in _SELECTS
            if table in tables.given
        }
        features = {}
        for table, matrix in tables.matrices.items():
            select = f"SELECT id, min(slot) AS slot FROM placed_{table} WHERE step = $1 GROUP BY id"
            slots = _frame(sql, select, step).set_index("id")["slot"].sort_index()
            values = matrix.take(slots.to_numpy("int64"))
            features[table] = pd.DataFrame(values, slots.index, list(matrix.names), copy=False)
    # A load contains the steps of its file of steps or, with none, those that a list has rows for.
    if "steps" in rows:
        whole = rows.keys() & {"steps", "classes", *_LISTS} if len(rows["steps"]) else set()
    else:
        whole = {table for table in rows.keys() & _LISTS if len(rows[table])}
    return Arrivals(rows, features, frozenset(whole))


def _frame(sql: duckdb.DuckDBPyConnection, select: str, step: int) -> pd.DataFrame:
    rows = sql.sql(select, params=[step]).to_arrow_table()
    frame: pd.DataFrame = rows.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.astype(dict.fromkeys(frame.select_dtypes("str"), object))
