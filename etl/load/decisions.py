"""Which rows of labels are new decisions, and which decision then holds for each transaction.

docs/how-to/label.md has the rules. They run in DuckDB, after `placing`, and leave `placed_records`,
the whole history of each transaction whose history grows, and `placed_labels`, the labels to write.
"""

import time
from itertools import batched
from pathlib import Path

import pyarrow as pa

from cypher.graph import Graph
from etl.load.accounting import Status
from etl.load.placing import contradiction
from etl.options import LoadOptions
from etl.tables import Tables

_BATCH = 50_000
_TEXT, _NUMBER = pa.string(), pa.int64()
# `number` counts a transaction's records. `decision` is the number of the record that first stated
# this one's decision, or its negative for one that any other outranks. `rank` puts the decisions
# in order, and is null once a later record has amended this one. `path` tells files apart.
RECORD = pa.schema(
    {
        **dict.fromkeys(("id", "class", "category", "source", "author", "note", "path"), _TEXT),
        **dict.fromkeys(("known", "recorded", "number", "decision", "rank"), _NUMBER),
        "published": pa.bool_(),
    }
)

_GIVEN = """
    CREATE OR REPLACE TABLE given AS
    WITH rows AS (
        SELECT *, false AS published, false AS commanded FROM corrections WHERE label IS NOT NULL
        UNION ALL BY NAME SELECT *, true AS published, false AS commanded FROM classes
        UNION ALL BY NAME SELECT *, false AS published, true AS commanded FROM decisions)
    SELECT coalesce(places.id, rows.id) AS id, step,
           CASE label WHEN 1 THEN 'illicit' WHEN 0 THEN 'licit' END AS class, category,
           coalesce(source, name) AS source, author, note, path, known, published, commanded,
           file, min(line) AS line, min(place) AS place
    FROM rows JOIN sources USING (file) LEFT JOIN places ON places.key = rows.id GROUP BY ALL
"""
# Beside a file of steps, a class file covers all their transactions, and unlabels any it omits.
_OMITTED = """
    INSERT INTO given BY NAME
    SELECT id, step, name AS source, path, true AS published, false AS commanded, file
    FROM placed_steps, sources
    WHERE file = ? AND (stays OR id IN (SELECT id FROM moves))
      AND id NOT IN (SELECT id FROM given WHERE published)
"""
# An earlier file is a version of this one if it has its name, or if this one repeats most of its
# labels, among them one that still holds.
_RELATED = """
    CREATE OR REPLACE TABLE related AS
    SELECT given.path, history.path AS earlier
    FROM given JOIN history USING (id) JOIN labelled ON labelled.path = history.path
    GROUP BY ALL
    HAVING lower(parse_filename(given.path)) = lower(parse_filename(history.path))
        OR (2 * count(DISTINCT id) FILTER (given.class = history.class) > any_value(labelled)
            AND bool_or(holds AND given.class = history.class))
"""
# The record that a row states again: the one of its date, or else the last that its file gave.
_REPEATED = """
    CREATE OR REPLACE TABLE repeated AS
    WITH pairs AS (
        SELECT given.rowid AS row, history.*, given.class = history.class AS agrees,
               given.path IS NOT DISTINCT FROM history.path AS own,
               coalesce(given.known = history.known, false) AS same_date
        FROM given JOIN history USING (id)
        LEFT JOIN related ON related.path = given.path AND earlier = history.path
        WHERE NOT commanded AND CASE WHEN given.published THEN history.published
              ELSE earlier IS NOT NULL OR (given.known = history.known
                   AND given.note IS NOT DISTINCT FROM history.note
                   AND given.author IS NOT DISTINCT FROM history.author) END),
    by_date AS (FROM pairs WHERE agrees AND same_date
                QUALIFY row_number() OVER (PARTITION BY row ORDER BY number DESC) = 1),
    last AS (FROM pairs QUALIFY row_number() OVER (
                 PARTITION BY row ORDER BY own AND NOT published DESC, number DESC) = 1)
    FROM by_date
    UNION ALL FROM last ANTI JOIN by_date USING (row) ANTI JOIN by_date USING (id, decision)
              WHERE agrees
"""
# Format 1 kept no sources. A file that mostly agrees with its corrections was loaded back then.
_FROM_FORMAT_1 = """
    SELECT given.path FROM given LEFT JOIN holding USING (id) WHERE NOT given.published
    GROUP BY ALL
    HAVING 2 * count(*) FILTER (holding.source IS NULL AND given.class = holding.class
                                AND NOT holding.published) > count(*)
"""
_FRESH = f"""
    CREATE OR REPLACE TABLE fresh AS
    WITH compared AS (
        SELECT given.* REPLACE (coalesce(given.category, repeated.category) AS category,
                                coalesce(given.author, repeated.author) AS author,
                                coalesce(given.note, repeated.note) AS note,
                                coalesce(given.known, repeated.known) AS known),
               repeated AS earlier, holding AS held,
               -- `--replace` brings back a label that was removed.
               repeated.row IS NOT NULL AND NOT ($replace AND holding.class IS NULL) AS repeats
        FROM given LEFT JOIN repeated ON repeated.row = given.rowid
        LEFT JOIN holding ON holding.id = given.id)
    SELECT * EXCLUDE (earlier, held), CASE WHEN repeats THEN earlier.decision END AS amends,
           CASE WHEN published THEN id NOT IN (SELECT id FROM history WHERE published)
                ELSE held.id IS NOT NULL AND held.source IS NULL AND NOT held.published
                     AND held.class <> class AND path IN ({_FROM_FORMAT_1}) AND NOT $replace
           END AS outranked,
           CASE WHEN repeats OR held.class <> class OR class IS NULL THEN {Status.CHANGED}
                WHEN held.class = class AND held.source IS NULL THEN {Status.UNCHANGED}
                ELSE {Status.NEW} END AS status
    FROM compared
    WHERE CASE WHEN class IS NULL
               THEN held.class IS NOT NULL AND (commanded OR (held.published AND NOT $keep))
               ELSE NOT repeats OR (category, author, note, known) IS DISTINCT FROM
                    (earlier.category, earlier.author, earlier.note, earlier.known) END
"""
# A record that undoes another amends it. Any other outranks it, so the label before holds again.
_UNDONE = """
    UPDATE history SET decision = -1000000 - number
    WHERE (id, number) IN (SELECT (id, undoes) FROM decisions);
    DELETE FROM fresh WHERE id IN (SELECT id FROM decisions WHERE undoes IS NOT NULL);
    INSERT INTO fresh BY NAME
    SELECT given.* REPLACE (NULL AS known), -1000000 - undoes AS amends, {changed} AS status
    FROM given JOIN decisions USING (id) WHERE undoes IS NOT NULL
"""
_CONTRADICTION = """
    SELECT one.id, one.file, one.line, other.file, other.line
    FROM fresh one JOIN fresh other ON one.id = other.id AND one.place < other.place
    WHERE one.class <> other.class AND one.published = other.published
      AND one.amends IS NULL AND other.amends IS NULL AND coalesce(one.known = other.known, true)
    ORDER BY other.place LIMIT 1
"""
# A decision without a date counts as made on the latest day of those before it.
_RECORDS = f"""
    CREATE OR REPLACE TABLE placed_records AS
    WITH numbered AS (
        SELECT fresh.*, $now AS recorded, coalesce(last, 0) + row_number() OVER (
                   PARTITION BY id ORDER BY NOT published, known NULLS LAST, place) AS number
        FROM fresh LEFT JOIN (SELECT id, max(number) AS last FROM history GROUP BY id) USING (id)
        WHERE step IS NOT NULL),
    records AS (
        SELECT *, number = max(number) OVER (PARTITION BY id, decision) AS current FROM (
            SELECT history.* EXCLUDE (rank), step
            FROM history JOIN (SELECT DISTINCT id, step FROM numbered) USING (id)
            UNION ALL BY NAME
            SELECT *, coalesce(amends, if(outranked, -number, number)) AS decision FROM numbered)),
    dated AS (
        SELECT *, max(known // 86400) FILTER (current AND decision > 0) OVER (
                      PARTITION BY id ORDER BY decision) AS latest_day FROM records),
    ranked AS (
        SELECT *, CASE WHEN current THEN row_number() OVER (
            PARTITION BY id, current
            ORDER BY decision > 0, if(commanded OR known IS NULL, latest_day, known // 86400)
                     NULLS FIRST, decision) END AS rank FROM dated)
    SELECT step, batch, {", ".join(RECORD.names)}
    FROM ranked JOIN (SELECT id, batch FROM nodes) USING (id) ORDER BY step, batch
"""
_LABELS = """
    CREATE OR REPLACE TABLE outcome AS
    SELECT id, class, published, known FROM placed_records
    QUALIFY rank = max(rank) OVER (PARTITION BY id)
    UNION ALL SELECT id, class, published, known FROM holding ANTI JOIN placed_records USING (id);

    CREATE OR REPLACE TABLE placed_labels AS
    SELECT step, batch, id, (class = 'illicit')::BIGINT AS label,
           CASE WHEN class IS NOT NULL AND NOT published THEN true END AS corrected,
           CASE WHEN class IS NOT NULL THEN known END AS label_known
    FROM (SELECT step, id FROM placed_records
          UNION SELECT step, id FROM given WHERE step IS NOT NULL AND {replace})
    JOIN (SELECT id, batch FROM nodes) USING (id) LEFT JOIN outcome USING (id) ORDER BY step, batch;

    INSERT INTO statuses SELECT place, status FROM fresh WHERE place IS NOT NULL
"""


