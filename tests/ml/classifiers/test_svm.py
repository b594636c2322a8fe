import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from ml.classifiers.svm import fit_svm


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(2, 300), st.integers(1, 12), st.sampled_from([0, 0.5, 5]))
def test_it_finds_the_solution_of_liblinear(seed, rows, columns, noise):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(3, (rows, columns))
    x = np.column_stack([x, x[:, 0], np.zeros(rows)])  # a repeated and a blank column
    illicit = x[:, 0] + noise * rng.normal(size=rows) > 1
    illicit[:2] = True, False
    expected = LinearSVC(C=1, dual=False, tol=1e-12, max_iter=100_000).fit(x, illicit)
    weights, intercept = fit_svm(x, illicit)
    np.testing.assert_allclose(weights, expected.coef_[0], atol=2e-3)
    np.testing.assert_allclose(intercept, expected.intercept_[0], atol=2e-3)
