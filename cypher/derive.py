"""What joins the steps: address types, NEXT, running totals and FLOWS_TO, in one ordered pass."""

from functools import partial

from tqdm import tqdm

from cypher.graph import Graph, Run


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
        # A block's time can be a little before its parent's, and so in the step before.
        steps = [row["step"] for row in graph.write("derive/begin", first=first - dated)]
        for step in tqdm(steps, "Deriving", unit="step", disable=None, leave=False):
            graph.atomically(partial(_derive_step, step=step, dated=dated))
    return len(steps)


def _first_stale(graph: Graph) -> int | None:
    first: int | None = graph.read("derive/stale")[0]["first"]
    return first


def _derive_step(run: Run, step: int, dated: bool) -> None:
    if run("derive/ever", step=step):
        run("derive/forget", step=step)
    run("derive/flows", step=step, dated=dated)
    run("derive/addresses", step=step)
    run("derive/finish", step=step)
