import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.features import (
    CATALOGUE,
    LABELLED,
    NAMED,
    describe,
    label_features,
    label_window,
    named_features,
    spread_labels,
)
from ml.features.labels import ROUTES, WINDOW
from ml.features.neighbourhoods import NEIGHBOURHOODS
from ml.features.walks import Hops
from tests.ml.subgraphs import shapes, subgraph

nan = np.nan


def columns(frame, expected):
    found = {name: frame[name].tolist() for name in expected}
    assert found == {name: pytest.approx(values, nan_ok=True) for name, values in expected.items()}


def spread(graph, *labels):
    return spread_labels(graph, np.array(labels, np.int8))


def test_fans_and_chains():
    flows = [(0, 1), (1, 2), (1, 3), (2, 4), (3, 4)]
    graph = subgraph(6, flows, parents=[(0, "x", 4), (0, "y", 6)], step=7)
    expected = {
        "fan_in": [0, 1, 1, 1, 2, 0],
        "fan_out": [1, 2, 1, 1, 0, 0],
        "depth_up": [0, 1, 2, 2, 3, 0],
        "depth_down": [3, 2, 1, 1, 0, 0],
        "peeling_chain": [4, 4, 4, 4, 1, 1],
        "earlier_parents": [2, 0, 0, 0, 0, 0],
        "coin_age": [3, 0, 0, 0, 0, nan],
        "parents_fan_out": [nan, 1, 2, 2, 1, nan],
        "sender_spends": [nan] * 6,
    }
    columns(named_features(graph), expected)


def test_metapaths_follow_the_direction_of_flow():
    graph = subgraph(
        4,
        inputs=[(0, "spread"), (1, "spread"), (3, "through")],
        outputs=[(0, "through"), (1, "through"), (1, "sink"), (2, "sink"), (3, "sink")],
        seen=["through"],
    )
    expected = {
        "metapath_a": [0, 2, 2, 2],
        "metapath_b": [1, 1, 0, 0],
        "metapath_c": [2, 2, 0, 2],
        "metapath_c_in": [0, 0, 0, 2],
        "metapath_c_out": [1, 1, 0, 0],
        "new_senders": [1, 1, nan, 0],
        "receiver_receipts": [2, 3, 3, 3],
        "outflow_receiver_receipts": [3, 3, nan, nan],
    }
    columns(named_features(graph), expected)


def test_amounts_are_unknown_rather_than_zero():
    outputs = [(0, "a", 100_000), (0, "b", 100_000), (0, "c", 50_000), (1, "a", nan)]
    graph = subgraph(2, outputs=outputs, value=[250_000, nan], fee=[500, nan])
    graph = replace(graph, txs=graph.txs.assign(size=[250, 0]))
    expected = {
        "fee_rate": [2, nan],
        "fee_share": [0.002, nan],
        "largest_output": [0.4, nan],
        "smallest_output": [50_000, nan],
        "round_outputs": [2 / 3, nan],
        "equal_outputs": [2, nan],
        "copayers_value": [250_000, 250_000],
    }
    columns(named_features(graph), expected)


@settings(max_examples=25)
@given(shapes())
def test_walks_equal_their_dense_transition_matrices(shape):
    hops = Hops(subgraph(**shape))

    def matrix(path):
        product = np.eye(shape["size"])
        for hop in path.split():
            dense = hops.links[hop].toarray()
            product = product @ (dense / dense.sum(axis=1, keepdims=True).clip(1))
        return product

    for walk in [*ROUTES.values(), *(around.walk for around in NEIGHBOURHOODS.values())]:
        onward = np.diag(
            walk.onward * (hops.new_senders if walk.through_new else np.ones(shape["size"]))
        )
        going = [
            np.linalg.matrix_power(onward @ matrix(walk.loop), k) for k in range(walk.rounds + 1)
        ]
        stops = sum(going[:-1], 0 * onward) @ (np.eye(len(onward)) - onward) + going[-1]
        expected = matrix(walk.start) @ stops @ matrix(walk.end)
        np.testing.assert_allclose(
            walk.gather(hops, np.eye(expected.shape[1])), expected, atol=1e-12
        )
        np.testing.assert_allclose(
            walk.scatter(hops, np.eye(len(expected))), expected.T, atol=1e-12
        )


