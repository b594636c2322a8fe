"""Exact SHAP values of tree ensembles: the path-dependent ones of `shap.TreeExplainer`.

Take a leaf of value v. For each feature j on its path, let z_j be the share of training rows that
pass the path's tests on j, and o_j be 1 if this row passes them, or else 0. Shapley's weights are
Beta integrals, so the leaf gives feature i

    v (o_i - z_i) ∫₀¹ Π_{j ≠ i} f_j(t) dt,        f_j(t) = z_j (1 - t) + o_j t

The integrand is a polynomial of degree below the path's number of features, so Gauss-Legendre
quadrature with half as many points is exact. One walk down and up a tree carries the products for
all its leaves, for many rows at once: O(leaves x depth) a row, not TreeSHAP's O(leaves x depth²).
"""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.classifiers import Classifier, LinearClassifier, as_matrix
from ml.classifiers.trees import Trees

BLOCK = 64  # rows processed together: enough for vector registers, few enough for the cache


def classifier_shap(classifier: Classifier, x: ArrayLike) -> tuple[NDArray[np.float64], float]:
    """Contributions, as (rows, features), and the base value. They add up to the raw output.

    That is a forest's probability, and the log-odds or margin of the other classifiers.
    """
    if isinstance(classifier, LinearClassifier):
        return classifier.terms(x), classifier.intercept
    return tree_shap(classifier.trees, as_matrix(x))


def tree_shap(trees: Trees, x: NDArray[np.float32]) -> tuple[NDArray[np.float64], float]:
    """Contributions, as (rows, features), and the base value. They add up to the trees' output."""
    trees.output(x[:0])  # refuses too few columns, which compiled code would not notice
    tour, share, earlier, depth, distinct, base = _path_tables(
        trees.roots, trees.left, trees.right, trees.feature, trees.value, trees.cover
    )
    points, weights = np.polynomial.legendre.leggauss(distinct // 2 + 1)
    rule = (points + 1) / 2, weights / 2
    nodes = trees.left, trees.feature, trees.threshold, trees.missing_left, trees.value
    contributions = np.zeros(x.shape)

    def explain(start: int) -> None:
        block = np.ascontiguousarray(x[start : start + BLOCK].T, np.float64)
        contributions[start : start + BLOCK] = _walk(
            block, tour, share, earlier, depth, *rule, *nodes
        ).T

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as threads:
        list(threads.map(explain, range(0, len(x), BLOCK)))
    return contributions, base + trees.offset


@numba.njit(cache=True, boundscheck=True)
def _path_tables(roots, left, right, feature, value, cover):
    """The tables that the walk needs and that are the same for every row.

    tour: depth first, each node as it is entered and ~node as it is left.
    share: z of the feature that the node's parent tests, down to the node.
    earlier: the level of the last node above it that a test of that feature led to, or 0.
    Then the most levels and the most distinct features on any path, and the mean output.
    """
    tour, stops = np.empty(2 * len(left), np.int64), 0
    share, earlier = np.ones(len(left)), np.zeros(len(left), np.int64)
    path, counts = np.empty(len(left), np.int64), np.zeros(len(left), np.int64)
    depth, distinct, base = 0, 0, 0.0
    for root in roots:
        level, node = 0, root
        while level >= 0:
            tour[stops], path[level] = node, node
            stops += 1
            if level:
                parent = path[level - 1]
                last = level - 1
                while last and feature[path[last - 1]] != feature[parent]:
                    last -= 1
                share[node], earlier[node] = share[path[last]] * cover[node] / cover[parent], last
                counts[level] = counts[level - 1] + (last == 0)
                depth, distinct = max(depth, level), max(distinct, counts[level])
            if left[node] >= 0:
                level, node = level + 1, left[node]
                continue
            base += value[node] * cover[node] / cover[root]
            while level >= 0:
                tour[stops] = ~path[level]
                stops += 1
                if level and path[level] == left[path[level - 1]]:
                    node = right[path[level - 1]]
                    break
                level -= 1
    return tour[:stops], share, earlier, depth + 1, distinct, base


@numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _walk(
    x, tour, share, earlier, depth, points, weights, left, feature, threshold, missing_left, value
):
    """Contributions for x, both as (features, rows). The arrays below are indexed by tree level."""
    rows, contributions = x.shape[1], np.zeros(x.shape)
    path = np.empty(depth, np.int64)
    passes = np.ones((depth, rows))  # o of the feature that led to the level
    products = np.ones((depth, len(points), rows))  # Π f_j down to the level
    totals = np.zeros((depth, len(points), rows))  # Σ v Π f_j over the leaves under the level
    level = -1
    for stop in tour:
        if stop >= 0:
            level += 1
            path[level] = stop
        node = path[level]
        if level == 0:
            level -= stop < 0
            continue
        parent, last = path[level - 1], earlier[node]
        column, z, z_before = feature[parent], share[node], share[path[last]]

        # The node replaces its feature's factor, which is 1 at the root. A row that failed an
        # earlier test of the feature fails still.
        if stop >= 0:
            is_left, cut, missing = node == left[parent], threshold[parent], missing_left[parent]
            for r in range(rows):
                goes_left = (x[column, r] <= cut) | (missing & np.isnan(x[column, r]))
                passes[level, r] = passes[last, r] * (goes_left == is_left)
            leaf = value[node] if left[node] < 0 else 0.0
            for k, t in enumerate(points):
                before = z_before * (1 - t) + t
                failed, fails, passing = z / z_before, z * (1 - t) / before, t / before
                for r in range(rows):
                    ratio = failed + passes[last, r] * (fails - failed) + passes[level, r] * passing
                    product = products[level - 1, k, r] * ratio
                    products[level, k, r], totals[level, k, r] = product, product * leaf
            continue

        # Its leaves are credited with (o - z) / f, less what the earlier node will credit them.
        for k, t in enumerate(points):
            failed = -weights[k] / (1 - t)
            now = weights[k] * (1 - z) / (z * (1 - t) + t) - failed
            before = weights[k] * (1 - z_before) / (z_before * (1 - t) + t) - failed
            for r in range(rows):
                credit = passes[level, r] * now - passes[last, r] * before
                contributions[column, r] += totals[level, k, r] * credit
            for r in range(rows):
                totals[level - 1, k, r] += totals[level, k, r]
        level -= 1
    return contributions
