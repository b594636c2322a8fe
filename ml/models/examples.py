"""The labelled rows that a classifier learns from."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ml.splits import Split
from ml.splits.target_history import Targets
from ml.store.steps import Steps
from ml.subgraph import LICIT, UNKNOWN

# With positives only, every other transaction is an example, and a sample of them will do.
MAX_UNLABELLED = 60_000

type Rows = NDArray[np.int64]
type Matrix = NDArray[np.float32]


def targets_of(store: Steps, split: Split, *parts: str) -> Targets:
    return {step: split.targets(store.txs(step), step, *parts) for step in split.steps(*parts)}


def sampled(targets: Targets, positives_only: bool, seed: int) -> Targets:
    """With positives only, keep about MAX_UNLABELLED of the rows that stand in for licit."""
    if not positives_only:
        return targets
    rng = np.random.default_rng(seed)
    kept = {step: labels.copy() for step, labels in targets.items()}
    for labels in kept.values():
        others = rng.permutation(np.flatnonzero(labels == LICIT))
        labels[others[MAX_UNLABELLED // len(targets) + 1 :]] = UNKNOWN
    return kept


def examples(
    targets: Targets, matrix: Callable[[int, Rows], Matrix]
) -> tuple[Matrix, NDArray[np.int8]]:
    """The inputs and labels of the rows that have a label."""
    rows = {step: np.flatnonzero(labels != UNKNOWN) for step, labels in targets.items()}
    x = np.concatenate([matrix(step, rows[step]) for step in targets])
    return x, np.concatenate([labels[rows[step]] for step, labels in targets.items()])
