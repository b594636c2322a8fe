"""Ranking a step's transactions again after verdicts on some of them.

A Gaussian process classifier, whose prior is the stored scores and whose kernel says how closely
two transactions are related. Its result is a sum over the verdicts, so each change has a cause.
docs/explanation/feedback.md has the method, and how the numbers here were chosen.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from cypher.graph import Graph
from ml import export
from ml.features.walks import Values
from ml.feedback.relations import Relations

POOL = 20_000  # of a larger step, the highest scores, which alone are ranked again
MOST_VERDICTS = 300  # of one step; the newest count
TRUST = 0.5  # the share of a score's log-odds that the prior takes
LEVEL, SLOPE = 0.33, 0.15  # the variances of an error that all the step's scores share
LIMIT = 12  # of the log-odds


@dataclass(frozen=True)
class Ranking:
    """`shifts` are in log-odds, and `related` is their part that comes from relations."""

    feedback: Feedback
    verdicts: NDArray[np.int64]  # positions
    weights: Values  # of each verdict; positive for an illicit one
    shifts: Values
    related: Values

    def causes(self, positions: NDArray[np.int64]) -> pd.DataFrame:
        """By id, the verdict that did most to move each the way that its relations did.

        The columns are that transaction's id `by`, whether it is `illicit`, and the `relation`.
        """
        ids = self.feedback.ids
        parts = np.array([self.feedback.kernel(one)[positions] for one in self.verdicts.tolist()])
        best = np.argmax(parts * np.outer(self.weights, np.sign(self.related[positions])), axis=0)
        relation = self.feedback.relations.closest(positions, self.verdicts[best])
        found = {"by": ids[self.verdicts[best]], "illicit": self.weights[best] > 0}
        return pd.DataFrame(found | {"relation": relation}, ids[positions])


@dataclass(frozen=True)
class Feedback:
    """For transactions of one step, with the `log_odds` of their scores."""

    ids: pd.Index[str]
    log_odds: Values
    relations: Relations
    _kernels: dict[int, NDArray[np.float32]] = field(default_factory=dict)

    @classmethod
    def of(cls, graph: Graph, step: int, scores: pd.Series[float]) -> Feedback:
        """`scores` are by id. Only these transactions are read."""
        subgraph = export.part_of_step(graph, step, scores.index.tolist())
        ids = pd.Index(subgraph.txs["id"])
        return cls(ids, log_odds(scores[ids]), Relations.of(subgraph))

    def kernel(self, position: int) -> NDArray[np.float32]:
        if position not in self._kernels:
            self._kernels[position] = self.relations.to(position)
        return self._kernels[position]

    def rank(self, verdicts: Mapping[str, bool]) -> Ranking:
        """`verdicts` says by id whether each is illicit, oldest first. Unknown ids are left out."""
        found = self.ids.get_indexer(pd.Index(list(verdicts), dtype="str"))
        at = found[found >= 0][-MOST_VERDICTS:].astype(np.int64)
        illicit = np.array([*verdicts.values()], np.float64)[found >= 0][-MOST_VERDICTS:]
        kernels = np.array([*map(self.kernel, at.tolist())]).reshape(len(at), len(self.ids))
        own = self.log_odds[at]
        weights = _weights(
            kernels[:, at] + LEVEL + SLOPE * np.outer(own, own), TRUST * own, illicit
        )
        related = (weights.astype(np.float32) @ kernels).astype(np.float64) / TRUST
        # The level is left out: it changes no order within the step, and would between steps.
        shifts = related + SLOPE * (weights @ own) * self.log_odds / TRUST
        return Ranking(self, at, weights, shifts, related)


def log_odds(scores: ArrayLike) -> Values:
    return np.asarray(logit(np.asarray(scores, np.float64)).clip(-LIMIT, LIMIT))


def _weights(kernel: Values, prior: Values, illicit: Values) -> Values:
    """At the posterior's mode. Steps with the largest curvature, 1/4, never overshoot it."""
    inverse, weights = np.linalg.inv(kernel + 4 * np.eye(len(prior))), np.zeros(len(prior))
    for _ in range(1000):
        shift = kernel @ weights
        before, weights = weights, inverse @ (shift + 4 * (illicit - expit(prior + shift)))
        if np.abs(weights - before).max(initial=0) < 1e-6:
            break
    return weights
