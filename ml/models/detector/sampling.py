"""The rows that the trees learn from: a bounded sample, in which recent steps weigh more."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.splits.target_history import Targets
from ml.subgraph import ILLICIT, LICIT

MAX_ROWS = {ILLICIT: 15_000, LICIT: 50_000}  # rows, so that a fit's time and memory are bounded
RECENT_CASES = 200  # a step weighs half once about this many cases have come after it


@dataclass(frozen=True)
class Sample:
    """Sampled transactions, with their inputs in `x`.

    `rows` has each one's `step`, `position` in that step, `label`, `recency` weight, and
    `stands_for`, the number of transactions that it represents.
    """

    x: pd.DataFrame
    rows: pd.DataFrame

    def with_column(self, name: str, values: Callable[[int], NDArray[np.float32]]) -> Sample:
        """`values(step)` has an entry for each of the step's transactions."""
        by_step = self.rows.groupby("step")["position"]
        column = np.concatenate([values(cast(int, step))[position] for step, position in by_step])
        return replace(self, x=self.x.assign(**{name: column}))

    def weights(self) -> NDArray[np.float64]:
        """Training weights. Near-duplicate payments from one sender are down-weighted."""
        burst = np.fmax(np.asarray(self.x.get("sender_spends", 1), np.float64), 1)
        weights: NDArray[np.float64] = np.array(self.rows["recency"] * self.rows["stands_for"])
        weights /= np.sqrt(burst)
        return weights / np.mean(weights)


def _recency(targets: Targets) -> NDArray[np.float64]:
    """Each step's weight decays with age: fast at first, to follow change, but never to 0."""
    cases = float(np.mean([(labels == ILLICIT).sum() for labels in targets.values()]))
    age = np.arange(len(targets), dtype=np.float64)[::-1]
    return 1 / (1 + age * min(cases / RECENT_CASES, 1))


def sample(targets: Targets, inputs: Callable[[int], pd.DataFrame], seed: int) -> Sample:
    """The labelled rows of `inputs(step)` for each step or, past MAX_ROWS, a sample of them."""
    recency = _recency(targets)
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
