"""Means and maxima over a step's neighbourhoods, as products with sparse matrices.

A path of several hops is never multiplied out, so a hub costs as much as its edges and no more.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from ml.subgraph import Subgraph

# A row for each node, and any columns. Double precision keeps the order of a sum, and so the order
# of ids, out of the single-precision features.
type Values = NDArray[np.float64]


def links(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> csr_array:
    """1 for each distinct pair."""
    ends = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
    return csr_array((np.ones(len(ends[0]), bool), ends), shape).astype(np.float64)


class Hops:
    """The ways to go one hop. `children`, for one, leads from a transaction to what spends it."""

    def __init__(self, subgraph: Subgraph) -> None:
        edges, flows = subgraph.edges, subgraph.flows
        size, shape = len(subgraph.txs), (len(subgraph.txs), len(subgraph.adds))
        tx, add, spends = edges["tx"].to_numpy(), edges["add"].to_numpy(), edges["spends"]
        senders, outputs = (links(tx[side], add[side], shape) for side in (spends, ~spends))
        change = senders * outputs
        receivers = outputs - change
        children = links(flows["source"], flows["target"], (size, size))
        self.links: dict[str, csr_array] = {
            "change": change,
            "senders": senders,
            "receivers": receivers,
            "addresses": senders + receivers,
            "spenders": senders.T.tocsr(),
            "payers": receivers.T.tocsr(),
            "users": (senders + receivers).T.tocsr(),
            "children": children,
            "parents": children.T.tocsr(),
            "linked": children.maximum(children.T),
        }
        self.counts: dict[str, Values] = {
            hop: np.diff(matrix.indptr).astype(np.float64) for hop, matrix in self.links.items()
        }
        self._means = {
            hop: (matrix * (1 / self.counts[hop].clip(1))[:, None]).tocsr()
            for hop, matrix in self.links.items()
        }
        seen = subgraph.adds["earlier_steps"].to_numpy(np.float64) > 0
        self.new_senders: Values = 1 - self._means["senders"] @ seen

    def mean(self, path: str, values: Values, back: bool = False) -> Values:
        """For each node, the expected value where a random walk along `path` ends; 0 if it cannot.

        `back` applies the transpose: each node's value is shared out among the ends of its walks.
        """
        for hop in path.split() if back else reversed(path.split()):
            values = (self._means[hop].T if back else self._means[hop]) @ values
        return values

    def most(self, hop: str, values: Values) -> Values:
        """The largest value one hop away; NaN where there is none."""
        matrix, any_there = self.links[hop], self.counts[hop] > 0
        result = np.full((len(any_there), *values.shape[1:]), np.nan)
        result[any_there] = np.fmax.reduceat(values[matrix.indices], matrix.indptr[:-1][any_there])
        return result


@dataclass(frozen=True)
class Walk:
    """A random walk: along `start`, then round `loop` up to `rounds` times, then along `end`.

    It goes round again with the chance `onward`. With `through_new` it never goes on from a
    transaction whose senders were seen in an earlier step: it finds who is behind a chain of
    one-time addresses.
    """

    start: str = ""
    loop: str = ""
    rounds: int = 0
    onward: float = 0
    end: str = ""
    through_new: bool = False

    def gather(self, hops: Hops, values: Values) -> Values:
        """For each transaction, the expected value where its walk stops."""
        onward = self._chances(hops)
        values = hops.mean(self.end, values)
        result, stopped = values, (1 - onward) * values
        for _ in range(self.rounds):
            result = stopped + onward * hops.mean(self.loop, result)
        return hops.mean(self.start, result)

    def scatter(self, hops: Hops, values: Values) -> Values:
        """The transpose of `gather`: for each node, what the walks that stop there bring."""
        onward = self._chances(hops)
        moving = hops.mean(self.start, values, back=True)
        stopped = np.zeros_like(moving)
        for _ in range(self.rounds):
            stopped += (1 - onward) * moving
            moving = hops.mean(self.loop, onward * moving, back=True)
        return hops.mean(self.end, stopped + moving, back=True)

    def average(self, hops: Hops, values: Values) -> Values:
        """`gather`, over the walks that stop at a known value; NaN where none does."""
        return _over_known(lambda columns: self.gather(hops, columns), values)

    def _chances(self, hops: Hops) -> Values | float:
        return self.onward * hops.new_senders[:, None] if self.through_new else self.onward


def _over_known(gather: Callable[[Values], Values], values: Values) -> Values:
    known = ~np.isnan(values)
    sums, weights = np.hsplit(gather(np.hstack([np.where(known, values, 0), known])), 2)
    return ratio(sums, weights)


def ratio(part: Values, whole: NDArray[np.number]) -> Values:
    """NaN where `whole` is 0 or unknown."""
    result: Values = np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)
    return result
