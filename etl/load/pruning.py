"""Removing a dated graph's old transactions, but for those that training still needs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from cypher import context
from cypher.dates import bounds
from cypher.derive import derive
from cypher.errors import TxsiftError
from cypher.graph import Graph, Run
from cypher.investigate.tag_labels import tag_labels
from etl.load.content import Content
from etl.load.dated_writing import BATCH, BatchWrite

UNLABELLED = 1_000  # that a step keeps, if they stand in for licit transactions


@dataclass
class Pruned:
    """The transactions before the date that were `removed`, and those `kept`."""

    removed: int = 0
    kept: int = 0


def remove_before(graph: Graph, time: int, with_unlabelled: Collection[int] = ()) -> Pruned:
    """Keep the labelled transactions, a sample of the others in the steps `with_unlabelled`, and
    the context of both. The scores of later transactions stay as they were given.
    """
    if not (days := graph.window_days):
        raise TxsiftError("--before needs dated transactions; on numbered steps, use --step.")
    pruned = Pruned()
    with graph.writer():
        derive(graph)
        steps = [step.step for step in graph.steps()]
        cases, needed, from_tags = set[str](), set[str | None](), tag_labels(graph)
        for step in steps:
            most = UNLABELLED if step in with_unlabelled else 0
            also = [one.hash for one in from_tags if one.step == step]
            for hashes in graph.stream("arrivals/sample", BATCH, step=step, most=most, also=also):
                found = context.read(graph, hashes, with_ids=True)
                cases.update(tx.id for tx in found.txs)
                needed.update(tx.id for tx in found.known.values())
                needed.update(edge.id for past in found.past.values() for edge in past)
        graph.write("remove/remember_before", time=time)
        for step in reversed(steps):
            start, end = bounds(step, days)
            for ids in graph.stream("remove/before", BATCH, start=start, end=min(end, time)):
                gone = graph.atomically(partial(_prune, step, ids, cases, needed))
                pruned.removed += gone
                pruned.kept += len(ids) - gone
    return pruned


def _prune(step: int, ids: list[str], cases: set[str], needed: set[str | None], run: Run) -> int:
    labelled = {record["id"] for record in run("labels/read", ids=ids)[0]["records"]}
    before = Content.read(run, step, [id for id in ids if id not in cases and id not in labelled])
    after = before.without([id for id in before.txs.index if id not in needed])
    txs = after.txs.assign(context=True, hops=0, history=None).astype(after.txs.dtypes.to_dict())
    BatchWrite(step, before, replace(after, txs=txs), pruning=True)(run)
    return len(before.txs) - len(txs)
