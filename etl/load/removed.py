"""What `txsift remove` has taken out, so that the monitor does not bring it back."""

from collections.abc import Iterable
from itertools import batched
from typing import NamedTuple

from cypher.graph import Graph
from etl.load.placing import KEYS
from etl.tables import Tables

_BATCH = 50_000


class Removed(NamedTuple):
    keys: set[str]  # ids and hashes
    columns: set[str]
    before: int  # the latest time that was given to `remove --before`


def removed(graph: Graph) -> Removed:
    """All that was ever removed, whether or not it has been loaded again."""
    rows = graph.read("remove/removed")
    keys, columns = ({name for row in rows for name in row[part]} for part in ("keys", "columns"))
    return Removed(keys, columns, max((row["before"] or 0 for row in rows), default=0))


def absent(graph: Graph, keys: Iterable[str]) -> list[str]:
    """Those of these ids and hashes that name no transaction in the graph."""
    missing = []
    for batch in batched(keys, _BATCH, strict=False):
        present = set(graph.read("load/locate", keys=list(batch))[0]["key"])
        missing += [key for key in batch if key not in present]
    return missing


def leave_out(graph: Graph, tables: Tables) -> None:
    """Drop the staged rows and columns of what was removed and has not been loaded since."""
    keys, columns, before = removed(graph)
    keys.update(tables.column("SELECT hash FROM chain WHERE time < ?", before))
    columns -= {name for step in graph.steps() for name in step.features}
    for matrix in tables.matrices.values():
        matrix.ignored = frozenset(columns)
    if not tables.given or not (gone := absent(graph, keys)):
        return
    # Where a row has a hash as well as an id, the hash says which transaction it is.
    rows = [f"SELECT file, place, {KEYS[table]} AS key FROM {table}" for table in tables.given]
    tables.fetch(
        f"""CREATE OR REPLACE TABLE left_out AS
        SELECT DISTINCT file, place FROM ({" UNION ALL ".join(rows)})
        LEFT JOIN (SELECT place, hash FROM hashes) USING (place)
        WHERE coalesce(hash, key) IN (SELECT unnest($1))
           OR (key IN (SELECT unnest($1)) AND $2)""",
        gone,
        graph.window_days is None,
    )
    for table in tables.given:
        tables.fetch(f"DELETE FROM {table} WHERE place IN (SELECT place FROM left_out)")
    for file, count in tables.fetch("SELECT file, count(*) FROM left_out GROUP BY file"):
        tables.report(file).skip(count, "`txsift remove` took their transactions out")