def decide(graph: Graph, tables: Tables, options: LoadOptions) -> None:
    files = list(tables.files)
    sources = {
        "file": files,
        "name": [Path(file).name for file in files],
        "path": [
            None if tables.files[f].kind == "command" else f"{Path(f).resolve()}" for f in files
        ],
    }
    _create(tables, "sources", pa.table(sources, pa.schema(dict.fromkeys(sources, _TEXT))))
    tables.fetch(_GIVEN)
    if "classes" in tables.given:
        tables.fetch(_OMITTED, tables.given["classes"])
    _read_history(graph, tables)
    tables.fetch(_RELATED)
    tables.fetch(_REPEATED)
    tables.sql.execute(_FRESH, {"replace": options.replace, "keep": options.keep})
    tables.fetch(_UNDONE.format(changed=Status.CHANGED))
    for name, *rows in tables.fetch(_CONTRADICTION):
        advice = "keep one, give each its date, or load one file after the other"
        raise contradiction(name, "label", rows[:2], rows[2:], advice)
    tables.sql.execute(_RECORDS, {"now": int(time.time())})
    tables.fetch(_LABELS.format(replace=options.replace))


def overruled(tables: Tables) -> list[tuple[str, int, int]]:
    """For each file, how many of its labels do not hold, and the line of the first."""
    return tables.fetch("""
        SELECT file, count(*), min(line) FROM given JOIN outcome USING (id)
        WHERE given.class IS NOT NULL AND given.class IS DISTINCT FROM outcome.class GROUP BY file
    """)


