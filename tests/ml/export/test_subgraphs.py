import numpy as np
import pytest

from cypher.errors import TxsiftError
from ml.export import feature_names, labels, subgraph
from tests.builders import build


@pytest.fixture
def loaded(graph):
    build(
        graph,
        steps={"z": 1, "c": 2, "b": 2, "a": 2, "later": 3},
        features={"z": [0], "c": [3], "b": [float("nan")], "a": [1], "later": [9]},
        own={"later": {"mine": 5}},
        classes={"z": 0, "c": 1, "a": 0},
        flows=[("z", "c"), ("c", "a"), ("b", "a"), ("later", "a")],
        inputs=[("c", "old"), ("a", "new")],
        outputs=[("z", "old"), ("b", "new"), ("later", "old")],
    )
    return graph


def tuples(frame, *columns):
    return list(frame[list(columns) or frame.columns].itertuples(index=False, name=None))


def test_a_step_whole_with_nothing_from_later_ones(loaded):
    step = subgraph(loaded, 2)

    assert tuples(step.txs, "id", "label") == [("a", 0), ("b", -1), ("c", 1)]
    assert step.feature_names == feature_names(loaded) == ("feature_1", "mine")
    np.testing.assert_array_equal(step.features, [[1, np.nan], [np.nan, np.nan], [3, np.nan]])
    assert tuples(step.adds) == [("new", 0, 0, 0, 0, 0, 0, 0), ("old", 1, 0, 1, 0, 0, 1, 1)]
    assert tuples(step.edges, "tx", "add", "spends") == [(0, 0, True), (1, 0, False), (2, 1, True)]
    assert step.edges["value"].isna().all()
    assert tuples(step.flows) == [(1, 0), (2, 0)]
    assert tuples(step.parents) == [(2, "z", 1)]
    assert step.address_types.tolist() == [2, 1]


def test_the_labelled_scope_types_addresses_among_labelled_transactions(loaded):
    step = subgraph(loaded, 2, "labelled")

    assert step.txs["id"].tolist() == ["a", "c"]
    assert step.address_types.tolist() == [1, 1]
    assert tuples(step.flows) == [(1, 0)]
    assert subgraph(loaded, 3, "labelled").features.shape == (0, 2)


def test_the_graph_is_read_as_it_is_now(loaded):
    assert labels(loaded)["id"].tolist() == ["z", "c", "a"]
    loaded.driver.execute_query("MATCH (t:Tx {id: 'b'}) SET t:Illicit")

    assert labels(loaded)["id"].tolist() == ["z", "c", "b", "a"]
    assert subgraph(loaded, 2).txs["label"].tolist() == [0, 1, 1]
    with pytest.raises(TxsiftError, match="no step 8"):
        subgraph(loaded, 8)
