"""Stored transactions that a load puts in another step, or under another id."""

from collections.abc import Sequence
from functools import partial
from itertools import batched

from cypher.graph import Graph, Run
from etl.load import writing
from etl.load.content import Content
from etl.load.dated_writing import BATCH
from etl.tables import Tables


class Moves:
    def __init__(self, tables: Tables, dated: bool) -> None:
        groups = "SELECT old_step, step, list([old_id, id]) FROM moves GROUP BY ALL ORDER BY ALL"
        self.dated = dated
        # From one step to another, or to itself: the old ids, each with its new one.
        self.groups: list[tuple[int, int, dict[str, str]]] = [
            (source, target, dict(some))
            for source, target, ids in tables.fetch(groups)
            for some in batched(ids, BATCH if dated else len(ids), strict=False)
        ]
        self.steps = {step for source, target, _ in self.groups for step in (source, target)}

    def preview(self, run: Run, step: int, only: Sequence[str] | None) -> Content:
        """What the step, or `only` these ids of it, will hold once the moves are made."""
        leaving = [id for source, _, ids in self.groups if source == step for id in ids]
        content, wanted = Content.read(run, step, only).without(leaving), set(only or ())
        for source, target, renamed in self.groups:
            if target == step:
                renamed = {old: id for old, id in renamed.items() if only is None or id in wanted}
                content = content.joined(Content.read(run, source, list(renamed)), renamed)
        return content

    def make(self, graph: Graph) -> None:
        for group in self.groups:
            graph.atomically(partial(move, *group, self.dated))


def move(source: int, target: int, renamed: dict[str, str], dated: bool, run: Run) -> None:
    """Each transaction takes along all that it has."""
    ids = list(renamed)
    records = run("labels/detach", ids=ids)
    left = Content.read(run, source, ids if dated else None)
    taken = left.of(left.txs.index.intersection(ids))
    writing.write(run, source, left, left.without(ids), dated)
    reached = Content.read(run, target, [] if dated else None)
    writing.write(run, target, reached, reached.joined(taken, renamed), dated)
    run("labels/attach", rows=[[renamed[row["id"]], row["record"]] for row in records])
