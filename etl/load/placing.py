"""Finding each staged row's transaction and step, and refusing rows that contradict each other.

All of it runs in DuckDB before anything is written. It leaves a table `placed_X` for each staged
table X, ordered by step, and `moves`, the stored transactions that change their step or id.
"""

import logging

import numpy as np
import pyarrow as pa

from cypher.errors import InputError
from cypher.graph import Graph
from etl.tables import FEATURE_TABLES, SCHEMAS, Tables

log = logging.getLogger(__name__)

_KEYS = {**dict.fromkeys(SCHEMAS, "id"), "flows": "target", "chain": "hash"}
_ONE_EACH = {"classes": "label", "corrections": "label", "hashes": "hash"}
_BATCH = 50_000


def place(graph: Graph, tables: Tables, window_days: int | None) -> dict[str, int]:
    """Returns how many rows of each table name a transaction that nothing defines."""
    sql = tables.sql
    _refuse_two(tables, "steps", "id", "step")
    _refuse_two(tables, "(FROM hashes WHERE id <> hash)", "id", "hash")
    if "hashes" in tables.given:
        sql.execute("DELETE FROM chain WHERE hash NOT IN (SELECT hash FROM hashes)")
    _look_up(graph, tables)
    if window_days:
        _define_dated(tables, window_days)
    else:
        sql.execute("""
            CREATE OR REPLACE TABLE defined AS
            SELECT new.*, NULL::TEXT AS hash, stored.id AS old_id, stored.step AS old_step
            FROM (SELECT id, step, row_number() OVER (ORDER BY min(rowid)) - 1 AS row
                  FROM steps GROUP BY id, step) new
            LEFT JOIN stored ON stored.key = new.id AND stored.id = new.id
        """)
    sql.execute("""
        CREATE OR REPLACE TABLE moves AS
        SELECT old_id, old_step, id, step FROM defined WHERE old_step <> step OR old_id <> id;

        -- A stored transaction that its step's new file omits is about to go.
        CREATE OR REPLACE TABLE nodes AS
        SELECT id, step FROM defined
        UNION SELECT id, step FROM stored ANTI JOIN defined ON defined.old_id = stored.id
              WHERE step NOT IN (SELECT DISTINCT step FROM steps);

        CREATE OR REPLACE TABLE places AS
        SELECT id AS key, id, step FROM nodes
        UNION SELECT hash, id, step FROM defined WHERE hash IS NOT NULL
        UNION SELECT hash, id, step FROM hashes JOIN nodes USING (id)
        UNION SELECT key, id, nodes.step FROM stored JOIN nodes USING (id)
              WHERE key <> id AND id NOT IN (SELECT id FROM hashes WHERE id <> hash);

        CREATE OR REPLACE TABLE placed_steps AS SELECT id, step, row FROM defined ORDER BY step
    """)
    unplaced = {table: _place(tables, table) for table in tables.given if table != "steps"}
    for table, column in _ONE_EACH.items():
        if table in tables.given:
            _refuse_two(tables, f"placed_{table}", "id", column)
    for table in tables.matrices.keys() & set(FEATURE_TABLES):
        _refuse_two_feature_rows(tables, table)
    return {table: count for table, count in unplaced.items() if count}


def _look_up(graph: Graph, tables: Tables) -> None:
    """Fill `stored` with the graph's transactions that the load names, by id or by hash."""
    tables.sql.execute("CREATE OR REPLACE TABLE stored (key TEXT, id TEXT, step BIGINT)")
    if not graph.steps():
        return
    columns = [*_KEYS.items(), ("flows", "source"), ("hashes", "hash")]
    keys = " UNION ".join(f"SELECT {column} FROM {table}" for table, column in columns)
    types = pa.schema({"key": pa.string(), "id": pa.string(), "step": pa.int64()})
    with tables.sql.cursor() as reading:
        reading.execute(keys)
        while batch := reading.fetchmany(_BATCH):
            [found] = graph.read("load/locate", keys=[key for (key,) in batch])
            tables.sql.from_arrow(pa.table(found, types)).insert_into("stored")


