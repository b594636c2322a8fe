"""Fitted trees as flat arrays: safe to load, and independent of scikit-learn's version."""

from dataclasses import dataclass, fields
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Trees:
    """Every node of every tree. The output is `offset` plus the value of each tree's leaf.

    `roots`, `left` and `right` are positions in these arrays, and a leaf's children are -1. A row
    goes left if its `feature` is at most `threshold`, or is NaN and `missing_left` is set. `cover`
    is the weight of the training rows that reached the node.
    """

    roots: NDArray[np.int64]
    left: NDArray[np.int64]
    right: NDArray[np.int64]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    value: NDArray[np.float64]
    cover: NDArray[np.float64]
    offset: float

    def __post_init__(self) -> None:
        # Compiled code checks no bounds, so a damaged file must not get that far.
        size, inner = len(self.left), np.flatnonzero(self.left >= 0)
        children = np.stack([self.left[inner], self.right[inner]])
        if not (
            all(getattr(self, field.name).shape == (size,) for field in fields(self)[1:-1])
            and ((self.roots >= 0) & (self.roots < size)).all()
            and ((children > inner) & (children < size)).all()
            and (self.feature[inner] >= 0).all()
        ):
            raise ValueError("the arrays do not describe trees")

    @classmethod
    def of_forest(cls, forest: Any) -> Trees:
        """A RandomForestClassifier, whose output is the probability of class 1."""
        trees = [estimator.tree_ for estimator in forest.estimators_]
        nodes = [
            (
                *(t.children_left, t.children_right, t.feature, t.threshold),
                *(t.missing_go_to_left, t.value[:, 0, 1] / len(trees), t.weighted_n_node_samples),
            )
            for t in trees
        ]
        return cls.joined(nodes, 0.0)

    @classmethod
    def of_boosting(cls, boosting: Any) -> Trees:
        """A HistGradientBoostingClassifier, whose output is the log-odds of class 1."""
        nodes = [
            (
                *(np.where(n["is_leaf"], -1, n[side].astype(int)) for side in ("left", "right")),
                *(n["feature_idx"], n["num_threshold"], n["missing_go_to_left"]),
                *(n["value"], n["count"]),
            )
            for n in (predictor.nodes for (predictor,) in boosting._predictors)
        ]
        return cls.joined(nodes, boosting._baseline_prediction.item())

    @classmethod
    def joined(cls, trees: list[tuple[Any, ...]], offset: float) -> Trees:
        """Each tree is its arrays, from `left` to `cover`, with positions of its own."""
        sizes = np.array([len(tree[0]) for tree in trees])
        roots = np.cumsum(sizes) - sizes
        left, right, feature, threshold, missing_left, value, cover = (
            np.concatenate(column) for column in zip(*trees, strict=True)
        )
        shift = np.where(left < 0, 0, np.repeat(roots, sizes))
        return cls(
            roots,
            left + shift,
            right + shift,
            feature.astype(np.int64),
            threshold,
            missing_left.astype(bool),
            value,
            cover.astype(np.float64),
            offset,
        )

    def check_columns(self, x: NDArray[np.floating]) -> None:
        if self.feature.max() >= x.shape[1]:
            raise ValueError(f"the trees read more than these {x.shape[1]} columns")

    def output(self, x: NDArray[np.float32]) -> NDArray[np.float64]:
        self.check_columns(x)
        route = (self.left, self.right, self.feature, self.threshold, self.missing_left)
        total: NDArray[np.float64] = _sum_leaves(x, self.roots, *route, self.value)
        return total + self.offset


@numba.njit(cache=True, nogil=True)
def _sum_leaves(x, roots, left, right, feature, threshold, missing_left, value):  # type: ignore[no-untyped-def]
    total = np.zeros(len(x))
    for root in roots:  # one tree at a time stays in the cache
        for row in range(len(x)):
            node = root
            while left[node] >= 0:
                cell = x[row, feature[node]]
                goes_left = missing_left[node] if np.isnan(cell) else cell <= threshold[node]
                node = left[node] if goes_left else right[node]
            total[row] += value[node]
    return total
