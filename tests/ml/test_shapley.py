import numpy as np
import pytest
import shap
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from ml.classifiers.trees import Trees
from ml.shapley import BLOCK, tree_shap


def data(seed, rows, columns, blank=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)).round(1).astype(np.float32)
    y = np.sin(3 * x[:, 0]) + x[:, -1] * x[:, 0] + random.normal(size=rows) > 0.5
    y[:2] = False, True
    x[random.random(x.shape) < blank] = np.nan
    return x, y


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    columns=st.integers(1, 12),
    depth=st.sampled_from([1, 3, None]),
    blank=st.sampled_from([0.0, 0.2]),
    weights=st.sampled_from([None, "balanced"]),
)
def test_a_forests_values_are_tree_explainers(seed, columns, depth, blank, weights):
    x, y = data(seed, 300, columns, blank)
    forest = RandomForestClassifier(5, max_depth=depth, class_weight=weights, random_state=seed)
    explainer = shap.TreeExplainer(forest.fit(x, y))
    x = x[: BLOCK + 7]

    contributions, base = tree_shap(Trees.of_forest(forest), x)

    np.testing.assert_allclose(contributions, explainer.shap_values(x)[..., 1], atol=1e-10)
    assert base == pytest.approx(explainer.expected_value[1])
    np.testing.assert_allclose(
        base + contributions.sum(1), forest.predict_proba(x)[:, 1], atol=1e-10
    )


def test_boosting_takes_the_same_route_to_its_log_odds():
    x, y = data(0, 600, 6, blank=0.1)
    boosting = HistGradientBoostingClassifier(max_iter=20, random_state=0).fit(x, y)

    contributions, base = tree_shap(Trees.of_boosting(boosting), x)

    np.testing.assert_allclose(base + contributions.sum(1), boosting.decision_function(x))
    np.testing.assert_allclose(
        contributions, shap.TreeExplainer(boosting).shap_values(x), atol=1e-9
    )


def test_a_path_through_a_hundred_features_adds_up():
    x = np.eye(200, dtype=np.float32)
    forest = RandomForestClassifier(1, bootstrap=False, random_state=0).fit(x, np.arange(200) % 2)
    assert forest.estimators_[0].get_depth() >= 100

    contributions, base = tree_shap(Trees.of_forest(forest), x)

    np.testing.assert_allclose(base + contributions.sum(1), np.arange(200) % 2, atol=1e-10)


def test_trees_that_never_split_credit_no_feature():
    x = np.zeros((4, 3), np.float32)
    trees = Trees.of_forest(RandomForestClassifier(2, bootstrap=False).fit(x, [0, 0, 0, 1]))

    contributions, base = tree_shap(trees, x)

    assert (contributions.tolist(), base) == (x.tolist(), 0.25)
    assert tree_shap(trees, x[:0])[0].shape == (0, 3)


def test_too_few_columns_are_refused():
    x, y = data(0, 100, 5)
    trees = Trees.of_forest(RandomForestClassifier(3, random_state=0).fit(x, y))
    with pytest.raises(ValueError, match="2 columns"):
        tree_shap(trees, x[:, :2])
