"""The forest on bins, against scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.tree import DecisionTreeClassifier

from ml.classifiers.forest import BINS, BLANK, _binned, fit_forest
from ml.classifiers.settings import SmallForestSettings


def drawn(seed, count):
    """The bootstrap weights of a forest's first tree."""
    [random] = np.random.default_rng(seed).spawn(1)
    return random.multinomial(count, np.full(count, 1 / count))


@given(st.integers(0, 10**6), st.integers(1, 20), st.sampled_from([0, 0.2]))
def test_a_split_is_as_pure_as_scikit_learns_best(seed, min_leaf, blanks):
    random = np.random.default_rng(seed)
    x = random.integers(0, 30, (150, 4)).astype(np.float32)
    y = (x[:, 0] + random.normal(0, 8, 150) > 20).astype(int)
    x[random.random(x.shape) < blanks] = np.nan
    weights = drawn(seed, len(x))
    settings = SmallForestSettings(trees=1, max_depth=1, min_leaf=min_leaf)

    ours = fit_forest(x, y, seed, settings, 1000)[0].output(x)
    tree = DecisionTreeClassifier(max_depth=1, min_samples_leaf=min_leaf)
    theirs = tree.fit(x, y, sample_weight=weights).predict_proba(x)[:, 1]

    assert weights @ (ours - y) ** 2 == pytest.approx(weights @ (theirs - y) ** 2)


@given(arrays(np.float32, st.integers(1, 900), elements=st.floats(-1e6, 1e6, width=32)))
def test_every_value_lies_within_its_bin_and_bins_do_not_overlap(column):
    column = np.concatenate([column, np.arange(len(column)), [np.nan]], dtype=np.float32)
    codes, lowest, highest = _binned(column)
    known, used = codes[:-1], codes[:-1].max()

    assert codes[-1] == BLANK and used < BINS
    assert ((lowest[known] <= column[:-1]) & (column[:-1] <= highest[known])).all()
    assert (highest[:used] < lowest[1 : used + 1]).all()


def test_it_ranks_as_well_as_scikit_learns_forest_and_repeats():
    x, y = make_classification(3000, 20, n_informative=8, weights=[0.9], random_state=0)
    x, settings = x.astype(np.float32), SmallForestSettings(split_features=6)
    (ours, weights), (again, _) = (fit_forest(x[:2000], y[:2000], 1, settings, 9999) for _ in "ab")
    theirs = RandomForestClassifier(50, max_features=6, random_state=1).fit(x[:2000], y[:2000])

    assert (ours.output(x) == again.output(x)).all()
    assert average_precision_score(y[2000:], ours.output(x[2000:])) == pytest.approx(
        average_precision_score(y[2000:], theirs.predict_proba(x[2000:])[:, 1]), abs=0.04
    )
    assert weights == pytest.approx(theirs.feature_importances_, abs=0.02)
