"""Elliptic's files into Neo4j as others would, on txsift's Java and server settings.

Each loader returns the seconds that it spent on deriving.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import neo4j

from benchmarks.data import FEATURES, settings_of
from cypher.queries import query
from cypher.server.importer import import_files
from flows.workspace import open_login

BATCH = 10_000
SCHEMA = (
    "CREATE CONSTRAINT FOR (t:Tx) REQUIRE t.id IS UNIQUE",
    "CREATE INDEX FOR (t:Tx) ON (t.step)",
    "CREATE INDEX FOR (a:Add) ON (a.address)",
    "CALL db.awaitIndexes()",
)
LOAD_CSV = {
    "FROM 'file:///elliptic_txs_features.csv'": """
        CREATE (:Tx {id: r[0], step: toInteger(r[1]), features: toFloatList(r[2..])})""",
    "WITH HEADERS FROM 'file:///elliptic_txs_classes.csv'": """
        WITH r WHERE r.class <> 'unknown' MATCH (t:Tx {id: r.txId})
        FOREACH (_ IN CASE r.class WHEN '1' THEN [1] END | SET t:Illicit)
        FOREACH (_ IN CASE r.class WHEN '2' THEN [1] END | SET t:Licit)""",
    "WITH HEADERS FROM 'file:///elliptic_txs_edgelist.csv'": """
        MATCH (a:Tx {id: r.txId1}), (b:Tx {id: r.txId2}) CREATE (a)-[:FLOWS_TO]->(b)""",
    "WITH HEADERS FROM 'file:///AddrTx_edgelist.csv'": """
        MATCH (t:Tx {id: r.txId})
        MERGE (a:Add {address: r.input_address, step: t.step}) CREATE (a)-[:IN]->(t)""",
    "WITH HEADERS FROM 'file:///TxAddr_edgelist.csv'": """
        MATCH (t:Tx {id: r.txId})
        MERGE (a:Add {address: r.output_address, step: t.step}) CREATE (t)-[:OUT]->(a)""",
}
_TABLES = """
    CREATE TABLE txs AS
    SELECT row_number() OVER () - 1 AS node, #1::TEXT AS id, #2 AS step, {features} AS features
    FROM read_csv('elliptic_txs_features.csv', header = false);
    CREATE TABLE edges AS
    SELECT type, address, step, node AS tx FROM txs JOIN (
        SELECT 'IN' AS type, txId::TEXT AS id, input_address AS address FROM 'AddrTx_edgelist.csv'
        UNION ALL SELECT 'OUT', txId::TEXT, output_address FROM 'TxAddr_edgelist.csv') USING (id);
    CREATE TABLE adds AS
    SELECT *, row_number() OVER () + (SELECT max(node) FROM txs) AS node
    FROM (SELECT DISTINCT address, step FROM edges)
"""
_FILES = (
    """SELECT node AS ":ID", id, step, features AS "features:double[]",
              CASE class WHEN '1' THEN 'Tx;Illicit' WHEN '2' THEN 'Tx;Licit' ELSE 'Tx' END ":LABEL"
       FROM txs LEFT JOIN read_csv('elliptic_txs_classes.csv', all_varchar = true) ON id = txId
       ORDER BY node""",
    """SELECT node AS ":ID", address, step, 'Add' AS ":LABEL" FROM adds""",
    """SELECT if(type = 'IN', node, tx) AS ":START_ID", if(type = 'IN', tx, node) AS ":END_ID",
              type AS ":TYPE" FROM edges JOIN adds USING (address, step)
       UNION ALL SELECT a.node, b.node, 'FLOWS_TO' FROM 'elliptic_txs_edgelist.csv'
       JOIN txs a ON a.id = txId1::TEXT JOIN txs b ON b.id = txId2::TEXT""",
)


@contextmanager
def connected(workspace: Path) -> Iterator[neo4j.Session]:
    with (
        open_login(settings_of(workspace)) as (uri, user, password, _),
        neo4j.GraphDatabase.driver(
            uri, auth=(user, password), notifications_min_severity="OFF"
        ) as driver,
        driver.session() as session,
    ):
        yield session


def with_load_csv(folder: Path, workspace: Path) -> float:
    extra = workspace / "neo4j" / "conf" / "extra.conf"
    extra.parent.mkdir(parents=True)
    extra.write_text(f"server.directories.import={folder}\n")
    with connected(workspace) as session:
        # MERGE looks addresses up by both properties.
        for statement in ("CREATE INDEX FOR (a:Add) ON (a.address, a.step)", *SCHEMA[:2]):
            session.run(statement).consume()
        for source, body in LOAD_CSV.items():
            text = f"LOAD CSV {source} AS r CALL (r) {{ {body} }} IN TRANSACTIONS OF {BATCH} ROWS"
            session.run(text).consume()
        return _derive(session, SCHEMA[2:])


def with_importer(folder: Path, workspace: Path) -> float:
    with (folder / FEATURES).open() as lines:
        width = next(lines).count(",") + 1
    features = ", ".join(f"#{at}::DOUBLE" for at in range(3, width + 1))
    files = [workspace / f"part{number}.parquet" for number in range(len(_FILES))]
    with duckdb.connect() as sql:
        sql.execute("SET enable_progress_bar = false; SET file_search_path = ?", [str(folder)])
        sql.execute(_TABLES.format(features=f"[{features}]" if features else "NULL::DOUBLE[]"))
        for select, file in zip(_FILES, files, strict=True):
            sql.sql(select).write_parquet(str(file), compression="uncompressed")
    (home := workspace / "neo4j").mkdir()
    import_files(home, files[:2], files[2:], settings_of(workspace).maven_mirror)
    with connected(workspace) as session:
        return _derive(session, SCHEMA)


def _derive(session: neo4j.Session, schema: tuple[str, ...]) -> float:
    for statement in schema:
        session.run(statement).consume()
    start = time.perf_counter()
    steps = "MATCH (t:Tx) WHERE t.step IS NOT NULL RETURN DISTINCT t.step ORDER BY t.step"
    for step in session.run(steps).value():
        for name in ("derive/types", "derive/history"):
            session.run(query(name), step=step).consume()
    return time.perf_counter() - start
