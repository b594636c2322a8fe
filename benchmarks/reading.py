"""Counts and the audit beside Cypher that matches every path; export beside the driver's to_df."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import neo4j
import numpy as np

from benchmarks.data import Data
from benchmarks.measure import Row, Timing, agree, in_turn, timed
from cypher.counts import PARTS, audit, stats
from cypher.graph import Graph, Step
from cypher.support.threads import each_step
from ml.export import labels, subgraphs
from ml.splits import shuffled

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
    def first_time(work: Callable[[Graph], object]) -> Timing:
        with data.graph() as graph:  # a server that has just started
            return timed(partial(work, graph))

    def compared(work: str, alternative: str, *sides: Callable[[Graph], object]) -> Row:
        ours, theirs = in_turn(data.repeats, *(partial(first_time, side) for side in sides))
        agree(ours.result, theirs.result, work)
        return Row(work, ours, alternative, theirs, "2")

    yield compared("Export of all steps", "to_df(), on as many threads", _export, _to_df)
    with data.graph() as graph:
        parts = {name: list(ids) for name, ids in shuffled(labels(graph)).ids().items()}
    sides = (partial(count, parts=parts) for count in (_counts, _every_path))
    yield compared("Metapath counts and audit", "Cypher that matches every path", *sides)


def _counts(graph: Graph, parts: dict[str, list[str]]) -> dict[str, object]:
    """With the query that stores each step's counts, which a load has run before."""
    for step in graph.steps():
        graph.write("derive/types", step=step.step)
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
    def summary(step: Step) -> tuple[int, ...]:
        txs, edges, history, flows = (
            graph.driver.execute_query(text, step=step.step, result_transformer_=neo4j.Result.to_df)
            for text in PLAIN_EXPORT
        )
        features = np.array([row or [] for row in txs["features"]], np.float32)
        sizes = len(txs), len(edges), len(flows)
        return (*sizes, history["earlier_steps"].sum(), (features > 0).sum())

    return list(each_step(summary, graph.steps(), threads=2))
