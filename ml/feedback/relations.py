"""How closely the transactions of a step are related: by their links, and by their features.

Two are linked as far as random walks from them end in the same places. Each place gets a random
vector, so that a transaction's walks sum up to one short vector, and a hub costs only its edges.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml.features import AGGREGATED, LOCAL
from ml.features.labels import ROUTES
from ml.features.named import loaded_features
from ml.features.walks import Hops, Walk
from ml.subgraph import Subgraph

DIMENSIONS = 128
SHARPNESS = 3  # how quickly likeness falls with the distance between features

type Vectors = NDArray[np.float32]
type Positions = NDArray[np.int64]


class Link(NamedTuple):
    """`words` complete "It ... that transaction"."""

    words: str
    walk: Walk
    weight: float


LINKS = (
    Link("shares a sender with", ROUTES["senders"], 1),
    Link("pays the same address as", ROUTES["receivers"], 1),
    Link("has the same source of funds as", ROUTES["sources"], 1),
    Link("has the same destination of funds as", ROUTES["destinations"], 1),
    Link("is close to the same senders as", ROUTES["near"], 3),
    Link("is linked by payments to the same senders as", ROUTES["far"], 3),
    Link("is linked by shared addresses to", ROUTES["community"], 3),
    Link("is a few payments from", Walk("", "linked", 3, 0.6), 0.33),
    Link("is linked by payments to", Walk("", "linked", 16, 0.92), 1),
)
ALIKE, ALIKE_AROUND = "resembles", "has a neighbourhood like that of"


@dataclass(frozen=True)
class Relations:
    linked: Vectors  # (LINKS, transactions, DIMENSIONS), each of length 1, or 0 for no link
    own: Vectors  # the local features, as ranks
    around: Vectors  # those averaged over neighbours

    @classmethod
    def of(cls, subgraph: Subgraph) -> Relations:
        hops, random = Hops(subgraph), np.random.default_rng(0)
        addresses, transactions = (
            random.choice(np.array([-1.0, 1.0]), (len(nodes), DIMENSIONS))
            for nodes in (subgraph.adds, subgraph.txs)
        )
        linked = np.empty((len(LINKS), len(subgraph.txs), DIMENSIONS), np.float32)
        for at, link in enumerate(LINKS):
            ends = link.walk.gather(hops, addresses if link.walk.end else transactions)
            linked[at] = ends / np.linalg.norm(ends, axis=1, keepdims=True).clip(1e-12)
        features = loaded_features(subgraph)
        return cls(linked, _ranks(features[[*LOCAL]]), _ranks(features[[*AGGREGATED]]))

    def to(self, position: int) -> Vectors:
        """The kernel between this transaction and each."""
        return np.asarray(sum(self._parts(slice(None), position).values()), np.float32)

    def closest(self, positions: Positions, others: Positions) -> list[str]:
        """The relation that counts most in each pair. A shared address is plainest, so it wins."""
        parts = pd.DataFrame(self._parts(positions, others))
        for link in LINKS[:2]:
            parts[link.words] += 100 * (parts[link.words] > 0.2 * link.weight)
        return [*map(str, parts.idxmax(axis=1))]

    def _parts(self, rows: slice | Positions, others: int | Positions) -> dict[str, Vectors]:
        def products(vectors: Vectors) -> Vectors:
            return np.asarray(np.vecdot(vectors[rows], vectors[others]))

        def likeness(features: Vectors) -> Vectors:
            lengths = (np.vecdot(features[at], features[at]) for at in (rows, others))
            return np.asarray(np.exp(-SHARPNESS * (sum(lengths) - 2 * products(features))))

        return {
            link.words: link.weight * products(vectors).clip(0) ** 1.5
            for link, vectors in zip(LINKS, self.linked, strict=True)
        } | {
            ALIKE: 0.33 * likeness(self.own) + products(self.own),
            ALIKE_AROUND: 0.25 * likeness(self.around),
        }


def _ranks(features: pd.DataFrame) -> Vectors:
    """Centred, with a mean square length of 1. An unknown value ranks below all others."""
    ranks = features.rank(pct=True).fillna(-0.25)
    centred = (ranks - ranks.mean()).to_numpy(np.float32)
    return np.ascontiguousarray(centred / np.sqrt((centred**2).sum() / len(centred)).clip(1e-6))
