"""Which of a run's alerts the monitor issues: the unlabelled ones that it has not issued before."""

import csv
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cypher.support.files import whole
from ml.runs.alerts import as_text


@dataclass(frozen=True)
class NewAlerts:
    """A transaction's key is its hash, which outlasts a change of id, or else its id."""

    keys: list[str]
    issued_per_step: dict[int, int]  # these and all earlier alerts
    over_budget: int  # alerts that were not issued because their step's budget was used up


def write_new(
    scores: Path,
    out: Path,
    *,
    run: str,
    labels: pd.DataFrame,
    issued: Set[str],
    issued_per_step: Mapping[int, int],
    budget: int | None,
) -> NewAlerts:
    """Copy the new alerts of a CSV of scores to `out`, highest first.

    With those `issued` before, no step gets more than `budget` of them.
    """
    labelled = set(as_text(labels["id"]))
    candidates, counts = [], Counter[int]()
    with scores.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if not issued.isdisjoint((row["id"], row["hash"])):
                counts[int(row["step"])] += 1
            elif row["alert"] == "1" and row["id"] not in labelled:
                candidates.append({**row, "run": run})
    # Take the larger count: the CSV lacks removed transactions, and release 0.1.0 saved no counts.
    counts |= Counter(issued_per_step)
    new = []
    for row in sorted(candidates, key=lambda row: -float(row["score"])):
        if budget is None or counts[int(row["step"])] < budget:
            counts[int(row["step"])] += 1
            new.append(row)
    if new:
        with whole(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(new[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(new)
    keys = [row["hash"] or row["id"] for row in new]
    return NewAlerts(keys, dict(counts), len(candidates) - len(new))
