"""A linear SVM by Newton's method, which needs a few passes however collinear the columns are."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from scipy.optimize import brentq

type Floats = NDArray[np.float64]

MAX_STEPS = 200
TOLERANCE = 1e-8  # of the loss that a step may still gain


def fit_svm(x: Floats, illicit: NDArray[np.bool_], c: float = 1) -> tuple[Floats, float]:
    """The weights and intercept of `LinearSVC(C=c)`: the minimum of

        |w|² / 2 + c sum(max(0, 1 - y w·x)²)

    where x ends in a 1. Among the rows inside the margin that is a ridge regression, so each step
    solves one, and moves towards it as far as the loss falls (Keerthi and DeCoste, 2005).
    """
    z = np.column_stack([x, np.ones(len(x))])
    z[~illicit] *= -1
    z *= np.sqrt(c)  # with the slack, this puts c inside the squares
    w, slack = np.zeros(z.shape[1]), np.full(len(z), np.sqrt(c))
    for _ in range(MAX_STEPS):
        inside = z[slack > 0]
        gradient = w - 2 * slack[slack > 0] @ inside
        step = solve(np.eye(len(w)) + 2 * (inside.T @ inside), -gradient, assume_a="pos")
        if -gradient @ step < TOLERANCE * c * len(z):
            break
        change = z @ step
        length = _best_length(w, step, slack, change)
        w, slack = w + length * step, slack - length * change
    return w[:-1], float(w[-1])


def _best_length(w: Floats, step: Floats, slack: Floats, change: Floats) -> float:
    def slope(length: float) -> float:
        return float((w + length * step) @ step - 2 * (slack - length * change).clip(0) @ change)

    return 1.0 if slope(1) <= 0 else float(brentq(slope, 0, 1))
