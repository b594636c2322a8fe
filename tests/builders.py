"""Small graphs for tests, written through the real loader, and read back whole."""

import numpy as np
import pyarrow as pa

from etl.load import load
from etl.options import LoadOptions
from etl.tables import SCHEMAS, staged

DAY = 86_400


def build(graph, window_days=None, features=None, own=None, options=None, **rows):
    """Load tables of etl.tables.SCHEMAS, each given as a dict or as tuples in its column order.

    build(graph, steps={"t1": 1, "t2": 1}, classes={"t1": 1}, flows=[("t1", "t2")],
          inputs=[("t2", "addr")], outputs=[("t1", "addr")], features={"t1": [0.5], "t2": [1.5]})

    `own` is {id: {column: value}}, and `chain` a list of `chain_row`s.
    """
    with staged() as tables:
        for table, given in rows.items():
            given = given.items() if isinstance(given, dict) else given
            named = [
                r if isinstance(r, dict) else dict(zip(SCHEMAS[table], r, strict=False))
                for r in given
            ]
            batch = pa.Table.from_pylist(named, pa.schema(SCHEMAS[table]))
            tables.add(table, f"{table}.csv", _numbered(batch))
        if features:
            names = [f"feature_{n + 1}" for n in range(len(next(iter(features.values()))))]
            _add_features(tables, "step_features", names, features)
        if own:
            names = list(next(iter(own.values())))
            _add_features(tables, "own_features", names, {k: [*v.values()] for k, v in own.items()})
        return load(graph, tables, LoadOptions(window_days, **options or {}))


def _numbered(batch):
    return batch.append_column("line", pa.array(range(1, len(batch) + 1), pa.int64()))


def _add_features(tables, table, names, rows):
    values = np.array(list(rows.values()), float)
    tables.add_features(table, f"{table}.csv", _numbered(pa.table({"id": [*rows]})), names, values)


def hash_of(number):
    return f"{number:064x}"


def chain_row(number, day, inputs=None, outputs=None, spends=()):
    """Transaction `hash_of(number)`, `day` days after the epoch. Payments are {address: value}."""
    inputs, outputs = inputs or {}, outputs or {}
    return {
        "hash": hash_of(number),
        "time": int(day * DAY),
        "value": sum(outputs.values()),
        "fee": max(sum(inputs.values()) - sum(outputs.values()), 0),
        "size": 200,
        "input_count": len(inputs),
        "output_count": len(outputs),
        "spends": [hash_of(parent) for parent in spends],
        "inputs": [{"address": a, "value": v} for a, v in inputs.items()],
        "outputs": [{"address": a, "value": v} for a, v in outputs.items()],
    }


def rows(graph, text, **parameters):
    """The result of any Cypher, as a set of tuples."""
    records = graph.driver.execute_query(text, parameters).records
    return {tuple(_frozen(value) for value in record) for record in records}


def snapshot(graph, without=()):
    """Every Tx and Add with its labels and properties, and every edge, as a set of tuples."""
    name = "coalesce({0}.id, [{0}.address, {0}.step])"
    nodes = rows(graph, f"MATCH (n:Tx|Add) RETURN {name.format('n')}, labels(n), properties(n)")
    edges = rows(
        graph,
        f"MATCH (a:Tx|Add)-[e]->(b) WITH {name.format('a')} AS a, type(e) AS type, "
        f"{name.format('b')} AS b, properties(e) AS value RETURN a, type, b, value, count(*)",
    )
    return edges | {
        (key, frozenset(labels), tuple(pair for pair in properties if pair[0] not in without))
        for key, labels, properties in nodes
    }


def wipe(graph):
    with graph.driver.session() as session:
        session.run(
            "MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 50000 ROWS"
        ).consume()


def _frozen(value):
    if isinstance(value, dict):
        return tuple(sorted((key, _frozen(item)) for key, item in value.items()))
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    return "NaN" if value != value else value
