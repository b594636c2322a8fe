import json
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score

from etl.simulate import simulate, simulate_export
from etl.simulate.coins import DUST, SUBSIDY
from etl.simulate.timeline import WINDOW, chain


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 150))
def test_every_satoshi_is_accounted_for(seed, steps, per_step):
    txs = chain(seed, steps, per_step)
    unspent = {}
    for tx in txs:
        # pop fails on a coin that is spent twice or before it exists.
        spent = sum(unspent.pop((coin.parent.hash, coin.index)) for coin in tx.inputs)
        assert (spent if tx.inputs else SUBSIDY) == tx.value + tx.fee
        assert (tx.fee > 0) == bool(tx.inputs)
        assert min(coin.value for coin in tx.outputs) >= DUST
        unspent |= {(tx.hash, index): coin.value for index, coin in enumerate(tx.outputs)}
    mined = SUBSIDY * sum(not tx.inputs for tx in txs)
    assert sum(unspent.values()) + sum(tx.fee for tx in txs) == mined
    assert Counter(tx.step for tx in txs) == dict.fromkeys(range(1, steps + 1), per_step)
    assert [tx.time for tx in txs] == sorted(tx.time for tx in txs)
    assert len({tx.time // WINDOW - tx.step for tx in txs}) == 1
    assert len({tx.id for tx in txs}) == len({tx.hash for tx in txs}) == len(txs)


def test_the_seed_decides_the_files(tmp_path):
    def files(name, seed):
        simulate(tmp_path / name, seed=seed, steps=2, per_step=50)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    assert files("a", 1) == files("b", 1) != files("c", 2)


def test_both_formats_hold_the_same_chain(tmp_path):
    ids = {tx.hash: tx.id for tx in simulate(tmp_path, steps=3, per_step=200)}
    simulate_export(tmp_path, steps=3, per_step=200)
    exported = [
        json.loads(line) for line in (tmp_path / "transactions.json").read_text().split("\n")[:-1]
    ]
    inputs = [(ids[tx["hash"]], one) for tx in exported for one in tx["inputs"]]

    def rows(name):
        return set(pd.read_csv(tmp_path / name).fillna("").itertuples(index=False, name=None))

    assert rows("AddrTx_edgelist.csv") == {(one["addresses"][0], id) for id, one in inputs}
    assert rows("elliptic_txs_edgelist.csv") == {
        (ids[one["spent_transaction_hash"]], id) for id, one in inputs
    }
    assert rows("TxAddr_edgelist.csv") == {
        (ids[tx["hash"]], one["addresses"][0]) for tx in exported for one in tx["outputs"]
    }
    codes = {"illicit": "1", "licit": "2", "": "unknown"}
    assert rows("elliptic_txs_classes.csv") == {
        (ids[hash], codes[word]) for hash, word in rows("cases.csv")
    }


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    return folder, simulate(folder)


def test_it_has_the_shape_of_real_data(default):
    _, txs = default
    assert sum(tx.labelled for tx in txs) < len(txs) / 3
    assert min(Counter(tx.step for tx in txs if tx.illicit and tx.labelled).values()) >= 5
    assert sum(any(coin.parent.step < tx.step for coin in tx.inputs) for tx in txs) > len(txs) / 10
    uses = Counter(coin.address for tx in txs for coin in tx.outputs)
    assert max(uses.values()) > 100
    assert sum(count == 1 for count in uses.values()) > len(uses) * 0.8


def test_laundering_is_learnable_but_not_separable_and_changes_late(default):
    folder, txs = default
    features = pd.read_csv(folder / "elliptic_txs_features.csv", header=None)
    step, x, y = features[1], features.iloc[:, 2:], pd.Series([tx.illicit for tx in txs])
    forest = RandomForestClassifier(40, min_samples_leaf=3, random_state=0)
    forest.fit(x[step <= 9], y[step <= 9])

    def precision(rows):
        return average_precision_score(y[rows], forest.predict_proba(x[rows])[:, 1])

    before = precision(step.between(10, 12))
    assert 3 * y.mean() < before < 0.9
    assert precision(step > 12) < 0.7 * before
