"""A first load of numbered steps as files for Neo4j's offline importer.

They hold what the queries of load/ and derive/ would write, and a test compares the two graphs.
Nodes are numbered in the order of the files.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cypher.graph import FORMAT
from etl.load.content import CONTEXT_TYPES, TX_TYPES, Content
from etl.load.decisions import RECORD
from etl.load.writing import step_facts
from etl.tables import Tables

FEWEST_ROWS = 100_000  # below this, queries are done before the importer has started

_TYPES = {"Int64": pa.int64(), "boolean": pa.bool_(), "object": pa.string()}
_TX = pa.schema(
    {"id": pa.string()}
    | {name: _TYPES[kind] for name, kind in TX_TYPES.items() if name not in CONTEXT_TYPES}
)
_EDGE = pa.schema(
    {"id": pa.string(), "address": pa.string(), "spends": pa.bool_(), "value": pa.int64()}
)
_LINK = pa.schema({"id": pa.string(), "parent": pa.string(), "by_hash": pa.bool_()})

# `$1` is the first free node number.
_ADDRESSES = """
    CREATE TABLE new_adds AS
    WITH counted AS (
        SELECT address, step, count(*) AS edges, count_if(spends)::BIGINT AS spent,
               coalesce(sum(value) FILTER (spends), 0) AS sent,
               coalesce(sum(value) FILTER (NOT spends), 0) AS received,
               min(tx) AS first_tx
        FROM new_edges GROUP BY ALL)
    SELECT *, CASE spent WHEN 0 THEN 'A' WHEN edges THEN 'B' ELSE 'C' END AS type,
           $1 + row_number() OVER (ORDER BY first_tx, address) - 1 AS node
    FROM counted
"""
_HISTORY = """
    CREATE TABLE new_history AS
    SELECT node, last(node) OVER past AS previous, count(*) OVER past AS earlier_steps,
           sum(spent) OVER past::BIGINT AS earlier_in,
           sum(edges - spent) OVER past::BIGINT AS earlier_out,
           sum(sent) OVER past::BIGINT AS earlier_sent,
           sum(received) OVER past::BIGINT AS earlier_received,
           step - min(step) OVER past AS age, step - max(step) OVER past AS idle
    FROM new_adds SEMI JOIN (SELECT address FROM new_adds GROUP BY ALL HAVING count(*) > 1)
    USING (address)
    WINDOW past AS (PARTITION BY address ORDER BY step
                    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    QUALIFY previous IS NOT NULL;

    CREATE TABLE new_payments AS
    SELECT tx, node, step, type, spends, value FROM new_edges JOIN new_adds USING (address, step)
"""
_STEP_COUNTS = """
    WITH paths AS (SELECT step, type, count(DISTINCT tx) * count(DISTINCT tx) AS paths
                   FROM new_payments GROUP BY step, type, node)
    SELECT step, with_addresses, list_value(a, b, c)::BIGINT[]
    FROM (SELECT step, sum(paths * (type = 'A')::INT) AS a, sum(paths * (type = 'B')::INT) AS b,
                 sum(paths * (type = 'C')::INT) AS c FROM paths GROUP BY step)
    JOIN (SELECT step, count(DISTINCT tx) AS with_addresses FROM new_payments GROUP BY step)
    USING (step)
"""
_ADD_NODES = """
    SELECT node AS ":ID", 'Add;Add_' || type AS ":LABEL", address, step,
           CASE WHEN edges >= 3 THEN edges END AS degree, new_history.* EXCLUDE (node, previous)
    FROM new_adds LEFT JOIN new_history USING (node) ORDER BY node
"""
_RECORD_NODES = f"""
    SELECT node AS ":ID", 'LabelRecord' AS ":LABEL", {", ".join(RECORD.names[1:])}
    FROM new_records ORDER BY node
"""
_EDGES = """
    SELECT if(spends, node, tx) AS ":START_ID", if(spends, tx, node) AS ":END_ID",
           if(spends, 'IN', 'OUT') AS ":TYPE", value FROM (FROM new_payments ORDER BY tx, node)
    UNION ALL (SELECT parents.tx, links.tx, 'FLOWS_TO', NULL FROM new_links links
               JOIN new_txs parents ON parents.id = parent WHERE NOT by_hash ORDER BY 2, 1)
    UNION ALL (SELECT previous, node, 'NEXT', NULL FROM new_history ORDER BY 2)
    UNION ALL (SELECT node, tx, 'LABELS', NULL FROM new_records ORDER BY 1)
    UNION ALL SELECT $marker, $marker + 1, 'LOCKED_BY', NULL
"""


def is_worthwhile(tables: Tables) -> bool:
    """Whether these are numbered steps, and enough of them. Tags need a running server."""
    if tables.lists or not tables.fetch("SELECT 1 FROM steps LIMIT 1"):
        return False
    rows = sum(tables.column(f"SELECT count(*) FROM {table}")[0] for table in tables.given)
    return bool(rows >= FEWEST_ROWS)


@dataclass(frozen=True)
class NewStep:
    """A step's content. `edges` and `links` name their transaction by its position, `at`."""

    facts: dict[str, Any]
    txs: pa.Table
    edges: pa.Table
    links: pa.Table

    @classmethod
    def of(cls, step: int, content: Content, loaded: str) -> NewStep:
        def placed(rows: pd.DataFrame, schema: pa.Schema) -> pa.Table:
            at = pa.array(content.txs.index.get_indexer(pd.Index(rows["id"])), pa.int64())
            table = pa.Table.from_pandas(rows, schema, preserve_index=False)
            return table.drop_columns("id").append_column("at", at)

        txs = pa.Table.from_pandas(content.txs.reset_index(names="id"), _TX, preserve_index=False)
        links = placed(content.links, _LINK).sort_by([("at", "ascending"), ("parent", "ascending")])
        at, by_hash = links["at"].to_numpy(), links["by_hash"].to_numpy()
        labels = content.txs["label"].map({1: "Tx;Illicit", 0: "Tx;Licit"}).fillna("Tx")
        features = content.features.to_numpy(np.float64)
        filled = ~np.isnan(features).all(axis=1)
        columns = {
            ":LABEL": pa.array(labels.tolist(), pa.string()),
            "step": pa.repeat(step, len(txs)),
            "date": txs["time"].cast(pa.timestamp("s", "UTC")).cast(pa.timestamp("ms", "UTC")),
            "features": _lists(pa.array(features[filled].ravel()), filled * features.shape[1]),
        }
        for name, wanted in (("parents", ~by_hash), ("spends", by_hash)):
            parents = links["parent"].filter(wanted).combine_chunks()
            columns[name] = _lists(parents, np.bincount(at[wanted], minlength=len(txs)))
        for name, column in columns.items():
            txs = txs.append_column(name, column)
        facts = {"step": step, **step_facts(content, loaded), "stale": False, "derived": True}
        return cls(facts, txs.drop_columns("label"), placed(content.edges, _EDGE), links)


def _lists(values: pa.Array, lengths: np.ndarray) -> pa.Array:
    """An empty list becomes a null."""
    offsets = pa.array(np.append(0, lengths.cumsum()), pa.int32())
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array(lengths == 0))


