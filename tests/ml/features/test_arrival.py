"""Features and scores on arrival, which nothing but a transaction's past may move."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml import export
from ml.features import describe
from ml.features.arrival_labels import NEEDS, Counts
from ml.runs import Run
from ml.scoring import score_new
from ml.store import open_store
from tests import chains
from tests.builders import build, chain_row, hash_of, wipe


@pytest.fixture
def small_limits(monkeypatch):
    """So that small chains have busy addresses, and pasts that are cut."""
    for name in ("cypher.derive.addresses.BUSY", "cypher.context.BUSY"):
        monkeypatch.setattr(name, 3)
    for name in ("cypher.context.PAST_EDGES", "ml.features.arrival.PAST_EDGES"):
        monkeypatch.setattr(name, 3)


def features(graph, txs):
    batch = export.arrivals(graph, [tx["hash"] for tx in txs], ())
    return batch.features.set_index(batch.txs["hash"])


def arrive(graph, run, txs, window_days):
    build(graph, window_days, chain=txs)
    with open_store(graph) as store:
        return score_new(graph, store, run, store.steps)["transactions"]


@settings(max_examples=2)
@given(random=chains.RANDOMS)
def test_a_score_is_the_same_however_its_transaction_came(trained, graph, small_limits, random):
    blocks = chains.blocks(random, 6)
    run, txs = Run.open(trained.parent), [tx for block in blocks for tx in block]
    wipe(graph)
    arrive(graph, run, txs, 14)
    in_bulk, expected = features(graph, txs), chains.scores(graph)
    assert len(expected) == len(txs) and len(set(expected.values())) > 1

    wipe(graph)
    alone = random.choice(blocks)
    for block in blocks:
        for some in [[tx] for tx in block] if block is alone else [block]:
            # No earlier score is cleared, so each is given once, from what has come so far.
            assert arrive(graph, run, some, 1) == len(some)
            found = features(graph, some)
            pd.testing.assert_frame_equal(found, in_bulk.loc[found.index], check_exact=True)
    assert chains.scores(graph) == expected

    wipe(graph)
    late = random.sample(txs[:-1], 3)
    arrive(graph, run, [tx for tx in txs if tx not in late], 60)
    arrive(graph, run, late, 60)
    pd.testing.assert_frame_equal(features(graph, txs), in_bulk, check_exact=True)
    assert chains.scores(graph) == expected


def test_the_features_of_a_small_chain(graph):
    txs = [
        chain_row(1, 100, {"old": 9_000}, {"a": 5_000, "shop": 2_000}, [99]),
        chain_row(2, 110, {"a": 5_000}, {"b": 4_200}, [1]),
        chain_row(3, 110.5, {"b": 4_200}, {"shop": 3_000, "tip": 700, "b": 100}, [2]),
        chain_row(4, 110.5, {"x": 10}, {"shop": 10}),
    ]
    build(graph, chain=txs)
    first, _, found, _ = (row for _, row in features(graph, txs).iterrows())

    expected = {
        **{"senders": 1, "receivers": 2, "change": 1, "parent_count": 1, "fee_rate": 2},
        **{"parent_hours": 12, "fee_rate_to_parents": 0.5, "share_of_parents": 3800 / 4200},
        **{"hop1_amount": 4200, "hop2_hours": 240, "hop2_fee_rate": 10, "hop3_amount": np.nan},
        **{"chain_length": 1, "chain_amount": 4200, "chain_wait_hours": 240},
        **{"chain_fee_rate": 8**0.5, "main_sender_uses": 1, "main_sender_spend_share": 0},
        **{"largest_receiver_uses": 1, "largest_receiver_last_hours": 252},
        **{"largest_receiver_receipt_amount": 2000, "largest_receiver_fee_rate_to_receipts": 0.2},
        **{"smallest_receiver_uses": 0, "smallest_receiver_last_hours": np.nan},
    }
    assert found[[*expected]].to_dict() == pytest.approx(expected, rel=1e-5, nan_ok=True)
    assert first[["parent_hours", "chain_length", "share_of_parents"]].isna().all()
    said = {name: describe(name).reason(value, found) for name, value in found.items()}
    assert said["parent_hours"] == "Its parents are typically 12 hours old"
    assert said["hop3_amount"] == "Not known: amount of its ancestor 3 hops back"
    assert len({describe(name).title for name in [*said, *NEEDS]}) == len(said) + len(NEEDS)
    assert hash_of(3) == found.name


@given(
    labels=st.lists(
        st.tuples(
            st.lists(st.integers(0, 4), min_size=2, max_size=2), st.integers(0, 9), st.booleans()
        )
    ),
    time=st.integers(0, 9),
)
def test_label_counts_are_those_known_by_then(labels, time):
    counts = Counts.of(
        np.array([keys for keys, _, _ in labels], np.uint64).reshape(-1, 2),
        np.array([known for _, known, _ in labels], np.int64),
        np.array([[illicit, not illicit] for _, _, illicit in labels], np.int64).reshape(-1, 2),
    )
    [found] = counts.at(np.arange(6, dtype=np.uint64)[None], np.array([time]))
    for key, pair in enumerate(found):
        known = [illicit for keys, at, illicit in labels if key and key in keys and at <= time]
        assert pair.tolist() == [known.count(True), known.count(False)]
