"""The rows that the trees learn from: a bounded sample, in which recent steps weigh more."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.detector.inputs import Targets
from ml.subgraph import ILLICIT, LICIT

MOST = {ILLICIT: 15_000, LICIT: 50_000}  # rows, so that a fit's time and memory are bounded
RECENT_CASES = 200  # a step weighs half once about this many cases have come after it


@dataclass(frozen=True)
class Examples:
    """`rows` has each one's `step`, `position` in it, `label`, `age` (see `_ages`), and
    `stands_for`, the number of transactions that it represents in the sample."""

    x: pd.DataFrame
    rows: pd.DataFrame

    def within(self, targets: Targets) -> "Examples":
        """Those that `targets` labels."""
        keep = self.lookup(lambda step: targets[step] >= 0 if step in targets else None) > 0
        return Examples(self.x[keep], self.rows[keep])

    def with_column(self, name: str, values: Callable[[int], NDArray[np.float32]]) -> "Examples":
        return replace(self, x=self.x.assign(**{name: self.lookup(values)}))

    def lookup(self, values: Callable[[int], NDArray[np.generic] | None]) -> NDArray[np.float32]:
        """Each row's entry in the array for its step, or 0 if there is no such array."""
        found = np.zeros(len(self.rows), np.float32)
        step, position = self.rows["step"].to_numpy(), self.rows["position"].to_numpy()
        for one in np.unique(step):
            if (array := values(int(one))) is not None:
                found[step == one] = array[position[step == one]]
        return found

    def weights(self) -> NDArray[np.float64]:
        """For training. A sender's burst of like payments is far less than that many lessons."""
        burst = np.fmax(self.x["sender_spends"].to_numpy(np.float64), 1)
        age = (self.rows["age"] - self.rows["age"].min()).to_numpy()
        weights: NDArray[np.float64] = _recency(age) * self.rows["stands_for"].to_numpy()
        weights /= np.sqrt(burst)
        return weights / np.mean(weights)


def _ages(targets: Targets) -> NDArray[np.float64]:
    """Each step's age, in units of the steps that bring RECENT_CASES on average, or of one step."""
    cases = np.mean([(labels == ILLICIT).sum() for labels in targets.values()])
    return np.arange(len(targets), dtype=np.float64)[::-1] * min(float(cases) / RECENT_CASES, 1)


def _recency(age: NDArray[np.float64]) -> NDArray[np.float64]:
    """Falls fast at first, to follow a change of market, and then slowly, to forget no case."""
    return 1 / (1 + age)


def sample(targets: Targets, inputs: Callable[[int], pd.DataFrame], seed: int) -> Examples:
    """The labelled rows of `inputs(step)` for each step or, past MOST, a sample of them."""
    ages = _ages(targets)
    chances = {}
    for label, most in MOST.items():
        counts = np.array([(labels == label).sum() for labels in targets.values()])
        share = _recency(ages) * most / max(_recency(ages) @ counts, 1)
        chances[label] = share.clip(max=1) if counts.sum() > most else np.ones(len(ages))
    random, blocks, rows = np.random.default_rng(seed), [], []
    for index, (step, labels) in enumerate(targets.items()):
        chance = np.select(
            [labels == label for label in MOST], [c[index] for c in chances.values()]
        )
        position = np.flatnonzero(random.random(len(labels)) < chance)
        blocks.append(inputs(step).iloc[position])
        facts = {
            "position": position,
            "label": labels[position],
            "stands_for": 1 / chance[position],
        }
        rows.append(pd.DataFrame(facts).assign(step=step, age=ages[index]))
    return Examples(pd.concat(blocks, ignore_index=True), pd.concat(rows, ignore_index=True))
