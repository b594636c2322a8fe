"""SHAP values of a 200-tree forest against shap.TreeExplainer: one thread and one class each.

The forest is fitted on made-up features. Each side starts from scikit-learn's trees.
"""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import shap
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.data import Data
from benchmarks.measure import Row, agree, in_turn, timed
from ml.classifiers.trees import Trees
from ml.shapley import tree_shap

ROWS = 128


def run(data: Data) -> Iterator[Row]:
    x, y = make_classification(6000, 60, n_informative=20, weights=[0.9], random_state=data.seed)
    forest = RandomForestClassifier(200, class_weight="balanced", random_state=0, n_jobs=-1)
    forest.fit(x[ROWS:], y[ROWS:])
    x = x[:ROWS].astype(np.float32)

    def ours() -> np.ndarray:
        with patch("numba.config.NUMBA_NUM_THREADS", 1):
            return tree_shap(Trees.of_forest(forest), x)[0]

    def theirs() -> np.ndarray:
        trees = [
            {
                "children_left": tree.children_left,
                "children_right": tree.children_right,
                "children_default": tree.children_left,
                "features": tree.feature,
                "thresholds": tree.threshold,
                "values": tree.value[:, 0, 1:] / len(forest),
                "node_sample_weight": tree.weighted_n_node_samples,
            }
            for tree in (one.tree_ for one in forest)
        ]
        return shap.TreeExplainer({"trees": trees}).shap_values(x, check_additivity=False)

    tree_shap(Trees.of_forest(forest), x[:1])  # loads the compiled code, as importing shap does
    mine, other = in_turn(data.repeats, partial(timed, ours), partial(timed, theirs))
    gap = np.abs(mine.result - other.result).max()
    agree(gap < 1e-9, True, f"SHAP values, by {gap}")
    note = f"largest difference {gap:.0e}"
    yield Row(f"SHAP, 200 trees, {ROWS} rows", mine, "shap.TreeExplainer", other, "2", note)