@settings(max_examples=20)
@given(shapes(), st.integers(0, 99))
def test_ids_order_step_number_and_own_labels_do_not_matter(shape, seed):
    random = np.random.default_rng(seed)
    labels, new = random.integers(-1, 2, shape["size"]), random.permutation(shape["size"])
    name = dict(zip("abcdef", random.permutation(list("uvwxyz")), strict=True))
    other = subgraph(
        shape["size"],
        [(new[source], new[target]) for source, target in shape["flows"][::-1]],
        *([(new[tx], name[a]) for tx, a in shape[side][::-1]] for side in ("inputs", "outputs")),
        seen=[name[address] for address in shape["seen"]],
        step=900,
    )
    other = replace(other, txs=other.txs.assign(label=1))

    def features(graph, labels):
        return np.hstack([named_features(graph), label_features(graph, [spread(graph, *labels)])])

    found = features(other, labels[np.argsort(new)])[new]
    np.testing.assert_array_equal(found, features(subgraph(**shape), labels))
    assert not np.isinf(found).any()


def test_a_label_reaches_a_stranger_with_the_same_source():
    def withdrawal(exchange, *one_time):
        senders = list(enumerate([exchange, *one_time]))
        return subgraph(3, [(0, 1), (1, 2)], senders, seen=[exchange])

    history = [spread(withdrawal("lax", "a", "b"), -1, -1, 1)]
    same = label_features(withdrawal("lax", "c", "d"), history).iloc[2]
    assert same["sources_illicit"] > 0.3
    assert same["senders_illicit"] == same["sources_other"] == 0
    assert label_features(withdrawal("strict", "c", "d"), history)["sources_illicit"].max() == 0


def test_records_fade():
    case, blank = spread(subgraph(1, inputs=[(0, "a")]), 1), spread(subgraph(1), -1)
    later = subgraph(2, inputs=[(0, "a")], outputs=[(1, "a")])
    expected = {
        "senders_illicit": [1 / 2, 0],
        "receivers_sent_illicit": [0, 1 / 2],
    }
    columns(label_features(later, [case]), expected)
    expected = {"senders_illicit": [1 / 3, 0], "senders_recent_illicit": [1 / 65, 0]}
    columns(label_features(later, [case, *[blank] * 6]), expected)


def test_address_hashes_stay_as_saved_runs_hold_them():
    assert spread(subgraph(1, inputs=[(0, "a")]), 1).addresses.tolist() == [13950350942979735504]


def test_only_a_bounded_past_is_remembered():
    assert label_window([1, 2, 5, 6, 7], step=6, known_until=9) == [1, 2, 5]
    assert label_window([1, 2, 5, 6, 7], step=7, known_until=4) == [1, 2]
    assert label_window(range(500), step=481, known_until=480) == list(range(481 - WINDOW, 481))


def test_a_hub_of_100_000_is_never_multiplied_out():
    size = 100_000
    txs = range(1, size + 1)
    flows, outputs = [(tx, 0) for tx in txs], [(tx, "hub") for tx in txs]
    graph = subgraph(size + 1, flows, [(0, "hub")], outputs)
    assert named_features(graph).loc[1, ["metapath_c", "children_fan_in"]].tolist() == [size] * 2


def test_every_feature_has_its_own_title_and_a_line_in_the_docs():
    page = (Path(__file__).parents[3] / "docs/reference/features.md").read_text("utf-8")
    listed = set(re.findall(r"^\| `(\w+)` \| (.+) \| (.+) \|$", page, re.MULTILINE))
    assert listed >= {(f.name, f.title, f.group) for f in CATALOGUE.values()}
    titles = pd.Series([describe(name).title for name in NAMED + LABELLED])
    assert titles.is_unique
    assert describe("risk_flag").group == "supplied columns"
