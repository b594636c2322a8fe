"""The labels as of a step, against the rule written out for one transaction at a time."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ml import splits
from ml.splits.label_history import LABEL_COLUMNS, LabelHistory
from ml.subgraph import UNKNOWN

DAYS = 7
STEP = DAYS * 86_400
STEPS = range(1, 7)

# On and beside the boundaries of steps.
times = st.builds(lambda s, d: s * STEP + d, st.integers(0, 7), st.sampled_from([-1, 0, 999]))
record = st.tuples(st.sampled_from([1, 0, UNKNOWN]), st.none() | times)
# Each transaction's step, and its records from the lowest rank to the highest.
transactions = st.lists(st.tuples(st.integers(1, 4), st.lists(record, max_size=4)), max_size=8)


def history_of(txs):
    records = pd.DataFrame(
        [
            (f"t{n}", step, n, label, known, rank)
            for n, (step, given) in enumerate(txs)
            for rank, (label, known) in enumerate(given)
        ],
        columns=[*LABEL_COLUMNS, "known", "rank"],
    ).astype({"id": str, "step": int, "row": float, "label": int, "known": float, "rank": int})
    labels = records.drop_duplicates("id", keep="last").query("label >= 0")[LABEL_COLUMNS]
    dated = records[records.groupby("id")["known"].transform("count") > 0]
    return LabelHistory.dated(labels, dated, DAYS)


def expected(txs, until):
    labels = {
        f"t{n}": label
        for n, (step, given) in enumerate(txs)
        for label, known in given
        if step <= until and (known is None or known < (until + 1) * STEP)
    }
    return {tx: label for tx, label in labels.items() if label != UNKNOWN}


def by_id(labels):
    assert labels["id"].is_unique
    return dict(zip(labels["id"], labels["label"], strict=True))


@settings(max_examples=25)
@given(transactions, st.sampled_from(STEPS))
def test_the_highest_record_that_is_known_holds(txs, until):
    history, then, today = history_of(txs), expected(txs, until), expected(txs, 99)
    assert by_id(history.latest) == today
    assert by_id(history.until(until).latest) == then
    earlier = [f"t{n}" for n, (step, _) in enumerate(txs) if step <= until]
    assert history.withheld(until) == sum(then.get(tx) != today.get(tx) for tx in earlier)


def test_targets_follow_the_labels_known_at_each_step():
    history = history_of(
        [
            (1, [(1, 3 * STEP)]),
            (1, [(1, None), (0, 4 * STEP)]),
            (2, [(0, 2 * STEP), (UNKNOWN, 5 * STEP)]),
            (3, [(0, None), (1, 6 * STEP)]),
        ]
    )
    ids = {1: ["t0", "t1"], 2: ["t2"], 3: ["t3"]}
    split = splits.as_known(history, 5)
    targets = split.target_history(lambda step: pd.DataFrame({"id": ids[step]}))

    assert {t: {s: y.tolist() for s, y in targets.as_of(t).items()} for t in range(7)} == {
        0: {},
        1: {1: [UNKNOWN, 1]},
        2: {1: [UNKNOWN, 1], 2: [0]},
        3: {1: [1, 1], 2: [0], 3: [0]},
        4: {1: [1, 0], 2: [0], 3: [0]},
        5: {1: [1, 0], 3: [0]},
        6: {1: [1, 0], 3: [0]},  # the split ends with step 5
    }
    assert (split.until, history.late()) == (5, 4)


def test_a_random_split_draws_features_from_its_training_rows_once_they_are_known():
    history = history_of([(1, [(n % 2, (1 + n % 3) * STEP)]) for n in range(60)])
    split = splits.for_training(history, [1], "random", None)
    txs = pd.DataFrame({"id": [f"t{n}" for n in range(60)]})
    targets, training = split.target_history(lambda _: txs), txs["id"].isin(split.ids()["train"])

    for step in (1, 2, 3):
        known = training & (np.arange(60) % 3 < step)
        assert (targets.as_of(step)[1] != UNKNOWN).tolist() == known.tolist()