def _read_history(graph: Graph, tables: Tables) -> None:
    """Fill `history` and `holding` for the stored transactions that the labels name."""
    _create(tables, "history", RECORD.empty_table())
    stored = tables.column("""
        SELECT DISTINCT coalesce(old_id, id) AS stored_id FROM given LEFT JOIN moves USING (id)
        WHERE stored_id IN (SELECT id FROM stored)
    """)
    for ids in batched(stored, _BATCH, strict=False):
        records = graph.read("labels/read", ids=list(ids))[0]["records"]
        tables.sql.from_arrow(pa.Table.from_pylist(records, RECORD)).insert_into("history")
    tables.fetch("""
        UPDATE history SET id = moves.id FROM moves WHERE history.id = old_id;
        CREATE OR REPLACE TABLE history AS
        SELECT *, coalesce(rank = max(rank) OVER (PARTITION BY id), false) AS holds FROM history;
        CREATE OR REPLACE TABLE holding AS FROM history WHERE holds
    """)
    paths = tables.column("SELECT DISTINCT path FROM history WHERE NOT published AND path NOTNULL")
    counts = graph.read("labels/count_by_path", paths=paths) if paths else []
    types = pa.schema({"path": _TEXT, "labelled": _NUMBER})
    _create(tables, "labelled", pa.Table.from_pylist(counts, types))


def _create(tables: Tables, name: str, rows: pa.Table) -> None:
    tables.fetch(f"DROP TABLE IF EXISTS {name}")
    tables.sql.from_arrow(rows).create(name)
