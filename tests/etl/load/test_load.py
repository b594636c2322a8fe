import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cypher.errors import InputError, TxsiftError
from etl.load import writing
from tests.builders import build, chain_row, hash_of, rows, snapshot, wipe

REPLACE = {"replace": True}
FILES = {
    "steps": {"a": 1, "b": 1, "c": 2},
    "features": {"a": [0.5, 1], "b": [float("nan"), 2], "c": [3, 4]},
    "classes": {"a": 1, "b": 0, "c": None},
    "flows": [("a", "b"), ("b", "c")],
    "inputs": [("a", "x"), ("b", "y"), ("c", "z")],
    "outputs": [("a", "y"), ("b", "z")],
}


def labels(graph):
    return rows(graph, "MATCH (t:Illicit|Licit) RETURN t.id, t:Illicit")


def edges(graph):
    return rows(graph, "MATCH (t:Tx)-[e:IN|OUT]-(a) RETURN t.id, type(e), a.address, e.value")


def flows(graph):
    return rows(graph, "MATCH (a)-[:FLOWS_TO]->(b) RETURN a.id, b.id")


def test_a_small_load_whole(graph):
    counts = build(graph, **FILES)

    assert rows(graph, "MATCH (t:Tx) RETURN t.id, t.step, t.row, t.features") == {
        ("a", 1, 0, (0.5, 1)),
        ("b", 1, 1, ("NaN", 2)),
        ("c", 2, 2, (3, 4)),
    }
    assert labels(graph) == {("a", True), ("b", False)}
    assert flows(graph) == {("a", "b"), ("b", "c")}
    assert rows(graph, "MATCH (a:Add) RETURN a.address, a.step, labels(a)") == {
        ("x", 1, ("Add", "Add_B")),
        ("y", 1, ("Add", "Add_C")),
        ("z", 1, ("Add", "Add_A")),
        ("z", 2, ("Add", "Add_B")),
    }
    assert rows(graph, "MATCH (a)-[:NEXT]->(b) RETURN a.address, a.step, b.step") == {("z", 1, 2)}
    assert (counts["new_transactions"], counts["changed_steps"]) == (3, 2)


def test_repeating_a_load_writes_nothing_and_a_change_touches_one_step(graph, monkeypatch):
    build(graph, **FILES)
    nodes = rows(graph, "MATCH (t:Tx|Add) RETURN elementId(t)")
    written, write = [], writing.write_step
    monkeypatch.setattr(
        writing, "write_step", lambda *args: written.append(args[1]) or write(*args)
    )

    assert build(graph, **FILES)["unchanged_steps"] == 2
    build(graph, **{**FILES, "classes": {"a": 1, "b": 0, "c": 1}})

    assert written == [2]
    assert rows(graph, "MATCH (t:Tx|Add) RETURN elementId(t)") == nodes
    assert ("c", True) in labels(graph)


IDS = st.sampled_from("abcdefg")
PAIRS = st.lists(st.tuples(IDS, st.sampled_from("wxyz")), max_size=8)


@st.composite
def folders(draw):
    steps = {"p": 1, "q": 2, "r": 3, **draw(st.dictionaries(IDS, st.integers(1, 3)))}
    width = draw(st.integers(0, 2))
    values = st.lists(st.sampled_from([0.25, 7.0, float("nan")]), min_size=width, max_size=width)
    return {
        "steps": steps,
        "features": {key: draw(values) for key in steps},
        "classes": draw(st.dictionaries(IDS, st.sampled_from([0, 1, None]))),
        "flows": draw(st.lists(st.tuples(IDS, IDS), max_size=6)),
        "inputs": draw(PAIRS),
        "outputs": draw(PAIRS),
    }


@settings(max_examples=5)
@given(old=folders(), new=folders())
def test_replacing_with_changed_files_gives_the_graph_of_a_fresh_load(graph, old, new):
    def without_row_numbers():
        graph.driver.execute_query("MATCH (t:Tx) REMOVE t.row")
        return snapshot(graph), [(step.step, step.features) for step in graph.steps()]

    wipe(graph)
    build(graph, **new)
    fresh = without_row_numbers()
    wipe(graph)
    build(graph, **old)
    build(graph, **new, options=REPLACE)

    assert without_row_numbers() == fresh


