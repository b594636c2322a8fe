"""One batch's rows out of the placed tables."""

from typing import Any, NamedTuple

import duckdb
import pandas as pd
import pyarrow as pa

from cypher.investigate.coinjoins import coinjoin_kind
from cypher.investigate.coins import Input, Output, pack
from etl.load.content import CHAIN_COLUMNS
from etl.load.merging import LABEL_TABLES, Arrivals
from etl.tables import Tables

_PAYMENTS = """
    SELECT id, paid.address, {spends} AS spends, sum(paid.value)::BIGINT AS value
    FROM (SELECT id, unnest({side}) AS paid FROM placed_chain WHERE step = $1 AND batch = $2)
    WHERE paid.address IS NOT NULL GROUP BY ALL
"""
# What merging gets: its name, the staged table that it comes from, and the query.
_SELECTS = (
    (
        "steps",
        "steps",
        "SELECT id, row, place, stays FROM placed_steps WHERE step = $1 AND batch = $2",
    ),
    *(
        (
            table,
            table,
            f"SELECT id, {column}, min(place) AS place FROM placed_{table} "
            "WHERE step = $1 AND batch = $2 GROUP BY ALL",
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
        f"SELECT id, hash, {', '.join(CHAIN_COLUMNS)}, height, place, file FROM placed_chain "
        "WHERE step = $1 AND batch = $2",
    ),
    (
        "spends",
        "chain",
        "SELECT DISTINCT id, unnest(spends) AS parent FROM placed_chain "
        "WHERE step = $1 AND batch = $2",
    ),
    (
        "payments",
        "chain",
        _PAYMENTS.format(spends=True, side="inputs")
        + "UNION ALL"
        + _PAYMENTS.format(spends=False, side="outputs"),
    ),
)


class Batch(NamedTuple):
    step: int
    number: int


def batches(tables: Tables) -> list[Batch]:
    """Those that the load has rows for, in order."""
    selects = [f"SELECT DISTINCT step, batch FROM placed_{table}" for table in tables.given]
    return sorted(map(Batch._make, tables.fetch(" UNION ".join(selects)))) if selects else []


def ids(tables: Tables, batch: Batch) -> list[str]:
    """The batch's transactions that are in the graph already, under the ids that they will have."""
    with tables.sql.cursor() as sql:
        select = "SELECT id FROM nodes WHERE step = $1 AND batch = $2 AND is_stored"
        return [id for (id,) in sql.execute(select, list(batch)).fetchall()]


def arrivals(tables: Tables, batch: Batch, dated: bool) -> Arrivals:
    with tables.sql.cursor() as sql:
        rows = {
            name: _frame(sql, select, batch)
            for name, table, select in _SELECTS
            if table in tables.given
        }
        if (chain := rows.get("chain")) is not None:
            files = chain.pop("file")
            chain["context"] = files.isin(tables.context)
            chain["selected"] = files.isin(tables.selections)
            if dated:
                rows["chain"] = chain.merge(_coins(sql, batch), on="id")
        for table in LABEL_TABLES:
            select = (
                f"SELECT * EXCLUDE (step, batch) FROM placed_{table} WHERE step = $1 AND batch = $2"
            )
            rows[table] = _frame(sql, select, batch)
        features = {}
        for table, matrix in tables.matrices.items():
            select = (
                f"SELECT id, min(slot) AS slot, min(place) AS place FROM placed_{table} "
                "WHERE step = $1 AND batch = $2 GROUP BY id ORDER BY id"
            )
            rows[table] = _frame(sql, select, batch)
            values = matrix.take(rows[table].pop("slot").to_numpy("int64"))
            ids = pd.Index(rows[table]["id"], dtype=object)
            frame = pd.DataFrame(values, ids, list(matrix.names), copy=False)
            features[table] = frame[matrix.columns] if matrix.ignored else frame
    return Arrivals(rows, features)


def _coins(sql: duckdb.DuckDBPyConnection, batch: Batch) -> pd.DataFrame:
    """Each transaction's `coins`, and its kind of `coinjoin`."""
    select = """
        SELECT id, list_sort(list_distinct(spends)),
               list_transform(inputs, lambda c: (c.address, c.value, c.parent, c.index)),
               list_transform(outputs, lambda c: (c.address, c.value))
        FROM placed_chain WHERE step = $1 AND batch = $2
    """
    rows = []
    for id, spends, spent, paid in sql.execute(select, list(batch)).fetchall():
        inputs, outputs = [*map(Input._make, spent)], [*map(Output._make, paid)]
        rows.append((id, pack(inputs, outputs, spends), coinjoin_kind(inputs, outputs)))
    return pd.DataFrame(rows, columns=["id", "coins", "coinjoin"], dtype=object)


def _frame(sql: duckdb.DuckDBPyConnection, select: str, batch: Batch) -> pd.DataFrame:
    rows = sql.sql(select, params=list(batch)).to_arrow_table()
    return pd.DataFrame({name: _series(rows[name]) for name in rows.column_names}, copy=False)


def _series(cells: pa.ChunkedArray) -> pd.Series[Any]:
    """Text as objects, and integers that may be missing."""
    if cells.type == pa.int64():
        missing = cells.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(cells.fill_null(0).to_numpy(), missing, copy=True))
    values = cells.to_numpy()
    return pd.Series(values, dtype=values.dtype)
