"""SHAP values of the leakage paper's 200-tree forest, against shap.TreeExplainer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shap
from sklearn.ensemble import RandomForestClassifier

from benchmarks.data import Data
from benchmarks.measure import Row, agree, timed
from ml.classifiers.trees import Trees
from ml.shapley import tree_shap

ROWS = 256


def run(data: Data) -> Iterator[Row]:
    table = pd.read_csv(data.folder / "elliptic_txs_features.csv", header=None, engine="pyarrow")
    classes = pd.read_csv(data.folder / "elliptic_txs_classes.csv", dtype={"class": str})
    labels = table[0].map(classes.set_index("txId")["class"].map({"1": 1, "2": 0}))
    x, train = table.iloc[:, 2:].to_numpy(np.float32), labels.notna() & (table[1] <= 34)
    forest = RandomForestClassifier(200, class_weight="balanced", random_state=0, n_jobs=-1)
    forest.fit(x[train], labels[train])
    x = x[labels.notna() & (table[1] >= 42)][:ROWS]

    tree_shap(Trees.of_forest(forest), x[:1])  # loads the compiled code
    ours = timed(lambda: tree_shap(Trees.of_forest(forest), x)[0], data.repeats)
    theirs = timed(lambda: shap.TreeExplainer(forest).shap_values(x)[..., 1])
    gap = np.abs(ours.result - theirs.result).max()
    agree(gap < 1e-9, True, f"SHAP values, by {gap}")
    note = f"largest difference {gap:.0e}"
    yield Row(f"SHAP, 200 trees, {ROWS} rows", ours, "shap.TreeExplainer", theirs, "1.8", note)
