"""Finding each staged row's transaction and step, and refusing rows that contradict each other.

All of it runs in DuckDB before anything is written. It leaves a table `placed_X` for each staged
table X, ordered by step and batch, and `moves`, the stored transactions that change their step or
id. A numbered step is one batch.
"""

import numpy as np
import pyarrow as pa

from cypher.errors import InputError
from cypher.graph import Graph
from etl.tables import FEATURE_TABLES, SCHEMAS, Tables

KEYS = {**dict.fromkeys(SCHEMAS, "id"), "flows": "target", "chain": "hash"}
_ONE_EACH = {"classes": "label", "hashes": "hash"}
_BATCH = 50_000
# Dated transactions are written in batches of about this many transactions, inputs and outputs. A
# block is divided only if it has three times as many, which real blocks do not.
BATCH_WEIGHT = 25_000
_STORED_WEIGHT = 8  # of a transaction that the load only labels or describes
_BATCHES = """
    CREATE OR REPLACE TABLE nodes AS
    WITH sized AS (SELECT id, step, coalesce(time, 0) AS time, coalesce(weight, $stored) AS weight,
                          is_stored
                   FROM nodes LEFT JOIN (SELECT id, time, weight FROM defined) USING (id)),
         blocks AS (SELECT step, time, sum(weight)::BIGINT AS total FROM sized GROUP BY ALL),
         starts AS (SELECT step, time, if(total > 3 * $most, total // $most + 1, 1) AS pieces,
                           (sum(total) OVER (PARTITION BY step ORDER BY time) - total)::BIGINT
                           // $most AS first FROM blocks)
    SELECT id, step, (first + hash(id) % pieces::UBIGINT)::BIGINT AS batch, is_stored
    FROM sized JOIN starts USING (step, time) ORDER BY step, batch
"""


def place(tables: Tables, window_days: int | None) -> None:
    """After `look_up`. The rows that name no transaction are left in the table `unplaced`."""
    sql = tables.sql
    _refuse_two(tables, "steps", "id", "step")
    _refuse_two(tables, "(FROM hashes WHERE id <> hash)", "id", "hash")
    if window_days:
        _define_dated(tables, window_days)
    else:
        sql.execute("""
            CREATE OR REPLACE TABLE defined AS
            SELECT new.*, NULL::TEXT AS hash, stored.id AS old_id, stored.step AS old_step
            FROM (SELECT id, step, row_number() OVER (ORDER BY min(rowid)) - 1 AS row,
                         min(place) AS place
                  FROM steps GROUP BY id, step) new
            LEFT JOIN stored ON stored.key = new.id AND stored.id = new.id
        """)
    sql.execute("""
        CREATE OR REPLACE TABLE moves AS
        SELECT old_id, old_step, id, step FROM defined WHERE old_step <> step OR old_id <> id;

        CREATE OR REPLACE TABLE nodes AS
        SELECT id, step, 0 AS batch, old_id IS NOT NULL AS is_stored FROM defined
        UNION ALL
        SELECT DISTINCT id, step, 0, true FROM stored ANTI JOIN defined ON old_id = stored.id
    """)
    if window_days:
        sql.execute(_BATCHES, {"most": BATCH_WEIGHT, "stored": _STORED_WEIGHT})
    sql.execute("""
        CREATE OR REPLACE TABLE places AS
        SELECT id AS key, id, step, batch FROM nodes
        UNION ALL SELECT DISTINCT key, id, step, batch FROM nodes JOIN (
            SELECT hash AS key, id FROM defined
            UNION ALL SELECT hash, id FROM hashes
            UNION ALL SELECT key, id FROM stored
                      WHERE id NOT IN (SELECT id FROM hashes WHERE id <> hash)
        ) USING (id) WHERE key <> id;

        CREATE OR REPLACE TABLE placed_steps AS
        SELECT id, step, 0 AS batch, row, place, coalesce(old_step = step, false) AS stays
        FROM defined ORDER BY step;

        CREATE OR REPLACE TABLE unplaced (place BIGINT)
    """)
    for table in tables.given.keys() - {"steps"}:
        _place(tables, table)
    for table, column in _ONE_EACH.items():
        if table in tables.given:
            _refuse_two(tables, f"placed_{table}", "id", column)
    for table in tables.matrices.keys() & set(FEATURE_TABLES):
        _refuse_two_feature_rows(tables, table)