def test_a_class_file_also_unlabels_a_transaction_that_moves_to_another_step(graph):
    build(graph, steps={"a": 1, "b": 1, "c": 2}, classes={"a": 1, "b": 0})
    build(graph, steps={"a": 2, "b": 1, "c": 2}, classes={"b": 0}, options=REPLACE)

    assert labels(graph) == {("b", False)}


def test_steps_in_any_order_give_the_same_graph(graph):
    def only(step):
        steps = {key: at for key, at in FILES["steps"].items() if at == step}
        return {**FILES, "steps": steps, "features": {k: FILES["features"][k] for k in steps}}

    graphs = []
    for order in ((1, 2), (2, 1)):
        wipe(graph)
        for step in order:
            build(graph, **only(step))
        graphs.append((snapshot(graph), graph.steps()))

    assert graphs[0] == graphs[1]
    assert flows(graph) == {("a", "b"), ("b", "c")}


def test_rows_that_name_no_transaction_are_counted(graph):
    counts = build(graph, steps={"a": 1}, flows=[("a", "lost"), ("gone", "a")], classes={"z": 1})

    assert counts["rows_without_transaction"] == 3
    assert flows(graph) == set()


def test_corrections_outrank_class_files_and_label_files_remove_nothing(graph):
    build(graph, **FILES)
    graph.driver.execute_query("MATCH (t:Tx) SET t.score = 0.5")
    build(graph, corrections={"b": 1})
    build(graph, classes={"c": 0})
    assert labels(graph) == {("a", True), ("b", True), ("c", False)}
    assert rows(graph, "MATCH (t:Tx) RETURN t.score") == {(0.5,)}

    with pytest.raises(TxsiftError, match="0 edges, 1 label and"):
        build(graph, **FILES)
    build(graph, **FILES, options=REPLACE)
    assert labels(graph) == {("a", True), ("b", True)}


def test_scraped_edges_outrank_lists_and_follow_a_moved_transaction(graph):
    build(graph, **FILES)
    scraped = chain_row(1, day=5, inputs={"real": 2**53 + 1}, outputs={"y": 7})
    with pytest.raises(TxsiftError, match="0 transactions, 1 edge,"):
        build(graph, hashes={"a": hash_of(1)}, chain=[scraped])
    build(graph, hashes={"a": hash_of(1)}, chain=[scraped], options=REPLACE)
    build(graph, **{**FILES, "steps": {"a": 2, "b": 1, "c": 2}})

    assert rows(graph, "MATCH (r:LabelRecord)-->(t {id: 'a'}) RETURN r.class") == {("illicit",)}
    assert {edge for edge in edges(graph) if edge[0] == "a"} == {
        ("a", "IN", "real", 2**53 + 1),
        ("a", "OUT", "y", 7),
    }
    assert rows(graph, "MATCH (t:Tx {id: 'a'})--(a:Add) RETURN t.step, a.step") == {(2, 2)}


def test_a_corrected_hash_drops_what_was_scraped_under_the_wrong_one(graph):
    build(graph, steps={"a": 1}, hashes={"a": hash_of(1)}, chain=[chain_row(1, 5, {"x": 1})])
    with pytest.raises(TxsiftError, match="1 edge,"):
        build(graph, hashes={"a": hash_of(2)}, options={"keep": True})
    build(graph, hashes={"a": hash_of(2)}, options=REPLACE)

    assert rows(graph, "MATCH (n:Tx|Add) RETURN n.hash, n.time") == {(hash_of(2), None)}


def test_a_late_parent_links_up_and_makes_later_scores_stale(graph):
    build(graph, chain=[chain_row(1, 1), chain_row(3, 100, {"x": 5}, spends=[2])])
    graph.driver.execute_query("MATCH (t:Tx) SET t.score = 0.5")
    build(graph, chain=[chain_row(2, 60, outputs={"x": 5})])

    assert flows(graph) == {(hash_of(2), hash_of(3))}
    assert rows(graph, "MATCH (t:Tx) RETURN t.step, t.score") == {(0, 0.5), (4, None), (7, None)}
    history = "MATCH (a:Add {step: 7}) RETURN a.earlier_out, a.earlier_received, a.age"
    assert rows(graph, history) == {(1, 5, 3)}


