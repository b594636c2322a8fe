import json
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cypher.counts import PARTS, audit, stats
from tests.builders import build, rows, wipe

STEPS = dict(zip("abcdefgh", [1, 1, 1, 1, 1, 2, 2, 3], strict=True))
IDS = st.sampled_from(sorted(STEPS))
PARTITIONS = st.dictionaries(IDS, st.sampled_from(PARTS))
EDGES = st.sets(st.tuples(IDS, st.sampled_from("xyz")), max_size=12)


def instances(inputs, outputs, kept):
    """Every (v, address, step, u) by type, listed one by one."""
    inputs, outputs = ({(t, a) for t, a in side if t in kept} for side in (inputs, outputs))
    found = {kind: set() for kind in "ABC"}
    for (v, address), (u, other) in product(inputs | outputs, repeat=2):
        if address == other and STEPS[v] == STEPS[u]:
            spends, receives = (
                any(a == address and STEPS[t] == STEPS[v] for t, a in side)
                for side in (inputs, outputs)
            )
            kind = "C" if spends and receives else "B" if spends else "A"
            found[kind].add((v, address, STEPS[v], u))
    return found


@settings(max_examples=8)
@given(EDGES, EDGES, st.sets(st.tuples(IDS, IDS)), PARTITIONS, st.sets(IDS))
def test_counts_equal_listing_every_instance(graph, inputs, outputs, flows, part, labelled):
    wipe(graph)
    classes = dict.fromkeys(labelled, 1)
    build(graph, steps=STEPS, classes=classes, inputs=inputs, outputs=outputs, flows=flows)

    for scope, kept in (("all", STEPS), ("labelled", labelled)):
        listed, counted = instances(inputs, outputs, kept), stats(graph, scope)
        assert counted["metapaths"] == {kind: len(found) for kind, found in listed.items()}
        assert counted["addresses"] == {k: len({i[1:3] for i in v}) for k, v in listed.items()}
        assert counted["flows_to"] == sum(a in kept and b in kept for a, b in flows)

    crossing = audit(graph, {name: [t for t in part if part[t] == name] for name in PARTS})
    every = set().union(*instances(inputs, outputs, part).values())
    touched = {name: {a for t, a in inputs | outputs if part.get(t) == name} for name in PARTS}
    for one, other in combinations(PARTS, 2):
        assert crossing[f"{one}-{other}"] == {
            "edges": sum({part.get(a), part.get(b)} == {one, other} for a, b in flows),
            "addresses": len(touched[one] & touched[other]),
            "metapaths": sum((part[v], part[u]) == (one, other) for v, _, _, u in every),
        }


@pytest.mark.parametrize("name", ["elliptic-step30", "elliptic-graph"])
@pytest.mark.long
def test_the_real_data_gives_the_independent_counts(txsift, shared, name):
    expected = json.loads((shared / "data" / f"{name}.expected.json").read_text())
    assert txsift("load", shared / "data" / name).exit_code == 0

    for command, option in (("stats", "--scope"), ("audit", "--split")):
        for choice, counts in expected[command].items():
            printed = json.loads(txsift(command, option, choice, "--json").stdout)
            assert {key: printed[key] for key in counts} == counts


def test_no_addresses_is_said_and_not_counted_as_zero(graph, txsift):
    build(graph, steps={"a": 1})
    printed = txsift("stats").stdout

    assert "No addresses are loaded" in printed
    assert "Add_A" not in printed


def test_derive_all_mends_labels_and_totals(graph, txsift):
    build(graph, steps={"a": 1, "b": 3, "c": 7}, inputs=[(t, "x") for t in "abc"])
    graph.driver.execute_query("MATCH (a:Add) SET a:Add_A, a.earlier_steps = 9 REMOVE a:Add_B")

    assert txsift("derive", "--all").stdout == "Derived 3 steps.\n"
    assert rows(graph, "MATCH (a:Add_B&!Add_A) RETURN a.step, a.earlier_in, a.age, a.idle") == {
        (1, None, None, None),
        (3, 1, 2, 2),
        (7, 2, 6, 4),
    }
    assert rows(graph, "MATCH (a)-[:NEXT]->(b) RETURN a.step, b.step, count(*)") == {
        (1, 3, 1),
        (3, 7, 1),
    }
