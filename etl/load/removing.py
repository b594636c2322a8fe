"""Taking transactions, labels or steps out of the graph. Loads never do that unasked."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from cypher.derive import derive
from cypher.errors import TxsiftError
from cypher.graph import Graph, Run
from etl.load import writing
from etl.load.content import Content


def remove(
    graph: Graph, keys: Sequence[str] = (), steps: Sequence[int] = (), labels_only: bool = False
) -> int:
    """Remove the transactions with these ids or hashes and those of `steps`, or just their labels.

    Returns how many transactions that was.
    """
    with graph.writer():
        graph.create_indexes("graph/indexes")
        [found] = graph.read("load/locate", keys=list(keys))
        absent = [f"transaction {key}" for key in set(keys) - set(found["key"])]
        absent += [f"step {step}" for step in set(steps) - {s.step for s in graph.steps()}]
        if absent:
            raise TxsiftError(f"The graph has no {min(absent)}, so nothing was removed.")
        count = 0
        for step in sorted({*found["step"], *steps}):
            ids = None if step in steps else found["id"]
            count += graph.atomically(partial(_remove, step=step, ids=ids, labels_only=labels_only))
        derive(graph)
    return count


def _remove(run: Run, step: int, ids: list[str] | None, labels_only: bool) -> int:
    before = Content.read(run, step)
    gone = before.txs.index if ids is None else before.txs.index.intersection(ids)
    after = before.without([] if labels_only else gone)
    if labels_only:
        after.txs.loc[gone, ["label", "corrected"]] = pd.NA
    writing.write(run, step, before, after)
    return len(gone)