def test_a_dated_transaction_takes_the_id_that_the_user_gives_it_later(graph):
    build(graph, chain=[chain_row(1, 1, outputs={"x": 5}), chain_row(2, 30, spends=[1])])
    build(graph, hashes={"case-1": hash_of(1)}, corrections={"case-1": 1})
    build(graph, chain=[chain_row(1, 1, outputs={"x": 5})])

    assert labels(graph) == {("case-1", True)}
    assert flows(graph) == {("case-1", hash_of(2))}
    assert edges(graph) == {("case-1", "OUT", "x", 5)}


def test_own_features_add_by_row_and_column(graph):
    build(graph, steps={"a": 1, "b": 1}, features={"a": [1], "b": [2]}, own={"a": {"risk": 5}})
    build(graph, own={"b": {"age": 6, "risk": 7}})

    assert graph.steps()[0].features == ("feature_1", "risk", "age")
    assert rows(graph, "MATCH (t:Tx) RETURN t.features") == {((1, 5, "NaN"),), ((2, 7, 6),)}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"steps": [("n", 1), ("n", 2)]}, "steps.csv, row 2: n has another step in row 1"),
        ({"classes": [("a", 1), ("b", 1), ("a", 0)]}, "row 3: a has another label in row 1"),
        ({"hashes": [("a", hash_of(1)), ("a", hash_of(2))]}, "row 2: a has another hash"),
        ({"steps": {"n": 3}, "features": {"n": [1]}}, "1 feature columns are not the 2 that"),
        ({"own": {"a": {"feature_1": 1}}}, "already has a column 'feature_1'"),
        ({"corrections": {"a": 0}, "window_days": 7}, "has numbered steps"),
    ],
)
def test_contradictions_are_refused_before_anything_is_written(graph, tables, message):
    build(graph, **FILES)
    before = snapshot(graph)

    with pytest.raises(TxsiftError, match=message):
        build(graph, **tables)
    assert snapshot(graph) == before


def test_numbered_and_dated_steps_do_not_mix(graph):
    with pytest.raises(TxsiftError, match="graph is empty"):
        build(graph, corrections={"a": 1})
    build(graph, chain=[chain_row(1, 15)], window_days=7)

    with pytest.raises(InputError, match="dated"):
        build(graph, steps={"a": 1})
    assert (graph.step_of("1970-01-15"), graph.step_of("1970-01-14")) == (2, 1)


def test_a_new_dated_step_clears_only_the_score_of_a_child_dated_before_it(graph):
    build(graph, chain=[chain_row(1, 13.99, spends=[2]), chain_row(3, 13.99)])
    graph.driver.execute_query("MATCH (t:Tx) SET t.score = 0.5")
    build(graph, chain=[chain_row(2, 14.01)])

    assert rows(graph, "MATCH (t:Tx) RETURN t.step, t.score") == {(0, 0.5), (0, None), (1, None)}
    assert flows(graph) == {(hash_of(2), hash_of(1))}


def test_text_stays_text(graph):
    odd = "'}) DETACH DELETE t // \"`$x\n"
    build(graph, steps={odd: 1}, inputs=[(odd, odd)])

    assert edges(graph) == {(odd, "IN", odd, None)}


def test_removing_is_explicit_and_a_reload_undoes_it(graph, txsift):
    build(graph, **FILES)
    whole = snapshot(graph)

    assert txsift("remove", "a", "--labels").exit_code == 0
    assert labels(graph) == {("b", False)}
    assert txsift("remove", "--step", "1").stdout == (
        "Removed 2 transactions.\n  step 1: 2 transactions, 1 label, 5 edges\n"
    )
    assert rows(graph, "MATCH (n:Tx|Add) RETURN n.step, n.earlier_steps") == {(2, None)}
    assert [step.step for step in graph.steps()] == [2]
    assert "no transaction nobody" in txsift("remove", "c", "nobody").stderr

    build(graph, **FILES)
    assert snapshot(graph) == whole
