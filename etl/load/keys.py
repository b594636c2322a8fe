"""Settling what a table's ids and steps mean, which takes a look at the graph."""

from etl.options import LoadOptions
from etl.tables import SCHEMAS, Tables

_KEYED_BY_ID = [table for table, columns in SCHEMAS.items() if "id" in columns]

# On the chain an id is a name that the user gives. A file whose names are taken, or not its own
# one for each hash, numbers its rows or cases, and none of its ids is used.
_DATED = """
    WITH named AS (SELECT id, hash, file, place FROM hashes WHERE id <> hash)
    SELECT place FROM named WHERE file IN (
        SELECT file FROM named JOIN stored ON stored.key = named.id
        ANTI JOIN stored same ON same.key = named.hash AND same.id = named.id
        UNION SELECT file FROM named JOIN stored ON stored.key = named.hash
              WHERE stored.id NOT IN (named.id, named.hash)
        UNION SELECT later.file FROM named later JOIN named earlier USING (id)
              WHERE later.place > earlier.place AND later.hash <> earlier.hash
        UNION SELECT later.file FROM named later JOIN named earlier USING (hash)
              WHERE later.place > earlier.place AND later.id <> earlier.id
    )
"""
# In numbered steps the ids are the data set's. A row whose hash belongs to another id goes by it.
_NUMBERED = """
    WITH known AS (SELECT id FROM steps UNION SELECT id FROM stored),
         owners AS (
             SELECT key AS hash, id FROM stored WHERE key <> id
             AND id NOT IN (SELECT id FROM hashes SEMI JOIN listed_alone USING (file))
             UNION SELECT hash, id FROM hashes SEMI JOIN known USING (id)
                   SEMI JOIN listed_alone USING (file))
    SELECT place FROM hashes SEMI JOIN owners USING (hash) ANTI JOIN owners USING (hash, id)
    WHERE id <> hash
"""


def let_hashes_decide(tables: Tables, dated: bool) -> None:
    """Where a row's id and hash name different transactions, make the hash its id."""
    # A list of ids and hashes alone, such as Elliptic's, is there to say which is which.
    files = [report.file for report in tables.files.values() if report.kind != "labels"]
    tables.fetch("CREATE OR REPLACE TABLE listed_alone AS SELECT unnest(?::TEXT[]) AS file", files)
    tables.fetch(f"""
        CREATE OR REPLACE TABLE by_hash AS
        SELECT place, hash, file FROM hashes WHERE place IN ({_DATED if dated else _NUMBERED})
    """)
    for file in tables.column("SELECT DISTINCT file FROM by_hash"):
        tables.report(file).notes.append(
            "Its ids clash with those of other transactions, so its hashes say which are meant."
        )
    for table in _KEYED_BY_ID:
        tables.fetch(
            f"UPDATE {table} SET id = by_hash.hash FROM by_hash WHERE {table}.place = by_hash.place"
        )


def take_as_own_features(
    tables: Tables, step_columns: set[str], dated: bool, options: LoadOptions
) -> None:
    """A table of new columns for stored transactions adds them, though it has a step column too.

    `step_columns` are the graph's columns that came with its steps.
    """
    matrix = tables.matrices.get("step_features")
    if not matrix or not matrix.names or "own_features" in tables.given:
        return
    if step_columns & set(matrix.names) or matrix.names[0] == "feature_1":
        return
    other_steps = "SELECT 1 FROM steps ANTI JOIN stored USING (id, step) LIMIT 1"
    if not dated and (options.replace or tables.fetch(other_steps)):
        return
    for file in tables.column("SELECT DISTINCT file FROM step_features"):
        report = tables.report(file)
        [heading] = [name for name, use in report.columns.items() if use == "step"] or [""]
        report.columns.pop(heading, None)
        report.unused_columns.append(heading)
    tables.sql.execute("""
        INSERT INTO own_features FROM step_features;
        DELETE FROM steps WHERE file IN (SELECT file FROM step_features);
        DELETE FROM step_features
    """)
    tables.matrices["own_features"] = tables.matrices.pop("step_features")
    tables.given["own_features"] = tables.given.pop("step_features")
    if not tables.fetch("SELECT 1 FROM steps LIMIT 1"):
        del tables.given["steps"]