def look_up(graph: Graph, tables: Tables) -> None:
    """Fill `stored` with the graph's transactions that the load names, by id or by hash."""
    tables.sql.execute("CREATE OR REPLACE TABLE stored (key TEXT, id TEXT, step BIGINT)")
    if not graph.steps():
        return
    columns = [*KEYS.items(), ("flows", "source"), ("hashes", "hash")]
    keys = " UNION ".join(f"SELECT {column} FROM {table}" for table, column in columns)
    types = pa.schema({"key": pa.string(), "id": pa.string(), "step": pa.int64()})
    with tables.sql.cursor() as reading:
        reading.execute(keys)
        while batch := reading.fetchmany(_BATCH):
            [found] = graph.read("load/locate", keys=[key for (key,) in batch])
            tables.sql.from_arrow(pa.table(found, types)).insert_into("stored")


def _define_dated(tables: Tables, window_days: int) -> None:
    """A dated transaction is known by its hash. Its id is the user's, or else that hash."""
    tables.sql.execute(
        """
        CREATE OR REPLACE TABLE defined AS
        WITH latest AS (SELECT hash, arg_max(time, rowid) AS time,
                               max(1 + input_count + output_count) AS weight
                        FROM chain GROUP BY hash),
             seen AS (SELECT *, time // $1 AS step FROM latest),
             named AS (SELECT DISTINCT id, hash FROM hashes WHERE id <> hash)
        SELECT coalesce(named.id, own.id, hash) AS id, hash, NULL::BIGINT AS row,
               NULL::BIGINT AS place, seen.time, seen.weight,
               coalesce(seen.step, own.step) AS step, own.id AS old_id, own.step AS old_step
        FROM seen FULL JOIN named USING (hash) LEFT JOIN stored own ON own.key = hash
        WHERE coalesce(seen.step, own.step) IS NOT NULL
        """,
        [window_days * 86_400],
    )


def _place(tables: Tables, table: str) -> None:
    key = KEYS[table]
    rows = table
    if table == "chain":  # overlapping exports repeat a transaction
        rows = "(FROM chain WHERE rowid IN (SELECT max(rowid) FROM chain GROUP BY hash))"
    own = "staged.* EXCLUDE (id)" if key == "id" else "staged.*"
    tables.sql.execute(f"""
        CREATE OR REPLACE TABLE placed_{table} AS
        SELECT places.id, places.step, places.batch, {own}
        FROM {rows} staged JOIN places ON staged.{key} = places.key ORDER BY step, batch
    """)
    missing = f"{key} NOT IN (SELECT key FROM places)"
    if table == "flows":
        # An unknown source is kept, and links up if it is loaded later.
        missing += " OR source NOT IN (SELECT key FROM places)"
        tables.sql.execute("""
            UPDATE placed_flows SET source = places.id
            FROM places WHERE source = places.key AND places.key <> places.id
        """)
    tables.sql.execute(f"INSERT INTO unplaced SELECT place FROM {table} WHERE {missing}")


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
        raise contradiction(name, column, first, second)


def _refuse_two_feature_rows(tables: Tables, table: str) -> None:
    repeats = tables.sql.execute(f"""
        WITH named AS (SELECT coalesce(places.id, given.id) AS id, slot, file, line
                       FROM {table} given LEFT JOIN places ON key = given.id)
        SELECT id, first(slot) OVER own, slot, first([file, line::TEXT]) OVER own, file, line
        FROM named WHERE id IN (SELECT id FROM named GROUP BY id HAVING count(*) > 1)
        WINDOW own AS (PARTITION BY id ORDER BY slot)
    """)
    matrix = tables.matrices[table]
    while matrix.names and (batch := repeats.fetchmany(10_000)):
        first, again = (matrix.take(np.array([row[at] for row in batch])) for at in (1, 2))
        for at in np.flatnonzero(~np.isclose(first, again, 0, 0, equal_nan=True).all(axis=1)):
            name, _, _, place, *second = batch[at]
            raise contradiction(name, "set of features", place, second)


def contradiction(
    name: str, what: str, first: list[str], second: list[object], advice: str = "keep one"
) -> InputError:
    """`first` and `second` are the file and line of two rows."""
    file, line = second
    where = f"row {first[1]}" if first[0] == file else f"{first[0]}, row {first[1]}"
    return InputError(file, int(f"{line}"), f"{name} has another {what} in {where}; {advice}")
