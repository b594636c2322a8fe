"""The rows that the trees learn from: a bounded sample, in which recent steps weigh more."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.splits.target_history import Targets
from ml.subgraph import ILLICIT, LICIT, UNKNOWN, UNLABELLED

MAX_ROWS = {ILLICIT: 15_000, LICIT: 50_000}  # rows, so that a fit's time and memory are bounded
UNLABELLED_PER_LICIT = 0.6


@dataclass(frozen=True)
class Sample:
    """Sampled transactions, with their inputs in `x`.

    `rows` has each one's `step`, `position` in that step, `label`, `recency` weight, and
    `stands_for`, the number of transactions that it represents.
    """

    x: pd.DataFrame
    rows: pd.DataFrame

    def take(self, rows: NDArray[np.bool_]) -> Sample:
        return Sample(self.x[rows], self.rows[rows])

    def weights(self) -> NDArray[np.float64]:
        weights: NDArray[np.float64] = np.array(self.rows["recency"] * self.rows["stands_for"])
        weights *= sender_weights(self.x)
        return weights / np.mean(weights)


def sender_weights(inputs: pd.DataFrame) -> NDArray[np.float64]:
    """Down-weight near-duplicate payments from one sender."""
    burst = np.fmax(np.asarray(inputs.get("sender_spends", 1), np.float64), 1)
    return np.broadcast_to(1 / np.sqrt(burst), len(inputs))


def recency_weights(targets: Targets, recent_cases: int) -> NDArray[np.float64]:
    """Each step's weight decays with age: fast at first, to follow change, but never to 0."""
    cases = float(np.mean([(labels == ILLICIT).sum() for labels in targets.values()]))
    age = np.arange(len(targets), dtype=np.float64)[::-1]
    return 1 / (1 + age * min(cases / recent_cases, 1))


def count(targets: Targets, label: int) -> int:
    return sum(int((labels == label).sum()) for labels in targets.values())


def with_unlabelled(targets: Targets, seed: int) -> Targets:
    """With a sample of the transactions that have no label marked UNLABELLED."""
    chance = UNLABELLED_PER_LICIT * count(targets, LICIT) / max(count(targets, UNKNOWN), 1)
    random = np.random.default_rng(seed)
    return {
        step: np.where(
            (labels == UNKNOWN) & (random.random(len(labels)) < chance), np.int8(UNLABELLED), labels
        )
        for step, labels in targets.items()
    }


def sample(
    targets: Targets, inputs: Callable[[int], pd.DataFrame], seed: int, recent_cases: int
) -> Sample:
    """The labelled rows of `inputs(step)` for each step or, past MAX_ROWS, a sample of them."""
    recency = recency_weights(targets, recent_cases)
    chances = {}
    for label, most in MAX_ROWS.items():
        counts = np.array([(labels == label).sum() for labels in targets.values()])
        share = recency * most / max(recency @ counts, 1)
        chances[label] = share.clip(max=1) if counts.sum() > most else np.ones(len(targets))
    random, blocks, rows = np.random.default_rng(seed), [], []
    for index, (step, labels) in enumerate(targets.items()):
        chance = np.select(
            [labels == label for label in MAX_ROWS], [c[index] for c in chances.values()]
        )
        position = np.flatnonzero(random.random(len(labels)) < chance)
        blocks.append(inputs(step).iloc[position])
        columns = {
            "position": position,
            "label": labels[position],
            "stands_for": 1 / chance[position],
        }
        rows.append(pd.DataFrame(columns).assign(step=step, recency=recency[index]))
    return Sample(pd.concat(blocks, ignore_index=True), pd.concat(rows, ignore_index=True))
