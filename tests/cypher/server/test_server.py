import functools
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
import requests

import cypher
from cypher.errors import GraphError
from cypher.server import jars, process
from cypher.server.process import find
from cypher.server.sharing import release
from etl.simulate import simulate
from flows.settings import Settings
from flows.workspace import open_graph
from tests.builders import build, chain_row, snapshot, wipe
from tests.disks import leave_free, small_disk
from tests.processes import finish, start, until
from tests.relay import Relay

STEPS = 12  # enough for a load to be interrupted twice


def command(workspace, *arguments):
    return ["txsift", *arguments], {"TXSIFT_WORKSPACE": workspace, "LC_ALL": "C"}


def output_of(workspace, *arguments):
    done = finish(*command(workspace, *arguments))
    assert done.returncode == 0, done.stderr
    return done.stdout


def processes_of(workspace):
    lines = (" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
    return [line for line in lines if str(workspace / "neo4j") in line]


def test_commands_share_one_private_server_and_the_last_stops_it(tmp_path, server):
    workspace = tmp_path / "Zoë's workspace"  # not ASCII, while the commands run under LC_ALL=C
    with ThreadPoolExecutor() as together:
        stats = together.submit(output_of, workspace, "stats", "--json")
        output_of(workspace, "db", "start")
    assert json.loads(stats.result())["transactions"] == 0

    status = json.loads(output_of(workspace, "db", "status", "--json"))
    java = psutil.Process(status["pid"])
    ends = [end for socket in java.net_connections("inet") for end in (socket.laddr, socket.raddr)]
    assert {end.ip.removeprefix("::ffff:") for end in ends if end} == {"127.0.0.1"}
    assert not java.net_connections("udp")
    assert status["bolt"] != server.uri
    password = Path(status["password_file"])
    assert password.stat().st_mode & 0o777 == 0o600
    assert password.read_text() not in " ".join(java.cmdline())

    with open_graph(Settings(workspace=workspace, linger_seconds=600)) as graph:
        assert "in use" in output_of(workspace, "db", "stop")
        settings = graph.driver.execute_query(
            "SHOW SETTINGS 'dbms.usage_report.enabled', 'client.allow_telemetry', "
            "'dbms.fleet_manager.enabled', 'server.fleet_discovery.enabled' YIELD value"
        )
        assert [record["value"] for record in settings.records] == ["false"] * 4
    assert find(workspace / "neo4j") is None
    until(lambda: not processes_of(workspace))


@pytest.mark.slow
@pytest.mark.long
def test_the_server_lingers_and_then_stops_by_itself(tmp_path):
    home, settings = tmp_path / "neo4j", {"workspace": tmp_path, "heap_mb": 800}

    def use(**changes):
        with open_graph(Settings(**settings | {"linger_seconds": 600} | changes)):
            pass
        return find(home)

    try:
        first = use()
        assert first and use() == first
        assert use(heap_mb=900) not in (None, first)
        assert use(heap_mb=900, linger_seconds=2)
        until(lambda: not processes_of(tmp_path), seconds=120)
    finally:
        release(home)


def test_forwarded_headers_do_not_change_the_addresses_that_the_server_gives(server):
    root = server.browser.removesuffix("browser/")
    headers = {"Accept": "application/json", "X-Forwarded-Host": "elsewhere.example"}
    discovery = requests.get(root, headers=headers, timeout=30)

    assert discovery.json()["bolt_direct"] == server.uri
    assert "elsewhere.example" not in discovery.text


@pytest.mark.parametrize("language", [5, 25])
def test_every_query_is_valid_in_both_versions_of_cypher(graph, language):
    build(graph, chain=[chain_row(1, 1)])  # some queries name an index
    files = sorted(Path(cypher.__file__).parent.glob("queries/*/*.cypher"))
    statements = [text for file in files for text in file.read_text().split(";\n") if text.strip()]

    assert len(statements) > 50
    for statement in statements:
        summary = graph.driver.execute_query(f"CYPHER {language} EXPLAIN {statement}").summary
        assert summary.plan["args"]["version"] == str(language)


def test_default_memory_is_a_quarter_of_the_limit_that_java_sees(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:MaxRAM=4g")  # as a container's limit sets it

    assert process._quarter_of_memory_mb() == 1024


@pytest.mark.long
def test_a_load_survives_kill_9_of_neo4j_and_of_txsift(tmp_path, graph, txsift):
    workspace, data = tmp_path / "killed", tmp_path / "data"
    simulate(data, steps=STEPS, per_step=60)
    assert txsift("load", data).exit_code == 0
    own, log = Settings(workspace=workspace, neo4j_uri=None), tmp_path / "log"

    with open_graph(own) as observer, start(*command(workspace, "load", data), log) as loading:
        until(observer.steps)
        psutil.Process(find(own.neo4j_home).pid).kill()
        assert loading.wait(300) == 2
    assert log.read_text().endswith("run the command again.\n")

    with ExitStack() as last_user:
        with open_graph(own) as observer:
            done = len(observer.steps())
            assert set(observer.steps()) < set(graph.steps())
            loading = last_user.enter_context(start(*command(workspace, "load", data), log))
            until(lambda: len(observer.steps()) > done)
        loading.kill()
        until(lambda: not processes_of(workspace))

    with open_graph(own) as recovered:
        output_of(workspace, "load", data)
        assert snapshot(recovered) == snapshot(graph)


@pytest.mark.slow
def test_a_mistyped_setting_of_the_server_is_named(tmp_path):
    (tmp_path / "neo4j" / "conf").mkdir(parents=True)
    (tmp_path / "neo4j" / "conf" / "extra.conf").write_text("server.memory.pagecach=1g\n")
    refused = finish(*command(tmp_path, "stats"))

    assert refused.returncode == 2
    assert "no setting server.memory.pagecach;" in refused.stderr.splitlines()[-1]
    assert refused.stderr.endswith("extra.conf\n")
    until(lambda: not processes_of(tmp_path))


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    with ExitStack() as mounted:
        try:
            yield mounted.enter_context(small_disk(tmp_path / "disk", 1000))
        except PermissionError as cause:
            pytest.skip(str(cause))


@pytest.mark.long
def test_a_server_that_stopped_serving_on_a_full_disk_is_restarted(tmp_path, disk, graph, txsift):
    data, own = tmp_path / "data", Settings(workspace=disk, neo4j_uri=None)
    simulate(data, steps=STEPS, per_step=60)
    assert txsift("load", data).exit_code == 0
    (tmp_path / "scratch").mkdir()
    (disk / "scratch").symlink_to(tmp_path / "scratch")  # so that only Neo4j meets the full disk

    with open_graph(own) as observer:  # as `db start` or `serve` would, this keeps it up
        halted = find(own.neo4j_home)
        with start(*command(disk, "load", data), log := tmp_path / "log") as loading:
            until(observer.steps)
            leave_free(disk, 0)
            assert loading.wait(300) == 2
        assert "is full. Free some space" in log.read_text()
        leave_free(disk, 1000)

        output_of(disk, "load", data)
        assert find(own.neo4j_home) != halted
        with open_graph(own) as recovered:
            assert snapshot(recovered) == snapshot(graph)
    until(lambda: not processes_of(disk))


@pytest.mark.long
def test_a_load_through_a_cut_connection_is_completed_by_the_next(
    tmp_path, server, graph, txsift, monkeypatch
):
    simulate(tmp_path / "data", steps=STEPS, per_step=60)
    txsift("load", tmp_path / "data")
    expected = snapshot(graph)
    wipe(graph)

    with Relay(server.uri) as relay, monkeypatch.context() as far:
        far.setenv("TXSIFT_NEO4J_URI", relay.uri)
        threading.Thread(target=lambda: until(graph.steps) and relay.cut()).start()
        cut = txsift("load", tmp_path / "data")

    assert (cut.exit_code, cut.stderr.count("\n")) == (2, 1)
    assert "Lost the connection" in cut.stderr and len(graph.steps()) < STEPS
    assert txsift("load", tmp_path / "data").exit_code == 0
    assert snapshot(graph) == expected


@pytest.fixture
def repository(tmp_path, monkeypatch):
    folder = tmp_path / "repository"
    (folder / "org").mkdir(parents=True)
    (folder / "org" / "a.jar").write_bytes(b"whole jar")
    monkeypatch.setattr(jars, "LOCK", tmp_path / "jars.lock")
    jars.LOCK.write_text(f"org/a.jar {hashlib.sha256(b'whole jar').hexdigest()}\n")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def test_a_damaged_jar_is_fetched_again_and_an_intact_one_is_not(tmp_path, repository):
    folder, mirror = repository
    [jar] = jars.classpath(tmp_path / "cache", mirror)
    jar.write_bytes(b"whole")
    assert jars.classpath(tmp_path / "cache", mirror)[0].read_bytes() == b"whole jar"

    (folder / "org" / "a.jar").unlink()
    assert jars.classpath(tmp_path / "cache", mirror) == [jar]


def test_a_jar_that_is_not_the_pinned_one_is_never_kept(tmp_path, repository):
    folder, mirror = repository
    (folder / "org" / "a.jar").write_bytes(b"something else")

    with pytest.raises(GraphError, match="not the pinned one"):
        jars.classpath(tmp_path / "cache", mirror)
    assert not list((tmp_path / "cache" / "org").iterdir())