def _define_dated(tables: Tables, window_days: int) -> None:
    """A dated transaction is known by its hash. Its id is the user's, or else that hash."""
    _refuse_two(tables, "(FROM hashes WHERE id <> hash)", "hash", "id")
    tables.sql.execute(
        """
        CREATE OR REPLACE TABLE defined AS
        WITH seen AS (SELECT hash, arg_max(time, rowid) // $1 AS step FROM chain GROUP BY hash),
             named AS (SELECT DISTINCT id, hash FROM hashes WHERE id <> hash)
        SELECT coalesce(named.id, own.id, hash) AS id, hash, NULL::BIGINT AS row,
               coalesce(seen.step, own.step) AS step, own.id AS old_id, own.step AS old_step
        FROM seen FULL JOIN named USING (hash) LEFT JOIN stored own ON own.key = hash
        WHERE coalesce(seen.step, own.step) IS NOT NULL
        """,
        [window_days * 86_400],
    )
    taken = tables.sql.execute("""
        SELECT file, line, hashes.id FROM hashes
        JOIN stored ON stored.key = hashes.id AND hashes.id <> hashes.hash
        ANTI JOIN stored same ON same.key = hashes.hash AND same.id = hashes.id
        ORDER BY hashes.rowid LIMIT 1
    """).fetchone()
    if taken:
        file, line, key = taken
        cause = f"{key} already names a transaction with another hash; `txsift remove` that first"
        raise InputError(file, line, cause)


def _place(tables: Tables, table: str) -> int:
    key = _KEYS[table]
    rows = table
    if table == "chain":  # overlapping exports repeat a transaction
        rows = "(FROM chain WHERE rowid IN (SELECT max(rowid) FROM chain GROUP BY hash))"
    own = "staged.* EXCLUDE (id)" if key == "id" else "staged.*"
    tables.sql.execute(f"""
        CREATE OR REPLACE TABLE placed_{table} AS
        SELECT places.id, places.step, {own}
        FROM {rows} staged JOIN places ON staged.{key} = places.key ORDER BY step
    """)
    missing = f"{key} NOT IN (SELECT key FROM places)"
    if table == "flows":
        # An unknown source is kept, and links up if it is loaded later.
        missing += " OR source NOT IN (SELECT key FROM places)"
        tables.sql.execute("""
            UPDATE placed_flows SET source = places.id
            FROM places WHERE source = places.key AND places.key <> places.id
        """)
    counts = tables.sql.execute(
        f"SELECT file, count(*), min(line) FROM {table} WHERE {missing} GROUP BY file ORDER BY file"
    ).fetchall()
    for file, count, line in counts:
        log.warning(
            "%s: %s of its rows name a transaction that is not loaded (the first is row %d).",
            *(file, f"{count:,}", line),
        )
    return sum(count for _, count, _ in counts)


def _refuse_two(tables: Tables, rows: str, key: str, column: str) -> None:
    clash = tables.sql.execute(f"""
        WITH given AS (SELECT {key} AS key, coalesce({column}::TEXT, '') AS value, file, line
                       FROM {rows}),
             twice AS (SELECT key FROM given GROUP BY key HAVING min(value) <> max(value))
        SELECT key, value, file, line FROM given WHERE key = (SELECT min(key) FROM twice)
        QUALIFY row_number() OVER (PARTITION BY value ORDER BY file, line) = 1 ORDER BY file, line
    """).fetchall()
    if clash:
        (name, _, *first), (_, _, *second) = clash[:2]
        raise _contradiction(name, column, first, second)


def _refuse_two_feature_rows(tables: Tables, table: str) -> None:
    repeats = tables.sql.execute(f"""
        SELECT id, first(slot) OVER own, slot, first([file, line::TEXT]) OVER own, file, line
        FROM placed_{table}
        WHERE id IN (SELECT id FROM placed_{table} GROUP BY id HAVING count(*) > 1)
        WINDOW own AS (PARTITION BY id ORDER BY slot)
    """)
    matrix = tables.matrices[table]
    while matrix.names and (batch := repeats.fetchmany(10_000)):
        first, again = (matrix.take(np.array([row[at] for row in batch])) for at in (1, 2))
        for at in np.flatnonzero(~np.isclose(first, again, 0, 0, equal_nan=True).all(axis=1)):
            name, _, _, place, *second = batch[at]
            raise _contradiction(name, "set of features", place, second)


def _contradiction(name: str, what: str, first: list[str], second: list[object]) -> InputError:
    file, line = second
    where = f"row {first[1]}" if first[0] == file else f"{first[0]}, row {first[1]}"
    return InputError(file, int(f"{line}"), f"{name} has another {what} in {where}; keep one")
