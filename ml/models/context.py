"""The context that a model is trained with, and that a transaction must have to be scored."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher import HOPS
from cypher.context import Depth
from ml.splits import Split
from ml.subgraph import ILLICIT, LICIT

MOST = 0.95  # of each class. Context that one class lacks would give the label away.


def has_context(txs: pd.DataFrame, depth: Depth | None) -> NDArray[np.bool_]:
    if depth is None:
        return np.ones(len(txs), bool)
    fetched = (txs["hops"] >= depth.hops) & (txs["history"] >= depth.history) & (not depth.blocks)
    return (txs["hops"].isna() | fetched).to_numpy(bool)


def common_context(txs: Callable[[int], pd.DataFrame], split: Split, on_arrival: bool) -> Depth:
    """The most context that nearly all of each class's training rows have.

    A model that reads whole steps makes no use of fetched context, but only of whole blocks.
    """
    rows = pd.concat(
        found[["hops", "history"]].assign(target=split.targets(found, step, "train", "val"))
        for step in split.steps("train", "val")
        for found in [txs(step)]
    )
    classes = [rows[rows["target"] == label] for label in (ILLICIT, LICIT)]
    choices = [Depth(hops, past) for past in (True, False) for hops in range(HOPS, -1, -1)]
    return next(
        depth
        for depth in (choices if on_arrival else [Depth(0, False, blocks=True), choices[-1]])
        if all(has_context(part, depth).sum() >= MOST * len(part) for part in classes)
    )
