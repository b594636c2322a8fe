"""Which of a run's alerts are news: those not issued before, on transactions with no label yet."""

import csv
import hashlib
from collections.abc import Set
from pathlib import Path

import pandas as pd

from cypher.support.files import whole
from ml.runs.alerts import as_text


def lesson(labels: pd.DataFrame, feature_names: tuple[str, ...]) -> str:
    """A mark that changes when there is something new to train on: labels, or other columns."""
    rows = pd.util.hash_pandas_object(labels[["id", "step", "label"]], index=False).sort_values()
    return hashlib.sha256(rows.to_numpy().tobytes() + repr(feature_names).encode()).hexdigest()


def write_new(
    scores: Path, out: Path, run: str, issued: Set[str], labels: pd.DataFrame
) -> list[str]:
    """Copy the new alerts of a CSV of scores to `out`, highest first. Returns their names.

    A transaction's name is its hash, which outlasts a change of id, or else its id.
    """
    judged = set(as_text(labels["id"]))
    with scores.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        new = [
            {**row, "run": run}
            for row in rows
            if row["alert"] == "1"
            and row["id"] not in judged
            and issued.isdisjoint((row["id"], row["hash"]))
        ]
    if new:
        new.sort(key=lambda row: -float(row["score"]))
        with whole(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(new[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(new)
    return [row["hash"] or row["id"] for row in new]
