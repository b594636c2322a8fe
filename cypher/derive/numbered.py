"""Derives numbered steps, each one whole, in one ordered pass."""

import logging
from contextlib import closing
from functools import partial

from cypher.graph import Graph, Run
from cypher.support.threads import each_step, progress

log = logging.getLogger(__name__)

SCORES_CLEARED = "This change clears later scores; `txsift ml score` writes them again."


def derive(graph: Graph, everything: bool) -> int:
    """Derive the first changed step and all after it, and clear their scores."""
    first = graph.read("derive/stale")[0]["first"]
    if everything:
        first = min((step.step for step in graph.steps()), default=first)
    if first is None:
        return 0
    steps = [row["step"] for row in graph.write("derive/begin", first=first)]
    if graph.read("derive/scored", first=first):
        log.warning(SCORES_CLEARED)
    # What a step needs of no other step's results runs ahead, on a second core.
    typed = each_step(lambda step: graph.atomically(partial(_type, step)), steps, 1)
    with closing(typed):
        for step in progress(typed, "Deriving", steps):
            graph.atomically(partial(_join, step))
    return len(steps)


def _type(step: int, run: Run) -> int:
    if run("derive/again", step=step)[0]["again"]:
        run("derive/forget", step=step)
    run("derive/flows", step=step)
    run("derive/types", step=step)
    return step


def _join(step: int, run: Run) -> None:
    run("derive/history", step=step)
    run("derive/finish", step=step)
