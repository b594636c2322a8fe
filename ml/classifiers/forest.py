"""A random forest as scikit-learn grows it, but on quantile bins, so that no node sorts its rows.

Each tree takes a bootstrap sample, and each node the best Gini split among some random columns. A
column with at most BINS values loses nothing to its bins. A blank goes to the better side.
"""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from ml.classifiers.settings import ForestSettings
from ml.classifiers.trees import Trees

BINS = BLANK = 255  # the last of a byte's codes is for a blank


def fit_forest(
    x: NDArray[np.float32], y: NDArray[Any], seed: int, settings: ForestSettings, most_rows: int
) -> tuple[Trees, NDArray[np.float64]]:
    """The trees, whose output is the probability of class 1, and each column's importance."""
    labels, width = y.astype(np.uint8), x.shape[1]
    tried = min(settings.split_features or int(width**0.5), width)
    chances = 1 / np.bincount(labels)[labels] if settings.balanced else np.ones(len(labels))
    limits = tried, settings.min_leaf, settings.max_depth or len(x)

    def grow(random: np.random.Generator) -> tuple[tuple[Any, ...], NDArray[np.float64]]:
        weights = random.multinomial(min(len(x), most_rows), chances / chances.sum())
        left, right, column, below, above, blank_left, share, cover, gains = _grow(
            codes, labels, weights, *limits, random
        )
        inner = left >= 0
        threshold = np.where(inner, highest[column, below] / 2 + lowest[column, above] / 2, 0)
        nodes = left, right, column, threshold, blank_left, share / settings.trees, cover
        return nodes, gains / (gains.sum() or 1)

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as threads:
        codes, lowest, highest = map(np.stack, zip(*threads.map(_binned, x.T), strict=True))
        generators = np.random.default_rng(seed).spawn(settings.trees)
        trees, gains = zip(*threads.map(grow, generators), strict=True)
    importance = np.sum(gains, axis=0)
    return Trees.joined(list(trees), 0.0), importance / (importance.sum() or 1)


def _binned(column: NDArray[np.float32]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each cell's bin, and each bin's lowest and highest value."""
    blank = np.isnan(column)
    values, counts = np.unique(column[~blank], return_counts=True)
    bins = np.arange(len(values))
    if len(values) > BINS:  # a common value takes no more than its own bin
        shares = np.minimum(counts, counts.sum() // BINS).cumsum()
        bins = np.unique((shares - 1) * BINS // shares[-1], return_inverse=True)[1]
    first = np.flatnonzero(np.diff(bins, prepend=-1))
    lowest, highest = np.full((2, BINS + 1), np.inf)
    lowest[: len(first)] = values[first]
    highest[: len(first)] = values[np.flatnonzero(np.diff(bins, append=BINS))]
    codes = np.searchsorted(values[first], column, "right") - 1
    return np.where(blank, BLANK, codes).astype(np.uint8), lowest, highest


@numba.njit(cache=True, nogil=True)
def _grow(codes, labels, weights, tried, min_leaf, max_depth, random):
    """The nodes, parents first. A split lies between the bins `below` and `above`."""
    rows, columns = np.flatnonzero(weights), np.arange(len(codes))
    size = 2 * len(rows)
    left, right = np.full(size, -1), np.full(size, -1)
    column, below, above = np.zeros((3, size), np.int64)
    blank_left, share, cover = np.zeros(size, np.bool_), np.zeros(size), np.zeros(size)
    gains, histogram = np.zeros(len(codes)), np.zeros((BINS + 1, 3), np.int64)
    waiting, count = [(0, 0, len(rows), 0)], 1
    while waiting:
        node, start, end, depth = waiting.pop()
        own = rows[start:end]
        weight = weights[own]
        illicit = weight * labels[own]
        total, cases = weight.sum(), illicit.sum()
        share[node], cover[node] = cases / total, total
        if cases == 0 or cases == total or depth == max_depth:
            continue
        best = -1.0
        for visit in range(len(columns)):
            if visit >= tried and best >= 0:
                break
            other = visit + int(random.random() * (len(columns) - visit))
            columns[visit], columns[other] = columns[other], columns[visit]
            found = _best_split(
                codes[columns[visit]], own, weight, illicit, total, cases, min_leaf, histogram
            )
            if found[0] > best:
                best, below[node], above[node], blank_left[node] = found
                column[node] = columns[visit]
        if best < 0:
            continue
        gains[column[node]] += best - cases * cases / total
        cells = codes[column[node]][own]
        goes_left = (cells <= below[node]) | ((cells == BLANK) & blank_left[node])
        middle = start + goes_left.sum()
        rows[start:end] = np.concatenate((own[goes_left], own[~goes_left]))
        left[node], right[node], count = count, count + 1, count + 2
        waiting.append((right[node], middle, end, depth + 1))
        waiting.append((left[node], start, middle, depth + 1))
    return (
        *(left[:count], right[:count], column[:count], below[:count], above[:count]),
        *(blank_left[:count], share[:count], cover[:count], gains),
    )


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _best_split(codes, rows, weight, illicit, total, cases, min_leaf, histogram):
    """Its sum of cases² / weight over both sides, which rises as Gini falls, or -1 without one.

    `histogram` is all zeros, before and after.
    """
    for at in range(len(rows)):
        code = codes[rows[at]]
        histogram[code, 0] += 1
        histogram[code, 1] += weight[at]
        histogram[code, 2] += illicit[at]
    blanks = histogram[BLANK, 0], histogram[BLANK, 1], histogram[BLANK, 2]
    best, last, count, mass, bad = (-1.0, 0, 0, False), -1, 0, 0, 0
    for code in range(BINS + 1):
        if not histogram[code, 0]:
            continue
        for side in range(0 if last < 0 else 2 if blanks[0] and code != BLANK else 1):
            n, w, c = count + side * blanks[0], mass + side * blanks[1], bad + side * blanks[2]
            if min_leaf <= n <= len(rows) - min_leaf:
                purity = c * c / w + (cases - c) ** 2 / (total - w)
                if purity > best[0]:  # where no row is blank, a blank follows the larger side
                    best = (purity, last, code, side == 1 if blanks[0] else 2 * w > total)
        count, mass = count + histogram[code, 0], mass + histogram[code, 1]
        bad, last = bad + histogram[code, 2], code
        histogram[code, 0] = histogram[code, 1] = histogram[code, 2] = 0
    return best
