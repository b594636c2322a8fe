"""Which stored alerts are to be issued: the unlabelled ones that have not been issued before."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cypher.graph import Graph
from ml.runs import Run
from ml.runs.alerts import write_csv
from ml.scoring.scores import filling_step
from ml.scoring.table import for_csv
from ml.store import BATCH


@dataclass(frozen=True)
class NewAlerts:
    """A transaction's key is its hash, which outlasts a change of id, or else its id."""

    keys: list[str]
    by_rule: list[str]  # those of `keys` that a rule raised, which no budget counts
    issued_per_step: dict[int, int]  # these and all earlier alerts
    over_budget: int  # alerts that were not issued because their step's budget was used up
    settled: list[str]  # the ids of the alerts that need not be looked at again


def write_new(
    graph: Graph,
    run: Run | None,
    out: Path,
    *,
    issued: Set[str],
    issued_per_step: Mapping[int, int],
    budget: int | None,
    since: int = 0,
) -> NewAlerts:
    """Write the new alerts to `out`, the rules' first, and then the model's from the highest.

    With those `issued` before, no step gets more than `budget` of the model's. So that its first
    blocks do not use that up, a score below the run's threshold waits until the step is complete.
    """
    ruled = {row["id"]: row for row in graph.read("rules/unissued", since=since)}
    rows = graph.read("scores/unissued", since=since) if run else []
    if run and budget is not None and rows:
        filling, threshold = filling_step(graph), run.main.rule.threshold
        rows = [row for row in rows if row["step"] != filling or row["score"] >= threshold]
    rows = [*ruled.values(), *(row for row in rows if row["id"] not in ruled)]
    candidates = [
        row for row in rows if not row["labelled"] and issued.isdisjoint((row["id"], row["hash"]))
    ]
    counts, new = Counter(issued_per_step), []
    if budget is not None and issued:  # the memory of format 1 has no counts
        for step in {row["step"] for row in candidates} - counts.keys():
            keys = graph.stream("scores/keys", BATCH, step=step)
            counts[step] = sum(key in issued for some in keys for key in some)
    for row in candidates:
        if row["id"] in ruled or budget is None or counts[row["step"]] < budget:
            counts[row["step"]] += row["id"] not in ruled
            new.append(row)
    if new:
        frame = pd.DataFrame(new)
        by_rule = frame["id"].isin(list(ruled)).astype(int)
        write_csv(out, [for_csv(frame).assign(run=frame["run"], rule=by_rule)])
    return NewAlerts(
        [row["hash"] or row["id"] for row in new],
        [row["hash"] for row in new if row["id"] in ruled],
        dict(counts),
        len(candidates) - len(new),
        [row["id"] for row in rows],
    )
