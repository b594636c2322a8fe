"""The papers' classifiers behind one interface. scikit-learn fits them; plain arrays hold them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors.numpy import load_file, save
from scipy.special import expit

from ml.classifiers.trees import Trees

type Floats = NDArray[np.float64]
type Matrix = NDArray[np.float32]

# A tree's cost grows faster than its rows. This is twice what Elliptic has labelled.
ROWS_A_TREE = 100_000


class Classifier(Protocol):
    @property
    def weights(self) -> Floats:
        """Each column's importance to a forest, or its coefficient once standardised."""
        ...

    def score(self, x: ArrayLike) -> Floats:
        """From 0 to 1, with the classifier's own decision boundary at 0.5."""
        ...

    def shap(self, x: ArrayLike) -> tuple[Floats, float]:
        """Contributions (rows, columns) and a base value, which add up to the raw output.

        That is a forest's probability, and the log-odds or margin of the others.
        """
        ...

    def save(self, path: Path) -> None: ...


@dataclass(frozen=True)
class TreeClassifier:
    trees: Trees
    weights: Floats
    log_odds: bool

    def score(self, x: ArrayLike) -> Floats:
        output = self.trees.output(_matrix(x))
        return expit(output) if self.log_odds else output.clip(0, 1)

    def shap(self, x: ArrayLike) -> tuple[Floats, float]:
        from ml.shapley import tree_shap

        return tree_shap(self.trees, _matrix(x))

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
        contributions, base = self.shap(x)
        scores: Floats = expit(contributions.sum(axis=1) + base)
        return scores

    def shap(self, x: ArrayLike) -> tuple[Floats, float]:
        return _standardised(_matrix(x), self.mean, self.scale) * self.weights, self.intercept

    def save(self, path: Path) -> None:
        _save(path, **vars(self))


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


def _matrix(x: ArrayLike) -> Matrix:
    """Row-major float32. Infinity, which scikit-learn refuses, becomes a very large number."""
    matrix = np.ascontiguousarray(x, np.float32)
    return matrix.clip(-1e30, 1e30) if np.isinf(matrix).any() else matrix


def _standardised(x: Matrix, mean: Floats, scale: Floats) -> Floats:
    return np.nan_to_num((x - mean) / scale, copy=False)


def _forest(x: Matrix, y: NDArray[Any], seed: int, **settings: Any) -> Classifier:
    from sklearn.ensemble import RandomForestClassifier

    rows = ROWS_A_TREE if len(x) > ROWS_A_TREE else None
    forest = RandomForestClassifier(random_state=seed, n_jobs=-1, max_samples=rows, **settings)
    forest.fit(x, y)
    return TreeClassifier(Trees.of_forest(forest), forest.feature_importances_, log_odds=False)


def _leakage_forest(x: Matrix, y: NDArray[Any], seed: int) -> Classifier:
    return _forest(x, y, seed, n_estimators=200, class_weight="balanced")


def _hbtbd_forest(x: Matrix, y: NDArray[Any], seed: int) -> Classifier:
    return _forest(x, y, seed, n_estimators=50, max_features=min(50, x.shape[1]))


def _boosting(x: Matrix, y: NDArray[Any], seed: int) -> Classifier:
    from sklearn.ensemble import HistGradientBoostingClassifier

    boosting = HistGradientBoostingClassifier(
        max_iter=200, learning_rate=0.05, max_leaf_nodes=31, l2_regularization=1, random_state=seed
    )
    trees = Trees.of_boosting(boosting.fit(x, y))
    inner = trees.left >= 0
    reach = np.bincount(trees.feature[inner], trees.cover[inner], x.shape[1])
    return TreeClassifier(trees, reach / max(reach.sum(), 1), log_odds=True)


def _linear(solve: Callable[[Floats], tuple[Floats, float]], x: Matrix) -> Classifier:
    """`solve` gives the weights and intercept for the standardised columns."""
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(x)
    weights, intercept = solve(_standardised(x, scaler.mean_, scaler.scale_))
    return LinearClassifier(scaler.mean_, scaler.scale_, weights, intercept)


def _svm(x: Matrix, y: NDArray[Any], seed: int) -> Classifier:
    from ml.classifiers.svm import fit_svm

    return _linear(lambda standardised: fit_svm(standardised, y == 1), x)


def _logistic(x: Matrix, y: NDArray[Any], seed: int) -> Classifier:
    from sklearn.linear_model import LogisticRegression

    def solve(standardised: Floats) -> tuple[Floats, float]:
        model = LogisticRegression(class_weight="balanced", max_iter=2000, random_state=seed)
        model.fit(standardised, y)
        return model.coef_[0], model.intercept_.item()

    return _linear(solve, x)


@dataclass(frozen=True)
class Recipe:
    title: str
    _fit: Callable[[Matrix, NDArray[Any], int], Classifier]

    def fit(self, x: ArrayLike, y: ArrayLike, seed: int) -> Classifier:
        """`y` is 1 for illicit and 0 for licit. `x` may have blanks (NaN)."""
        matrix = _matrix(x)
        if (blank := np.isnan(matrix).all(axis=0)).any():  # these cannot be scaled or binned
            matrix = np.where(blank, np.float32(0), matrix)
        return self._fit(matrix, np.asarray(y), seed)


CLASSIFIERS = {
    "forest": Recipe("random forest", _leakage_forest),
    "small-forest": Recipe("random forest of 50 trees", _hbtbd_forest),
    "svm": Recipe("linear SVM", _svm),
    "logistic": Recipe("logistic regression", _logistic),
    "boosting": Recipe("histogram gradient boosting", _boosting),
}
