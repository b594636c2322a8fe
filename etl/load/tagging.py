"""Staged lists of addresses into the graph's tags, under the rules of a load, and out again."""

import time
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from cypher.derive import derive
from cypher.errors import TxsiftError
from cypher.graph import Graph, Run
from cypher.investigate.categories import CATEGORIES, ILLICIT
from cypher.support.words import counted
from etl.files.tags import source_of
from etl.options import LoadOptions
from etl.tables import TAGS, Tables

BATCH = 20_000
_COLUMNS = ", ".join(TAGS)


@dataclass(frozen=True)
class TagChanges:
    """The table `tag_changes` has the tags to write, and those to delete with no `category`."""

    tables: Tables
    deleted: int

    @classmethod
    def plan(cls, graph: Graph, tables: Tables, options: LoadOptions) -> TagChanges:
        """Counts each list's rows in its report. Refuses deletions that were not asked for."""
        if not tables.lists:
            return cls(tables, 0)
        _stage_stored(graph, tables)
        for file, count in tables.fetch(
            "SELECT file, count(*) FROM tags ANTI JOIN listed USING (place) GROUP BY file"
        ):
            tables.report(file).skip(
                count, "another row has the same address, and holds if it is as severe"
            )
        tables.fetch("""
            CREATE OR REPLACE TABLE tag_changes AS
            SELECT source, address, new.name, new.category, new.reference, new.known, file,
                   old.category IS NOT NULL AS is_stored,
                   (new.name, new.category, new.reference, new.known) IS NOT DISTINCT FROM
                   (old.name, old.category, old.reference, old.known) AS is_same
            FROM listed new FULL JOIN stored_tags old USING (source, address)
        """)
        counts = "count_if(NOT is_stored), count_if(is_stored AND NOT is_same), count_if(is_same)"
        for file, *found in tables.fetch(
            f"SELECT file, {counts} FROM tag_changes WHERE file IS NOT NULL GROUP BY file"
        ):
            report = tables.report(file)
            report.new, report.changed, report.unchanged = found
        # A list that repeats none of its source's tags only adds.
        tables.fetch(
            """DELETE FROM tag_changes WHERE is_same OR category IS NULL AND NOT $1 AND (
               $2 OR source NOT IN (FROM tag_changes SELECT source WHERE is_stored AND file NOTNULL)
            )""",
            options.replace,
            options.keep,
        )
        lost = dict(
            tables.fetch(
                "SELECT source, count(*) FROM tag_changes WHERE category IS NULL GROUP BY source"
            )
        )
        if lost and not options.replace:
            raise TxsiftError(
                f"Loading {', '.join(sorted(lost)[:3])} would delete "
                f"{counted(sum(lost.values()), 'tag')}, so nothing was written. Run the command "
                "with --replace to delete them, or with --keep to keep them and load the rest."
            )
        return cls(tables, sum(lost.values()))

    def write(self, graph: Graph) -> None:
        """Each batch commits by itself, and the same load completes one that was interrupted."""
        if not self.tables.lists:
            return
        graph.create_indexes("graph/tag_indexes")
        for source in self.tables.column("SELECT DISTINCT source FROM tag_changes"):
            select = (
                f"SELECT is_stored, {_COLUMNS} FROM tag_changes WHERE source = ? ORDER BY address"
            )
            rows = self.tables.sql.execute(select, [source])
            while batch := rows.fetchmany(BATCH):
                graph.atomically(partial(_write, source, batch))


def _stage_stored(graph: Graph, tables: Tables) -> None:
    """Make the tables `stored_tags`, and `listed`: of one address in one list, the severest row."""
    sources = [source_of(file) for file in tables.lists]
    tables.fetch(
        """CREATE OR REPLACE TABLE listed AS
           SELECT *, ($1)[list_position($2, file)] AS source FROM tags
           QUALIFY row_number() OVER (PARTITION BY source, address
                                      ORDER BY list_position($3, category), place) = 1""",
        *(sources, tables.lists, list(CATEGORIES)),
    )
    tables.fetch(
        f"CREATE OR REPLACE TABLE stored_tags AS SELECT {_COLUMNS}, source FROM listed LIMIT 0"
    )
    for source in set(sources):
        for rows in graph.stream("tags/of_source", BATCH, source=source):
            batch = pa.table(list(zip(*rows, strict=True)), schema=pa.schema(TAGS))
            tables.sql.from_arrow(
                batch.append_column("source", pa.repeat(source, len(rows)))
            ).insert_into("stored_tags")


def _write(source: str, batch: list[tuple[object, ...]], run: Run) -> None:
    run("tags/delete", source=source, addresses=[row[1] for row in batch if row[0]])
    rows = [row[1:] for row in batch if row[3]]
    run("tags/create", source=source, rows=rows, illicit=ILLICIT, now=int(time.time()))


def remove_tags(graph: Graph, name: str) -> int:
    """Those of the list with this file's name, with or without its suffix. Returns how many."""
    with graph.writer():
        sources = sorted({row["source"] for row in graph.read("tags/sources")})
        asked = source_of(name.strip())
        chosen = [source for source in sources if source == asked] or [
            source
            for source in sources
            if asked.lower() in (source.lower(), source.lower().rpartition(".")[0])
        ]
        if len(chosen) != 1:
            listed = ", ".join(chosen or sources) or "none"
            raise TxsiftError(f"{name!r} is not the name of one loaded list; there are: {listed}.")
        count = 0
        for rows in graph.stream("tags/of_source", BATCH, source=chosen[0]):
            graph.write("tags/delete", source=chosen[0], addresses=[row[0] for row in rows])
            count += len(rows)
        derive(graph)
    return count
