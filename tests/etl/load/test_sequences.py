"""Random sequences of loads, corrections and repeats, against a plain model of the rules."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import rows, snapshot, wipe
from tests.etl.staging import write

STEP = {"1": 1, "2": 1, "3": 1, "4": 2, "5": 2}
IDS = st.sampled_from([*STEP, "9"])
VALUES = st.sampled_from(["0.5", "2", ""])


def table(header, lines):
    return st.lists(lines, min_size=1, max_size=4, unique_by=lambda cells: cells[0]).map(
        lambda drawn: [header, *drawn]
    )


def labels(tx):
    """Each file has a row of its own, so that none is taken for a copy of another."""
    verdicts = st.tuples(IDS, st.sampled_from(["illicit", "licit", ""]), st.just("1"))
    own = [(f"{tx}{n}", "licit", "1") for n in range(5)]
    return table(("txId", "label", "step"), verdicts).map(lambda lines: lines + own)


OWN = [f"{tx}{n}" for tx in (6, 7) for n in range(5)]
FILES = st.one_of(
    st.tuples(st.just("cases.csv"), labels(6)),
    st.tuples(st.just("review.csv"), labels(7)),
    st.tuples(
        st.just("txs_features.csv"),
        table(
            ("txId", "step", "size"),
            st.tuples(st.sampled_from(list(STEP)), st.sampled_from("12"), VALUES),
        ),
    ),
    st.tuples(st.just("inputs.csv"), table(("txId", "input_address"), st.tuples(IDS, IDS))),
    st.tuples(st.just("edges.csv"), table(("txId1", "txId2"), st.tuples(IDS, IDS))),
    st.sampled_from(["risk", "age"]).flatmap(
        lambda name: st.tuples(
            st.just("my_features.csv"), table(("txId", name), st.tuples(IDS, VALUES))
        )
    ),
)


def holdings(graph):
    return (
        rows(graph, "MATCH (t:Tx) RETURN 'transaction', t.id")
        | rows(graph, "MATCH (t:Illicit|Licit) RETURN 'label', t.id")
        | rows(graph, "MATCH (a)-[:IN|FLOWS_TO]->(t) RETURN coalesce(a.id, [a.address]), t.id")
        | {("column", name) for step in graph.steps() for name in step.features}
    )


@settings(max_examples=8)
@given(
    files=st.lists(FILES, min_size=3, max_size=6),
    order=st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=8, max_size=10),
)
@pytest.mark.long
def test_nothing_disappears_the_newest_decision_holds_and_every_row_is_counted(
    txsift, graph, tmp_path, files, order
):
    def load(name, lines, *options):
        text = "".join(",".join(cells) + "\n" for cells in lines)
        return txsift("load", write(tmp_path, {name: text}) / name, "--json", *options)

    wipe(graph)
    first = [(tx, f"{STEP.get(tx, 3)}", "1") for tx in ["1", "2", "4", *OWN]]
    assert load("txs_features.csv", [("txId", "step", "size"), *first]).exit_code == 0
    said, expected = {}, {}
    for at, keep in order:
        name, lines = files[at % len(files)]
        before, whole = holdings(graph), snapshot(graph)
        outcome = load(name, lines, *["--keep"] * keep)
        if outcome.exit_code:
            assert "--replace" in outcome.stderr and not keep
            assert snapshot(graph) == whole
            continue
        assert holdings(graph) >= before
        [report] = json.loads(outcome.stdout)["files"]
        statuses = ("new", "changed", "unchanged", "unplaced", "skipped")
        assert sum(report[status] for status in statuses) == len(lines) - 1
        for tx, label, _ in lines[1:] if "label" in lines[0] else ():
            if label and ("transaction", tx) in before and said.get((name, tx)) != label:
                said[name, tx] = expected[tx] = label
        found = rows(graph, "MATCH (t:Illicit|Licit) RETURN t.id, t:Illicit")
        assert found == {(tx, label == "illicit") for tx, label in expected.items()}
