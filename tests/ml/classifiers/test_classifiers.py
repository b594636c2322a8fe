from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ml.classifiers import CLASSIFIERS, load_classifier
from ml.classifiers.trees import Trees
from ml.shapley import classifier_shap


def sample(seed, blanks=0.1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 5)).astype(np.float32)
    y = (x[:, 0] + x[:, 1] + rng.normal(0, 0.3, 300) > 1).astype(int)
    x[rng.random(x.shape) < blanks] = np.nan
    return x, y


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_learns_despite_blanks_explains_itself_and_reloads(name, tmp_path):
    (x, y), (unseen, truth) = sample(0), sample(1)
    x[:, 4], x[0], unseen[0], unseen[1, 2] = np.nan, np.nan, np.nan, np.inf
    classifier = CLASSIFIERS[name].fit(x, y, seed=0)
    scores = classifier.score(unseen)
    assert roc_auc_score(truth, scores) > 0.85
    assert ((scores >= 0) & (scores <= 1)).all()
    assert set(np.argsort(-np.abs(classifier.weights))[:2]) == {0, 1}

    contributions, base = classifier_shap(classifier, unseen[:20])
    output = contributions.sum(axis=1) + base
    assert (output if "forest" in name else expit(output)) == pytest.approx(scores[:20])

    classifier.save(tmp_path / "saved")
    assert (load_classifier(tmp_path / "saved").score(unseen) == scores).all()


def test_the_arrays_score_as_the_papers_estimators_do():
    (x, y), (unseen, _) = sample(0), sample(1)
    papers = {
        "forest": RandomForestClassifier(200, class_weight="balanced", random_state=7),
        "boosting": HistGradientBoostingClassifier(
            max_iter=200, learning_rate=0.05, l2_regularization=1, random_state=7
        ),
    }
    for name, estimator in papers.items():
        expected = estimator.fit(x, y).predict_proba(unseen)[:, 1]
        assert CLASSIFIERS[name].fit(x, y, 7).score(unseen) == pytest.approx(expected)

    (x, y), (unseen, _) = sample(0, blanks=0), sample(1, blanks=0)
    linear = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    expected = linear.fit(x, y).predict_proba(unseen)[:, 1]
    assert CLASSIFIERS["logistic"].fit(x, y, 7).score(unseen) == pytest.approx(expected, abs=1e-3)


def test_arrays_that_are_not_trees_are_refused():
    x, y = sample(0)
    trees = Trees.of_forest(RandomForestClassifier(2, random_state=0).fit(x, y))
    for damage in ({"right": trees.right * 0}, {"left": trees.left * 99}, {"value": x[0]}):
        with pytest.raises(ValueError, match="do not describe trees"):
            replace(trees, **damage)
    with pytest.raises(ValueError, match="columns"):
        trees.output(x[:, :1])


@pytest.mark.parametrize(("limit", "drawn"), [(120, 120), (1000, 300)])
def test_a_tree_draws_no_more_rows_than_the_limit(monkeypatch, limit, drawn):
    monkeypatch.setattr("ml.classifiers.MAX_ROWS_PER_TREE", limit)
    trees = CLASSIFIERS["small-forest"].fit(*sample(0), seed=0).trees

    assert set(trees.cover[trees.roots]) == {drawn}
