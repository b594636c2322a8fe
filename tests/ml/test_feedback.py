import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from ml.feedback import Feedback, _weights, log_odds
from ml.feedback.relations import Relations
from tests.ml.subgraphs import shapes, subgraph


def feedback(step, score=0.3):
    return Feedback(pd.Index(step.txs["id"]), log_odds([score] * len(step.txs)), Relations.of(step))


def test_a_verdict_moves_related_transactions_most_and_says_how():
    inputs = [(0, "a"), (1, "a"), (2, "b"), (3, "b"), (4, "c"), (5, "d"), (6, "e"), (7, "e")]
    ranking = feedback(subgraph(8, flows=[(0, 4)], inputs=inputs)).rank(
        {"t0": True, "t2": False, "elsewhere": True}
    )

    assert [at for at in np.argsort(-ranking.shifts) if at in (1, 3, 4, 5)] == [1, 4, 5, 3]
    assert ranking.causes(np.array([1, 3])).to_numpy().tolist() == [
        ["t0", True, "shares a sender with"],
        ["t2", False, "shares a sender with"],
    ]


@settings(max_examples=15)
@given(shapes(), st.booleans(), st.sampled_from([0, 0.5, 1]))
def test_any_step_can_be_ranked_and_a_verdict_moves_its_own_transaction_its_way(shape, bad, score):
    step = feedback(subgraph(**shape), score)

    assert not step.rank({}).shifts.any()
    shifts = step.rank({"t0": bad}).shifts
    assert np.isfinite(shifts).all() and (shifts[0] > 0) == bad


@given(st.integers(0, 999), st.integers(1, 30))
def test_the_weights_are_the_verdicts_residuals_at_the_mode(seed, count):
    random = np.random.default_rng(seed)
    vectors, prior = random.normal(size=(count, 5)), random.normal(0, 3, count)
    kernel, illicit = vectors @ vectors.T, random.integers(0, 2, count).astype(float)

    weights = _weights(kernel, prior, illicit)

    np.testing.assert_allclose(weights, illicit - expit(prior + kernel @ weights), atol=1e-3)
