"""Counts and the audit beside Cypher that matches every path; export beside the driver's to_df."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import neo4j
import numpy as np

from benchmarks.data import ALL_SIZES, Data
from benchmarks.measure import Row, Timing, agree, median, timed
from cypher.counts import PARTS, audit, stats
from cypher.graph import Graph
from ml.export import labels, subgraphs
from ml.splits import shuffled

SIZES = ALL_SIZES

# Two MATCH clauses, since one pattern may not use an edge twice and (v, a, v) is an instance.
PATHS = """
    MATCH (v:Tx)-[:IN|OUT]-(a:Add_{kind}) WITH DISTINCT v, a
    CALL (a) {{ MATCH (a)-[:IN|OUT]-(u:Tx) RETURN count(DISTINCT u) AS paths }}
    RETURN sum(paths)
"""
CROSSING = """
    UNWIND $one AS id MATCH (v:Tx {id: id})
    RETURN sum(COUNT { MATCH (v)-[:FLOWS_TO]-(u:Tx) WHERE $other[u.id] }),
           sum(COUNT { MATCH (v)-[:IN|OUT]-(a:Add) WITH DISTINCT a
                       MATCH (a)-[:IN|OUT]-(u:Tx) WHERE $other[u.id] RETURN DISTINCT a, u })
"""
TOUCHED = """
    UNWIND $ids AS id MATCH (:Tx {id: id})-[:IN|OUT]-(a:Add) RETURN collect(DISTINCT a.address)
"""
PLAIN_EXPORT = (
    """MATCH (t:Tx {step: $step}) RETURN t.id AS id, t.row, t.hash, t.time, t:Illicit, t:Licit,
       t.value, t.fee, t.size, t.input_count, t.output_count, t.features AS features""",
    """MATCH (t:Tx {step: $step})-[e:IN|OUT]-(a:Add)
       RETURN t.id AS id, a.address AS address, type(e) AS type, e.value""",
    """MATCH (:Tx {step: $step})-[:IN|OUT]-(a:Add) WHERE a.idle IS NOT NULL WITH DISTINCT a
       RETURN a.address, a.earlier_steps AS earlier_steps, a.earlier_in, a.earlier_out,
              a.earlier_sent, a.earlier_received, a.age, a.idle""",
    "MATCH (p:Tx)-[:FLOWS_TO]->(t:Tx {step: $step}) RETURN p.id, p.step, t.id",
)


def run(data: Data) -> Iterator[Row]:
    def first_time(export: Callable[[Graph], object]) -> Timing:
        with data.graph() as graph:  # a server that has just started
            return timed(partial(export, graph))

    ours, theirs = (
        median([first_time(export) for _ in range(data.repeats)]) for export in (_export, _to_df)
    )
    agree(ours.result, theirs.result, "the exported steps")
    yield Row("Export of all steps, first time", ours, "to_df()", theirs, "3")

    with data.graph() as graph:
        parts = {name: list(ids) for name, ids in shuffled(labels(graph)).ids().items()}
        first = [timed(partial(count, graph, parts)) for count in (_counts, _every_path)]
        ours = timed(partial(_counts, graph, parts), data.repeats)
        theirs = timed(partial(_every_path, graph, parts), data.repeats)
        agree(ours.result, theirs.result, "the counts")
        note = f"the first time, {first[0].seconds:.1f} s against {first[1].seconds:.1f} s"
        yield Row("Metapath counts and audit", ours, "matching every path", theirs, "20", note)


def _counts(graph: Graph, parts: dict[str, list[str]]) -> dict[str, object]:
    crossing = audit(graph, parts)
    del crossing["sizes"]
    return {**stats(graph)["metapaths"], **crossing}


def _every_path(graph: Graph, parts: dict[str, list[str]]) -> dict[str, object]:
    def ask(text: str, **parameters: object) -> neo4j.Record:
        return graph.driver.execute_query(text, parameters).records[0]

    counts = {kind: ask(PATHS.format(kind=kind))[0] for kind in "ABC"}
    touched = {name: set(ask(TOUCHED, ids=ids)[0]) for name, ids in parts.items()}
    for one, other in combinations(PARTS, 2):
        edges, paths = ask(CROSSING, one=parts[one], other=dict.fromkeys(parts[other], True))
        addresses = len(touched[one] & touched[other])
        counts[f"{one}-{other}"] = {"edges": edges, "addresses": addresses, "metapaths": paths}
    return counts


def _export(graph: Graph) -> list[tuple[int, ...]]:
    summaries = []
    for found in subgraphs(graph, [step.step for step in graph.steps()]):
        sizes = len(found.txs), len(found.edges), len(found.flows) + len(found.parents)
        summaries.append((*sizes, found.adds["earlier_steps"].sum(), (found.features > 0).sum()))
    return summaries


def _to_df(graph: Graph) -> list[tuple[int, ...]]:
    summaries = []
    for step in graph.steps():
        txs, edges, history, flows = (
            graph.driver.execute_query(text, step=step.step, result_transformer_=neo4j.Result.to_df)
            for text in PLAIN_EXPORT
        )
        features = np.array([row or [] for row in txs["features"]], np.float32)
        sizes = len(txs), len(edges), len(flows)
        summaries.append((*sizes, history["earlier_steps"].sum(), (features > 0).sum()))
    return summaries
