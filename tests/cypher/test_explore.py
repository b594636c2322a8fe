"""Each saved query's exact result, and its work beside a hub."""

from itertools import pairwise
from random import Random

import pytest

from cypher.explore import NAMES, saved
from tests.builders import build, chain_row, hash_of, rows


def run(graph, name, /, **values):
    return [tuple(row.values()) for row in saved(name).run(graph, **values)]


def drawn(graph, name, **values):
    """The ids and addresses of the nodes that Browser would draw."""
    text = saved(name).given(*values)
    result = graph.driver.execute_query(text, values, result_transformer_=lambda r: r.graph())
    return {node.get("id") or node["address"] for node in result.nodes}


@pytest.fixture
def small(graph):
    """a -> b -> c -> d, a -> e and b -> e. `pot` recurs; f and g share `purse` and `till`."""
    build(
        graph,
        steps={"a": 1, "b": 1, "c": 1, "e": 1, "d": 2, "f": 3, "g": 3, "alone": 3},
        classes={"a": 1, "c": 0, "g": 1},
        flows=[("a", "b"), ("b", "c"), ("c", "d"), ("a", "e"), ("b", "e")],
        inputs=[("a", "src"), ("b", "pot"), ("d", "pot"), ("f", "purse"), ("g", "purse")],
        outputs=[("a", "pot"), ("c", "pot"), ("f", "till"), ("g", "till"), ("g", "pot")],
    )
    rows(
        graph,
        "UNWIND $scores AS s MATCH (t:Tx {id: s[0]}) "
        "SET t.score = s[1], t.alert = s[2] IS NOT NULL, t.reasons = s[2]",
        scores=[["e", 0.7, "odd"], ["f", 0.8, None], ["g", 0.9, "fee"], ["b", 0.1, None]],
    )
    return graph


def test_alerts_are_the_current_runs_and_open_ones_come_first(small):
    rows(small, "MATCH (t:Tx) SET t.run = CASE t.id WHEN 'd' THEN '2' ELSE '1' END")
    rows(small, "MATCH (t:Tx {id: 'd'}) SET t.score = 0.5, t.alert = true, t.reasons = 'new'")
    e, g = ("e", 1, 0.7, None, "odd", "1"), ("g", 3, 0.9, "illicit", "fee", "1")
    assert [row[0] for row in run(small, "alerts")] == ["d"]
    assert run(small, "alerts", run="1") == [e, g]

    small.write("scores/current_run", run="1")
    assert run(small, "alerts") == [e, g]
    assert run(small, "alerts", limit=1) == run(small, "alerts", step=1) == [e]
    assert drawn(small, "alerts") & set("abcdefg") == {"e", "g"}


def test_browsers_tables_hold_no_nodes_and_show_dates(graph):
    build(graph, chain=[chain_row(1, 15, {"a": 9}, {"b": 8})])
    for query in map(saved, NAMES):
        table = graph.driver.execute_query(query.as_table(), result_transformer_=_keys_and_nodes)
        assert table == (query.table(graph)[0], 0)
    assert [row[1] for row in rows(graph, saved("address").as_table())] == ["1970-01-15"]
    picture = graph.driver.execute_query(
        saved("neighbourhood").as_picture(), result_transformer_=_keys_and_nodes
    )
    assert picture == (["picture"], 3)
    assert rows(graph, "MATCH (t:Tx) RETURN toString(t.date)") == {("1970-01-16T00:00:00Z",)}


def _keys_and_nodes(result):
    return [*result.keys()], len(result.graph().nodes)


def test_neighbourhood(small):
    assert run(small, "neighbourhood", tx="b") == [
        ("itself", None, "b", None, 0.1),
        ("spends", None, "a", "illicit", None),
        ("is spent by", None, "e", None, 0.7),
        ("is spent by", None, "c", "licit", None),
        ("spends from", "pot", "a", "illicit", None),
        ("spends from", "pot", "c", "licit", None),
    ]
    assert run(small, "neighbourhood", tx="alone") == [("itself", None, "alone", None, None)]
    assert drawn(small, "neighbourhood", tx="a") == {"a", "b", "c", "e", "src", "pot"}


def test_following_the_money(small):
    forward = [
        (0, "a", None, 1, "illicit", None, None, 2),
        (1, "e", ["a"], 1, None, 0.7, None, 0),
        (1, "b", ["a"], 1, None, 0.1, None, 2),
        (2, "c", ["b"], 1, "licit", None, None, 1),
        (3, "d", ["c"], 2, None, None, None, 0),
    ]
    assert run(small, "forward") == run(small, "forward", tx="a") == forward
    assert run(small, "forward", tx="a", hops=1) == forward[:3]
    assert run(small, "back", tx="e") == [
        (0, "e", None, 1, None, 0.7, None, 2),
        (1, "a", ["e"], 1, "illicit", None, None, 0),
        (1, "b", ["e"], 1, None, 0.1, None, 1),
    ]
    assert drawn(small, "back", tx="d") == {"a", "b", "c", "d"}


