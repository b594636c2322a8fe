"""What joins the steps: address types, NEXT, running totals and FLOWS_TO, in one ordered pass."""

import logging
from contextlib import closing
from functools import partial

from cypher.graph import Graph, Run
from cypher.support.threads import each_step, progress

log = logging.getLogger(__name__)


def derive(graph: Graph, everything: bool = False) -> int:
    """Derive the first changed step and all after it, and clear their scores. Returns how many."""
    if not graph.check() or not (everything or _first_stale(graph) is not None):
        return 0
    with graph.writer():
        graph.create_indexes("graph/indexes")
        dated = graph.window_days is not None
        first = _first_stale(graph)
        if everything:
            first = min((step.step for step in graph.steps()), default=first)
        if first is None:
            return 0
        if dated:  # a block's time can be a little before its parent's, and so in the step before
            graph.write("derive/flows", step=first - 1, dated=True)
        steps = [row["step"] for row in graph.write("derive/begin", first=first)]
        if graph.read("derive/scored", first=first):
            log.warning("This change clears later scores; `txsift ml score` writes them again.")
        # What a step needs of no other step's results runs ahead, on a second core.
        typed = each_step(lambda step: graph.atomically(partial(_type, step, dated)), steps, 1)
        with closing(typed):
            for step in progress(typed, "Deriving", steps):
                graph.atomically(partial(_join, step))
    return len(steps)


def _first_stale(graph: Graph) -> int | None:
    first: int | None = graph.read("derive/stale")[0]["first"]
    return first


def _type(step: int, dated: bool, run: Run) -> int:
    if run("derive/again", step=step)[0]["again"]:
        run("derive/forget", step=step)
    run("derive/flows", step=step, dated=dated)
    run("derive/types", step=step)
    return step


def _join(step: int, run: Run) -> None:
    run("derive/history", step=step)
    run("derive/finish", step=step)
