import re

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from cypher import context
from cypher.citations import Witnesses, cite, cited
from ml.features import CATALOGUE, LABELLED, NAMED, spread_labels
from ml.features.arrival import address_keys
from ml.features.arrival_catalogue import ARRIVAL
from ml.features.arrival_labels import NEEDS, ROUTES, Counts
from ml.models.detector.memory import LabelMemory
from ml.models.interface import ShapValues
from ml.scoring.reasons import Evidence
from ml.scoring.witnesses import InStep, OnArrival
from tests.builders import build, chain_row, hash_of
from tests.ml.subgraphs import subgraph

MERGED = subgraph(
    6, flows=[(n, 5) for n in range(5)], inputs=[(0, "a"), (0, "b"), (1, "b"), (5, "c")], step=2
)


def said(witnesses, usual, **features):
    """Each feature is given as its value and its SHAP value."""
    values, effects = np.array([*features.values()], float).T
    shap = ShapValues(pd.DataFrame([values], columns=[*features]), [*features], effects[None], 0)
    return Evidence(shap, usual, witnesses).for_alerts()[0]


def test_related_features_give_one_fact_with_its_usual_value_and_its_transactions():
    reasons = said(
        InStep(MERGED, [0], None),
        {"merged_fork": 2**0.1 - 1, "merged_fan_in": 1, "fee_rate": 20, "sender_spends": 1},
        merged_fan_in=(1, 0.5),
        merged_fork=(2**0.8 - 1, 0.4),
        fee_rate=(80, 0.7),
        sender_spends=(2, 0.1),
        value=(5, -3),
    )
    assert reasons == [
        "80% of the transactions that share a child with it have exactly two children "
        "(usual: 10%). See transactions t1, t2 and 2 more",
        "Its fee is 80 satoshis per byte (usual: 20)",
        "One of its senders sent 2 transactions in this step (usual: 1). See addresses b, a",
    ]


def test_a_prior_is_never_shown_as_a_share_and_labels_name_their_address():
    earlier = spread_labels(subgraph(1, inputs=[(0, "c")]), np.array([1], np.int8))
    witnesses = InStep(MERGED, [0], LabelMemory({1: earlier}))

    nothing = said(
        witnesses, {}, senders_illicit=(0, 0), senders_other=(0, 1), senders_share=(0.1, 1)
    )
    some = said(witnesses, {}, near_illicit=(0.3, 1), near_other=(0.1, 0), near_share=(0.73, 0))

    assert nothing == ["There is no earlier labelled transaction sent by its senders"]
    assert some == [
        "Of the earlier labelled transactions within 3 hops, 75% were illicit. See address c"
    ]


def test_every_feature_has_a_sentence_and_on_arrival_names_its_context(graph):
    chain = [chain_row(1, 0, {"a": 9}, {"b": 8}), chain_row(2, 1, {"b": 8}, {"c": 7}, [1])]
    build(graph, chain=[*chain, chain_row(3, 2, {"c": 7}, {"d": 4, "e": 2}, [2])])
    counts = Counts.of(address_keys(["a"])[None], np.array([5]), np.array([[1, 0]]))
    arrival = OnArrival(context.read(graph, [hash_of(3)]), [0], dict.fromkeys(ROUTES, counts))

    abouts = ("parents", "hop2", "chain", "smallest_receiver", "labels of upstream_senders")
    assert [list(arrival(0, about).names) for about in abouts] == [
        *([hash_of(2)], [hash_of(1)], [hash_of(2), hash_of(1)], ["e"], ["a"])
    ]
    whole = InStep(MERGED, [0], LabelMemory({}))
    for witnesses, names in ((arrival, [*ARRIVAL, *NEEDS]), (whole, [*NAMED, *LABELLED])):
        for value in (0, 0.5, np.nan):
            inputs = pd.DataFrame(value, range(len(names)), names)
            shap = ShapValues(inputs, names, np.eye(len(names)), 0)
            usual = dict.fromkeys(CATALOGUE, 0.25)
            evidence = Evidence(shap, usual, lambda row, about, of=witnesses: of(0, about))
            for [reason] in evidence.for_alerts():
                assert not re.search(r"\bnan\b|None\)|[{;]", reason), reason


@given(st.lists(st.text("ab1<&", min_size=1), min_size=1), st.booleans(), st.booleans())
def test_a_citation_can_be_read_back(names, are_addresses, counted):
    reason = cite("A fact", Witnesses(are_addresses, names, len(names) if counted else None))
    before, found, after = cited(reason)
    assert (found.names, found.are_addresses) == (names[:2], are_addresses)
    assert before + ", ".join(found.names) + after == reason