def test_nearest_illicit(small):
    def nearest(tx, **values):
        return run(small, "nearest-illicit", tx=tx, **values)

    assert nearest("b") == [("b", "a", 1, [], True)]
    assert nearest("g", hops=3) == [("g", None, None, [], True)]  # it is not its own neighbour
    assert nearest("g") == [("g", "a", 4, ["pot", "pot", "pot"], True)]
    assert nearest("alone") == [("alone", None, None, [], True)]
    assert drawn(small, "nearest-illicit", tx="g") == {"g", "pot", "a"}


def test_nearest_illicit_agrees_with_neo4js_shortest_path(graph):
    random, ids = Random(0), [f"t{n:02}" for n in range(30)]
    build(
        graph,
        steps={tx: 1 + n // 10 for n, tx in enumerate(ids)},
        classes=dict.fromkeys(random.sample(ids, 2), 1),
        flows={tuple(sorted(random.sample(ids, 2))) for _ in range(15)},
        inputs=[(tx, f"a{random.randrange(25)}") for tx in ids],
    )
    paths = rows(
        graph,
        "MATCH (t:Tx), (bad:Illicit) WHERE t <> bad "
        "MATCH path = shortestPath((t)-[*..8]-(bad)) RETURN t.id, length(path), bad.id",
    )
    for tx in ids:
        [(_, bad, hops, through, _)] = run(graph, "nearest-illicit", tx=tx)
        assert (tx, hops, bad) == min((p for p in paths if p[0] == tx), default=(tx, None, None))
        assert hops is None or len(through) == hops - 1


def test_addresses(small):
    pot = [
        ("pot", 1, "C", 3, 1, None, None, None),
        ("pot", 2, "B", 1, 0, None, None, None),
        ("pot", 3, "A", 1, 1, None, None, None),
    ]
    assert run(small, "address") == run(small, "address", address="POT") == pot
    assert run(small, "address", address="nowhere") == []
    assert run(small, "busiest") == [("pot", 1, 2, 1, 1, None)]
    assert run(small, "crossing") == [("pot", 2, 4, 1, 1, 1)]
    assert run(small, "crossing", cut=1) == [("pot", 1, 3, 2, 1, 1)]
    assert run(small, "crossing", cut=3) == []


def test_metapaths(small):
    assert run(small, "metapaths") == [
        ("Tx-Add_A-Tx", "g", "till", "f"),
        ("Tx-Add_B-Tx", "g", "purse", "f"),
        ("Tx-Add_C-Tx", "a", "pot", "b"),
    ]
    assert run(small, "metapaths", tx="c") == [
        ("Tx-Add_C-Tx", "c", "pot", "a"),
        ("Tx-Add_C-Tx", "c", "pot", "b"),
    ]


def test_peeling_follows_the_larger_output(graph):
    def peel(number, parent, source, value):
        paid = {f"rest{number}": value - 10, f"peel{number}": 9}
        return chain_row(number, 1, {source: value}, paid, spends=[parent])

    chain = [peel(n, before, f"rest{before}", 1000 - 10 * n) for before, n in pairwise(range(5))]
    small_side = [
        chain_row(11, 1, {"peel1": 9}, {"x11": 7, "y11": 1}, spends=[1]),
        chain_row(12, 1, {"x11": 7}, {"x12": 5, "y12": 1}, spends=[11]),
    ]
    merge = chain_row(5, 1, {"rest4": 950, "peel2": 9}, {"p": 900, "q": 50}, spends=[4, 2])
    build(graph, chain=[*chain, *small_side, merge], corrections={hash_of(2): 1})
    assert run(graph, "peeling") == [(hash_of(1), hash_of(4), 4, 1, 0, 989, 959)]
    assert run(graph, "peeling", tx=hash_of(2)) == [(hash_of(2), hash_of(4), 3, 1, 0, 979, 959)]
    assert run(graph, "peeling", tx=hash_of(3)) == []
    assert run(graph, "address", address="rest1") == [("rest1", 0, "C", 2, 1, 980, 980, None)]


def test_an_empty_graph_gives_no_rows(graph):
    assert [run(graph, name) for name in NAMES] == [[]] * len(NAMES)


@pytest.mark.long
def test_results_and_work_stay_bounded_on_a_hub(small):
    hub = 100_000
    rows(
        small,
        "MATCH (pot:Add {address: 'pot', step: 1}) UNWIND range(1, $hub) AS n "
        "CREATE (pot)<-[:OUT]-(:Tx {id: 'h' + n, step: 1})",
        hub=hub,
    )

    def hits(plan):
        return plan["dbHits"] + sum(map(hits, plan.get("children", ())))

    # Those that count a hub's transactions read each once. The others must not read them all.
    counting = {"address", "busiest", "crossing"}
    for name in NAMES:
        query = saved(name)
        for values in [{}, {"tx": "h1"}, {"tx": "absent"}] if "tx" in query.defaults else [{}]:
            with small.driver.session() as session:
                result = session.run(f"PROFILE {query.given(*values)}", values)
                nodes, work = len(result.graph().nodes), hits(result.consume().profile)
            assert nodes <= 30, name
            assert work < (10 if name in counting else 1) * hub, name
    assert run(small, "busiest") == [("pot", 1, hub + 2, 1, 1, None)]
    assert run(small, "nearest-illicit", tx="h1")[0][-1] is False
