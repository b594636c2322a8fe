"""The papers' classifiers. They are stored as plain arrays.

Each gives scores from 0 to 1, with its own decision boundary at 0.5.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors.numpy import load_file, save
from scipy.special import expit

from ml.classifiers.settings import (
    BoostingSettings,
    ForestSettings,
    LinearSettings,
    SmallForestSettings,
)
from ml.classifiers.trees import Trees
from ml.model_settings import Settings

type Floats = NDArray[np.float64]
type Matrix = NDArray[np.float32]

# Fitting a tree takes more than linear time in its rows. Elliptic has half this many labels.
MAX_ROWS_PER_TREE = 100_000


@dataclass(frozen=True)
class TreeClassifier:
    """A forest or boosted trees. `weights` is each column's importance."""

    trees: Trees
    weights: Floats
    log_odds: bool

    def score(self, x: ArrayLike) -> Floats:
        output = self.trees.output(as_matrix(x))
        return expit(output) if self.log_odds else output.clip(0, 1)

    def save(self, path: Path) -> None:
        _save(path, **vars(self.trees), weights=self.weights, log_odds=self.log_odds)


@dataclass(frozen=True)
class LinearClassifier:
    """Linear in the standardised columns, where a blank counts as the training mean."""

    mean: Floats
    scale: Floats
    weights: Floats
    intercept: float

    def score(self, x: ArrayLike) -> Floats:
        scores: Floats = expit(self.terms(x).sum(axis=1) + self.intercept)
        return scores

    def terms(self, x: ArrayLike) -> Floats:
        """Each standardised cell times its column's weight."""
        return _standardised(as_matrix(x), self.mean, self.scale) * self.weights

    def save(self, path: Path) -> None:
        _save(path, **vars(self))


type Classifier = TreeClassifier | LinearClassifier


def load_classifier(path: Path) -> Classifier:
    arrays: dict[str, Any] = {
        name: array if array.ndim else array.item() for name, array in load_file(path).items()
    }
    if "intercept" in arrays:
        return LinearClassifier(**arrays)
    weights, log_odds = arrays.pop("weights"), arrays.pop("log_odds")
    return TreeClassifier(Trees(**arrays), weights, log_odds)


def _save(path: Path, **arrays: ArrayLike) -> None:
    path.write_bytes(save({name: np.array(array) for name, array in arrays.items()}))


def as_matrix(x: ArrayLike) -> Matrix:
    """Row-major float32. Infinity, which scikit-learn refuses, becomes a very large number."""
    matrix = np.ascontiguousarray(x, np.float32)
    return matrix.clip(-1e30, 1e30) if np.isinf(matrix).any() else matrix


def _standardised(x: Matrix, mean: Floats, scale: Floats) -> Floats:
    return np.nan_to_num((x - mean) / scale, copy=False)


def _forest(x: Matrix, y: NDArray[Any], seed: int, settings: ForestSettings) -> Classifier:
    from sklearn.ensemble import RandomForestClassifier

    features = settings.split_features
    forest = RandomForestClassifier(
        settings.trees,
        max_features=min(features, x.shape[1]) if features else "sqrt",
        min_samples_leaf=settings.min_leaf,
        max_depth=settings.max_depth,
        class_weight="balanced" if settings.balanced else None,
        max_samples=MAX_ROWS_PER_TREE if len(x) > MAX_ROWS_PER_TREE else None,
        random_state=seed,
        n_jobs=-1,
    ).fit(x, y)
    return TreeClassifier(Trees.of_forest(forest), forest.feature_importances_, log_odds=False)


def _binned_forest(x: Matrix, y: NDArray[Any], seed: int, settings: ForestSettings) -> Classifier:
    from ml.classifiers.forest import fit_forest

    return TreeClassifier(*fit_forest(x, y, seed, settings, MAX_ROWS_PER_TREE), log_odds=False)


def _boosting(x: Matrix, y: NDArray[Any], seed: int, settings: BoostingSettings) -> Classifier:
    from sklearn.ensemble import HistGradientBoostingClassifier

    boosting = HistGradientBoostingClassifier(
        max_iter=settings.rounds,
        learning_rate=settings.learning_rate,
        max_leaf_nodes=settings.leaves,
        l2_regularization=settings.l2,
        random_state=seed,
    )
    trees = Trees.of_boosting(boosting.fit(x, y))
    inner = trees.left >= 0
    rows_split = np.bincount(trees.feature[inner], trees.cover[inner], x.shape[1])
    return TreeClassifier(trees, rows_split / max(rows_split.sum(), 1), log_odds=True)


def _linear(solve: Callable[[Floats], tuple[Floats, float]], x: Matrix) -> Classifier:
    """`solve` gives the weights and intercept for the standardised columns."""
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(x)
    weights, intercept = solve(_standardised(x, scaler.mean_, scaler.scale_))
    return LinearClassifier(scaler.mean_, scaler.scale_, weights, intercept)


def _svm(x: Matrix, y: NDArray[Any], seed: int, settings: LinearSettings) -> Classifier:
    from ml.classifiers.svm import fit_svm

    return _linear(lambda standardised: fit_svm(standardised, y == 1, settings.C), x)


def _logistic(x: Matrix, y: NDArray[Any], seed: int, settings: LinearSettings) -> Classifier:
    from sklearn.linear_model import LogisticRegression

    def solve(standardised: Floats) -> tuple[Floats, float]:
        model = LogisticRegression(
            alpha=1 / settings.C,
            class_weight="balanced",
            max_iter=2000,
            random_state=seed,
        )
        model.fit(standardised, y)
        return model.coef_[0], model.intercept_.item()

    return _linear(solve, x)


@dataclass(frozen=True)
class ClassifierEntry:
    title: str
    settings: type[Settings]
    _fit: Callable[[Matrix, NDArray[Any], int, Any], Classifier]

    def fit(
        self, x: ArrayLike, y: ArrayLike, seed: int, settings: Settings | None = None
    ) -> Classifier:
        """`y` is 1 for illicit and 0 for licit. `x` may have blanks (NaN)."""
        matrix = as_matrix(x)
        if (blank := np.isnan(matrix).all(axis=0)).any():  # these cannot be scaled or binned
            matrix = np.where(blank, np.float32(0), matrix)
        return self._fit(matrix, np.asarray(y), seed, settings or self.settings())


CLASSIFIERS = {
    # The leakage paper names scikit-learn and its seed, so its forest is exactly that one.
    "forest": ClassifierEntry("random forest", ForestSettings, _forest),
    "small-forest": ClassifierEntry(
        "random forest of 50 trees", SmallForestSettings, _binned_forest
    ),
    "svm": ClassifierEntry("linear SVM", LinearSettings, _svm),
    "logistic": ClassifierEntry("logistic regression", LinearSettings, _logistic),
    "boosting": ClassifierEntry("histogram gradient boosting", BoostingSettings, _boosting),
}