class ImportFiles:
    """`add` the steps in order, within `writing`. Then `nodes` and `edges` are complete."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.nodes, self.edges = tables, list[Path](), list[Path]()
        self._steps: list[dict[str, Any]] = []
        self._count = 0  # of nodes so far
        self._open = ExitStack()
        self._writer: pq.ParquetWriter | None = None

    @property
    def digests(self) -> dict[int, str]:
        return {facts["step"]: facts["digest"] for facts in self._steps}

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.tables.fetch("""
            CREATE TABLE new_txs (id TEXT, tx BIGINT);
            CREATE TABLE new_edges
                (address TEXT, spends BOOL, value BIGINT, tx BIGINT, step BIGINT);
            CREATE TABLE new_links (parent TEXT, by_hash BOOL, tx BIGINT)
        """)
        with self._open:
            yield
        self._finish()

    def add(self, step: NewStep) -> None:
        sql, first = self.tables.sql, self._count
        txs = step.txs.append_column(":ID", self._numbers(len(step.txs)))
        if self._writer is None:
            self._writer = self._open.enter_context(self._new(self.nodes, txs.schema))
        self._writer.write_table(txs.rename_columns(self._writer.schema.names))
        sql.from_arrow(txs.select(["id", ":ID"])).insert_into("new_txs")
        placed = f'* REPLACE ("at" + {first} AS "at")'
        sql.from_arrow(step.edges).select(f"{placed}, {step.facts['step']}").insert_into(
            "new_edges"
        )
        sql.from_arrow(step.links).select(placed).insert_into("new_links")
        self._steps.append(step.facts)

    def _finish(self) -> None:
        tables = self.tables
        tables.fetch(_ADDRESSES, self._count)
        tables.fetch(_HISTORY)
        self._count += self._copy(_ADD_NODES, self.nodes)
        tables.fetch(
            """CREATE TABLE new_records AS
            SELECT *, $1 + row_number() OVER (ORDER BY tx, number) - 1 AS node
            FROM placed_records JOIN new_txs USING (id)""",
            self._count,
        )
        self._count += self._copy(_RECORD_NODES, self.nodes)

        counts = {step: rest for step, *rest in tables.fetch(_STEP_COUNTS)}
        for facts in self._steps:
            facts["with_addresses"], facts["metapaths"] = counts.get(facts["step"], (0, [0, 0, 0]))
        self._write("TxsiftStep", self._steps)
        marker = self._count
        self._write("TxsiftGraph", [{"name": "txsift", "format": FORMAT, "imported": True}])
        self._write("TxsiftLock", [{}])
        self._copy(_EDGES.replace("$marker", str(marker)), self.edges)

    def _write(self, label: str, nodes: list[dict[str, Any]]) -> None:
        numbers = self._numbers(len(nodes)).to_pylist()
        rows = [{":ID": n, ":LABEL": label, **one} for n, one in zip(numbers, nodes, strict=True)]
        self._save(pa.Table.from_pylist(rows).to_reader(), self.nodes)

    def _copy(self, select: str, files: list[Path]) -> int:
        return self._save(self.tables.sql.sql(select).to_arrow_reader(100_000), files)

    def _save(self, rows: pa.RecordBatchReader, files: list[Path]) -> int:
        """Returns the number of rows."""
        count = 0
        with self._new(files, rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch.rename_columns(writer.schema.names))
                count += len(batch)
        return count

    def _numbers(self, count: int) -> pa.Array:
        self._count += count
        return pa.array(np.arange(self._count - count, self._count))

    def _new(self, files: list[Path], schema: pa.Schema) -> pq.ParquetWriter:
        files.append(self.tables.folder / f"import{len(self.nodes) + len(self.edges)}.parquet")
        named = pa.schema(field.with_name(_header(field)) for field in schema)
        return pq.ParquetWriter(files[-1], named, compression="none", use_dictionary=False)


def _header(field: pa.Field) -> str:
    """The importer must be told the type of a list."""
    if not pa.types.is_list(field.type):
        return f"{field.name}"
    kind = {pa.int64(): "long", pa.float64(): "double"}.get(field.type.value_type, "string")
    return f"{field.name}:{kind}[]"
