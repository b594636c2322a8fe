import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from cypher.errors import TxsiftError
from ml import splits
from ml.subgraph import UNKNOWN


def labels_of(counts):
    """`counts` maps each step to its numbers of illicit and licit transactions."""
    rows = [
        (f"{step}-{label}-{k}", step, label)
        for step, sizes in counts.items()
        for label, size in zip((1, 0), sizes, strict=True)
        for k in range(size)
    ]
    return pd.DataFrame(rows, columns=["id", "step", "label"]).assign(row=range(len(rows)))


def steps_by_part(split):
    return [split.steps(part) for part in splits.PARTS]


def test_the_papers_cuts_give_exact_members():
    labels = labels_of({34: (1, 0), 35: (0, 1), 41: (1, 0), 42: (0, 1)})
    assert splits.cut(labels, 34, 41).ids() == {
        "train": ["34-1-0"],
        "val": ["35-0-0", "41-1-0"],
        "test": ["42-0-0"],
    }


def test_a_partition_may_be_empty_but_cuts_must_be_in_order():
    labels = labels_of({30: (1, 1)})
    assert steps_by_part(splits.cut(labels, 34, 41)) == [[30], [], []]
    with pytest.raises(TxsiftError, match="out of order"):
        splits.cut(labels, 41, 34)


def test_elliptic_trains_to_34_and_validates_on_30_to_34(shared):
    folder = shared / "data" / "elliptic-graph"
    steps = pd.read_csv(folder / "elliptic_txs_features.csv", names=["txId", "step"])
    rows = steps.merge(pd.read_csv(folder / "elliptic_txs_classes.csv", dtype={"class": str}))
    labels = rows[rows["class"] != "unknown"].rename(columns={"txId": "id"})
    labels = labels.assign(label=(labels["class"] == "1").astype(int))
    split = splits.for_training(labels, list(range(1, 50)), "temporal", None)
    assert steps_by_part(split) == [[*range(1, 30)], [*range(30, 35)], [*range(35, 50)]]
    early = splits.for_training(labels[labels["step"] < 40], list(range(1, 50)), "temporal", None)
    assert early.until == 34


@pytest.mark.parametrize(
    ("cases", "validation"),
    [
        ([100] * 10, [9, 10]),  # its share of the steps
        ([100] * 6 + [15] * 4, [7, 8, 9, 10]),  # grown to hold a useful number of cases
        ([2] * 10, [6, 7, 8, 9, 10]),  # but training keeps half of them
        ([5, 40, 0, 0], [2, 3, 4]),  # unless that leaves validation none
    ],
)
def test_validation_is_the_last_steps_that_hold_enough_cases(cases, validation):
    labels = labels_of({step: (count, 30) for step, count in enumerate(cases, 1)})
    assert splits.temporal(labels, len(cases)).steps("val") == validation


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 40), min_size=2, max_size=12), st.data())
def test_later_labels_never_move_training_or_validation(cases, data):
    counts = {step: (count, 9) for step, count in enumerate(cases, 1)}
    until = data.draw(st.integers(2, len(cases)))
    whole = splits.temporal(labels_of(counts), until)
    early = splits.temporal(labels_of({s: n for s, n in counts.items() if s <= until}), until)
    assert whole.ids() | {"test": []} == early.ids()
    assert max(whole.steps("train")) < min(whole.steps("val"))
    assert whole.steps("test") == list(range(until + 1, len(cases) + 1))


def test_the_random_split_is_the_papers_two_calls():
    labels = labels_of({1: (20, 90), 2: (15, 75)})
    train, rest = train_test_split(labels, test_size=0.3, stratify=labels["label"], random_state=42)
    val, test = train_test_split(rest, test_size=0.5, stratify=rest["label"], random_state=42)
    found = splits.shuffled(labels).ids()
    assert [set(found[part]) for part in splits.PARTS] == [set(p["id"]) for p in (train, val, test)]
    assert splits.shuffled(labels, seed=1).ids() != found


def test_targets_hide_every_label_outside_the_parts():
    split = splits.cut(labels_of({1: (1, 1), 2: (1, 1)}), 1, 1)
    txs = pd.DataFrame({"id": ["1-0-0", "unlabelled", "1-1-0"]})
    assert split.targets(txs, 1, "train").tolist() == [0, UNKNOWN, 1]
    assert split.targets(txs, 1, "val", "test").tolist() == [UNKNOWN] * 3
    assert split.targets(pd.DataFrame({"id": ["2-1-0"]}), 2, "train", "val").tolist() == [UNKNOWN]


def test_with_positives_only_each_unlabelled_transaction_is_in_one_part():
    labels = labels_of({1: (40, 0)})
    split = splits.shuffled(labels)
    txs = pd.DataFrame({"id": [*labels["id"], *map(str, range(2000))]})
    targets = np.stack([split.targets(txs, 1, part) for part in splits.PARTS])
    assert split.positives_only
    assert targets.max(axis=0).tolist() == [1] * 40 + [0] * 2000
    assert ((targets != UNKNOWN).sum(axis=0) == 1).all()
    assert (targets == 0).mean(axis=1) == pytest.approx([0.7, 0.15, 0.15], abs=0.04)
    assert (split.targets(txs[::2], 1, "test") == targets[2, ::2]).all()


@pytest.mark.parametrize(
    ("counts", "kind", "until", "message"),
    [
        ({}, "temporal", None, "no labelled transaction"),
        ({30: (9, 9)}, "temporal", None, "two steps or more.*--split random"),
        ({1: (9, 9), 2: (9, 9)}, "temporal", 1, "later step with --until"),
        ({1: (0, 9), 2: (0, 9)}, "temporal", None, "no illicit transaction to train on"),
        ({1: (9, 9), 2: (0, 9)}, "temporal", None, "no illicit transaction to validate on"),
        ({1: (1, 9)}, "random", None, "too few for a random split"),
    ],
)
def test_data_that_cannot_support_a_split_says_what_to_do(counts, kind, until, message):
    with pytest.raises(TxsiftError, match=message):
        splits.for_training(labels_of(counts), list(counts), kind, until)


def test_a_random_split_takes_no_last_step(invoke):
    refused = invoke("ml", "train", "--split", "random", "--until", 1)
    assert (refused.exit_code, "drop it" in refused.stderr) == (2, True)
