import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from cypher import lock
from cypher.errors import GraphError
from cypher.graph import connect
from cypher.queries import query
from tests.builders import build, rows, snapshot, wipe
from tests.processes import start, until
from tests.relay import Relay

FILES = {"steps": {"a": 1, "b": 2}, "inputs": [("a", "x"), ("b", "x")]}


def test_a_database_with_somebody_elses_nodes_is_left_alone(graph, txsift):
    graph.driver.execute_query("CREATE (:Tx {id: 'theirs'})")
    outcome = txsift("derive", "--all")

    assert outcome.exit_code == 2
    assert "that txsift did not write" in outcome.stderr
    assert rows(graph, "MATCH (n) RETURN labels(n)") == {(("Tx",),)}


def test_reading_writes_nothing(graph, txsift):
    assert txsift("stats").exit_code == 0
    assert rows(graph, "MATCH (n) RETURN count(n)") == {(0,)}


def test_a_later_format_is_refused(graph):
    build(graph, **FILES)
    graph.driver.execute_query("MATCH (g:TxsiftGraph) SET g.format = 99")

    with pytest.raises(GraphError, match="upgrade txsift"):
        graph.check()


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("TXSIFT_NEO4J_PASSWORD", "not-the-password", "refused the login"),
        ("TXSIFT_NEO4J_URI", "https://neo4j:secret@127.0.0.1", "must look like bolt://"),
        ("TXSIFT_NEO4J_DATABASE", "nowhere", "nowhere"),
        ("TXSIFT_HEAP_MB", "lots", "TXSIFT_HEAP_MB"),
    ],
)
def test_a_wrong_setting_gets_one_line(txsift, monkeypatch, setting, value, message):
    monkeypatch.setenv(setting, value)
    outcome = txsift("stats")

    assert (outcome.exit_code, outcome.stderr.count("\n")) == (2, 1)
    assert message in outcome.stderr
    assert "secret" not in outcome.stderr


def test_a_second_writer_waits_for_the_first(graph, server):
    inside = threading.Event()

    def second():
        with connect(server.uri, "neo4j", server.password) as other, other.writer():
            inside.set()

    with ThreadPoolExecutor() as pool:
        with graph.writer(), graph.writer():
            waiting = pool.submit(second)
            assert not inside.wait(1)
        waiting.result(30)
    assert inside.is_set()


def test_ctrl_c_ends_the_wait_for_another_writer(graph, server, tmp_path):
    log = tmp_path / "log"
    with graph.writer(), start(["txsift", "derive", "--all"], server.environment, log) as waiting:
        until(lambda: "Waiting" in log.read_text(), waiting, log)
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(30) == 130
    assert log.read_text().strip() == "Waiting for another writer of this graph"


def test_two_first_loads_at_once_give_the_graph_of_one(graph, server):
    build(graph, **FILES)
    expected = snapshot(graph)
    wipe(graph)

    def load(_):
        with connect(server.uri, "neo4j", server.password) as own:
            return build(own, **FILES)["new_transactions"]

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(load, range(3))) == [0, 0, 2]
    assert snapshot(graph) == expected
    assert rows(graph, "MATCH (lock:TxsiftLock) RETURN count(*)") == {(1,)}


def test_a_writer_that_lost_its_lock_commits_nothing(graph):
    with graph.writer():
        graph.driver.execute_query(
            "SHOW TRANSACTIONS YIELD transactionId AS id, activeLockCount AS locks WHERE locks > 0 "
            "TERMINATE TRANSACTIONS id YIELD message RETURN message"
        )
        with pytest.raises(GraphError, match="run the command again"):
            graph.write("graph/set_window", days=5)

    assert rows(graph, "MATCH (g:TxsiftGraph) RETURN g.window_days") == {(None,)}


def test_a_writer_whose_connection_falls_silent_loses_its_turn(graph, server, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.1)
    written, taken_over = threading.Event(), threading.Event()

    def stranded(relay):
        def work(run):
            run("graph/set_window", days=5)
            written.set()
            taken_over.wait(60)

        with connect(relay.uri, "neo4j", server.password) as far, far.writer():
            far.atomically(work)

    with ThreadPoolExecutor() as pool, Relay(server.uri) as relay, ExitStack() as ending:
        ending.callback(taken_over.set)
        first = pool.submit(stranded, relay)
        assert written.wait(60)
        second = pool.submit(build, graph, **FILES)
        assert not wait([second], 5).done  # a writer that is only slow keeps its turn
        relay.fall_silent()
        assert second.result(60)["new_transactions"] == 2
        taken_over.set()
        relay.cut()
        with pytest.raises(GraphError, match="run the command again"):
            first.result(60)

    assert rows(graph, "MATCH (g:TxsiftGraph) RETURN g.window_days") == {(None,)}


@pytest.mark.parametrize(
    "name",
    [
        *("load/locate", "load/read_step", "load/update", "load/edges", "load/delete"),
        "export/step",
        *("derive/flows", "derive/forget", "derive/types", "derive/history", "counts/audit"),
    ],
)
def test_no_query_scans_more_of_the_graph_than_it_works_on(graph, name):
    build(graph, **FILES)

    def operators(plan):
        yield plan
        for child in plan.get("children", ()):
            yield from operators(child)

    plan = graph.driver.execute_query("EXPLAIN " + query(name)).summary.plan
    scans = [op["args"]["Details"] for op in operators(plan) if "Scan" in op["operatorType"]]
    assert scans == ["t:Illicit|Licit"] * (name == "counts/audit")
