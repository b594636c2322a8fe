"""The rows that the trees learn from: a bounded sample, in which recent steps weigh more."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.models.detector.inputs import Targets
from ml.subgraph import ILLICIT, LICIT

MOST = {ILLICIT: 15_000, LICIT: 50_000}  # rows, so that a fit's time and memory are bounded
RECENT_CASES = 200  # a step weighs half once about this many cases have come after it


@dataclass(frozen=True)
class Examples:
    """`rows` has each one's `step`, `position` in it, `label`, `recency`, and
    `stands_for`, the number of transactions that it represents in the sample."""

    x: pd.DataFrame
    rows: pd.DataFrame

    def with_column(self, name: str, values: Callable[[int], NDArray[np.float32]]) -> Examples:
        """`values(step)` has an entry for each of the step's transactions."""
        by_step = self.rows.groupby("step")["position"]
        column = np.concatenate([values(cast(int, step))[position] for step, position in by_step])
        return replace(self, x=self.x.assign(**{name: column}))

    def weights(self) -> NDArray[np.float64]:
        """For training. A sender's burst of like payments is far less than that many lessons."""
        burst = np.fmax(self.x["sender_spends"].to_numpy(np.float64), 1)
        weights: NDArray[np.float64] = np.array(self.rows["recency"] * self.rows["stands_for"])
        weights /= np.sqrt(burst)
        return weights / np.mean(weights)


def _recency(targets: Targets) -> NDArray[np.float64]:
    """Each step's weight falls fast, to follow a change of market, then slowly, to forget none."""
    cases = float(np.mean([(labels == ILLICIT).sum() for labels in targets.values()]))
    age = np.arange(len(targets), dtype=np.float64)[::-1]
    return 1 / (1 + age * min(cases / RECENT_CASES, 1))


def sample(targets: Targets, inputs: Callable[[int], pd.DataFrame], seed: int) -> Examples:
    """The labelled rows of `inputs(step)` for each step or, past MOST, a sample of them."""
    recency = _recency(targets)
    chances = {}
    for label, most in MOST.items():
        counts = np.array([(labels == label).sum() for labels in targets.values()])
        share = recency * most / max(recency @ counts, 1)
        chances[label] = share.clip(max=1) if counts.sum() > most else np.ones(len(targets))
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
        rows.append(pd.DataFrame(facts).assign(step=step, recency=recency[index]))
    return Examples(pd.concat(blocks, ignore_index=True), pd.concat(rows, ignore_index=True))
