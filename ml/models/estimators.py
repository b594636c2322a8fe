"""Any scikit-learn classifier, on the inputs of the papers' models."""

import inspect
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

from cypher.errors import TxsiftError
from ml import model_settings
from ml.classifiers import as_matrix
from ml.models import outside
from ml.models.examples import Matrix, Rows, examples, sampled, targets_of
from ml.models.interface import FEATURES_CHANGED, Model, Scores, ShapValues
from ml.splits import Split
from ml.store.steps import Steps


class EstimatorModel(Model):
    """Named by the classifier's class, or by an instance such as a pipeline."""

    @classmethod
    def settings_of(cls, name: str) -> type[model_settings.Settings]:
        """The classifier's parameters, whose values it checks itself."""
        parameters = _unfitted(name).get_params()
        fields = {key: (Any, value) for key, value in parameters.items() if key.isidentifier()}
        return model_settings.extended(cls.Settings, fields)

    def fit(self, store: Steps, split: Split) -> None:
        targets = sampled(targets_of(store, split, "train", "val"), split.positives_only, self.seed)
        self.columns = list(store.inputs(next(iter(targets))).columns)
        x, y = examples(targets, partial(self._matrix, store))
        self.typical = pd.DataFrame(x).median().fillna(0).to_numpy(np.float32)
        self.estimator = _unfitted(self.name)
        try:
            self.estimator.set_params(**self.settings.model_dump(exclude_unset=True))
            for key, value in self.estimator.get_params().items():
                if key.endswith("random_state") and value is None:
                    self.estimator.set_params(**{key: self.seed})
            with redirect_stdout(sys.stderr):  # its log would spoil the output of --json
                self.estimator.fit(self._filled(x), y)
        except ValueError as error:
            raise TxsiftError(f"{self.name} could not be fitted: {error}") from error

    def score(self, store: Steps, step: int) -> Scores:
        return self._scores(self._matrix(store, step, slice(None)))

    def explain(self, store: Steps, step: int, positions: Rows) -> ShapValues:
        """shap's estimate from one permutation and its reverse, against the training medians."""
        import shap

        x, width = self._matrix(store, step, positions), len(self.columns)
        typical, contributions = self.typical[None], np.zeros(x.shape)
        if len(x):
            explainer = shap.PermutationExplainer(self._scores, typical, seed=self.seed)
            contributions = explainer(x, max_evals=2 * width + 1, silent=True).values
        inputs = pd.DataFrame(x, columns=self.columns)
        return ShapValues(inputs, self.columns, contributions, float(self._scores(typical)[0]))

    def _scores(self, x: Matrix) -> Scores:
        x = self._filled(as_matrix(x))
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(x)[:, 1], np.float64)
        if hasattr(self.estimator, "decision_function"):
            return np.asarray(expit(self.estimator.decision_function(x).astype(np.float64)))
        return np.asarray(self.estimator.predict(x), np.float64)

    def _filled(self, x: Matrix) -> Matrix:
        """For a classifier that takes no blanks, they become the training median."""
        if get_tags(self.estimator).input_tags.allow_nan:
            return x
        return np.where(np.isnan(x), self.typical, x)

    def _matrix(self, store: Steps, step: int, rows: Rows | slice) -> Matrix:
        inputs = store.inputs(step)
        if list(inputs.columns) != self.columns:
            raise TxsiftError(FEATURES_CHANGED)
        return as_matrix(inputs.iloc[rows])


def _unfitted(name: str) -> Any:
    found = outside.imported(name)
    try:
        estimator = found() if inspect.isclass(found) else clone(found)
    except TypeError as error:
        raise TxsiftError(
            f"{name} cannot be made without arguments ({error}); make an instance of it in a "
            "module of your own, and name that"
        ) from error
    if not (hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)):
        raise TxsiftError(
            f"{name} is not a classifier; one of your own needs ClassifierMixin and BaseEstimator"
        )
    return estimator
