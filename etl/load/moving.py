"""Stored transactions that a load puts in another step, or under another id."""

from functools import partial

from cypher.graph import Graph, Run
from etl.load import writing
from etl.load.content import Content
from etl.tables import Tables


class Moves:
    def __init__(self, tables: Tables) -> None:
        groups = "SELECT old_step, step, list([old_id, id]) FROM moves GROUP BY ALL ORDER BY ALL"
        # From one step to another, or to itself: the old ids, each with its new one.
        self.groups: list[tuple[int, int, dict[str, str]]] = [
            (source, target, dict(ids)) for source, target, ids in tables.fetch(groups)
        ]
        self.steps = {step for source, target, _ in self.groups for step in (source, target)}

    def preview(self, run: Run, step: int) -> Content:
        """What the step will hold once the moves are made."""
        leaving = [id for source, _, ids in self.groups if source == step for id in ids]
        content = Content.read(run, step).without(leaving)
        for source, target, renamed in self.groups:
            if target == step:
                content = content.joined(_taken(Content.read(run, source), renamed), renamed)
        return content

    def make(self, graph: Graph) -> None:
        """Each transaction takes along all that it has."""
        for group in self.groups:
            graph.atomically(partial(_move, *group))


def _taken(content: Content, renamed: dict[str, str]) -> Content:
    return content.of(content.txs.index.intersection(list(renamed)))


def _move(source: int, target: int, renamed: dict[str, str], run: Run) -> None:
    records = run("labels/detach", ids=list(renamed))
    left = Content.read(run, source)
    writing.write(run, source, left, left.without(list(renamed)))
    reached = Content.read(run, target)
    writing.write(run, target, reached, reached.joined(_taken(left, renamed), renamed))
    run("labels/attach", rows=[[renamed[row["id"]], row["record"]] for row in records])
