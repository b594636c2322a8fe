"""A workspace that release 0.1.0 wrote, and the Neo4j 5.26 that it ran."""

import json
import signal
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

from cypher.explore import NAMES, saved
from cypher.server import jars, process
from cypher.server import java as neo4j_java
from cypher.server.sharing import release
from cypher.support.ports import listen
from flows.settings import Settings
from flows.workspace import open_graph, open_login
from tests.builders import rows
from tests.etl.explorer import Explorer
from tests.processes import until

pytestmark = pytest.mark.slow

DATA = Path(__file__).parents[2] / "data"
LABELS = """MATCH (t:Illicit|Licit)
    RETURN t.id, CASE WHEN t:Illicit THEN 'illicit' ELSE 'licit' END, t.corrected IS NOT NULL, 1"""
RECORDS = "MATCH (r)-[:LABELS]->(t) RETURN t.id, r.class, NOT r.published, count(*)"
DIE_AFTER_TWO_STEPS = """
import os
from cypher.graph import Graph
from flows.workspace import open_graph

write, done = Graph.write, []

def write_and_die(graph, name, **values):
    write(graph, name, **values)
    done.append(name)
    if done.count("labels/migrate") == 2:
        os.kill(os.getpid(), 9)

Graph.write = write_and_die
open_graph().__enter__()
"""


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The folder that data/make_format_1.py filled. Its workspace is the one in use."""
    with tarfile.open(DATA / "format-1.tar.zst") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def old_server(released, monkeypatch):
    """Neo4j 5.26 on that workspace, as `txsift db start` of 0.1.0 leaves it."""
    home = (released / "workspace" / "neo4j").resolve()
    with monkeypatch.context() as old:
        old.setattr(jars, "LOCK", DATA / "neo4j-5.26.lock")
        path = jars.classpath(mirror=Settings().maven_mirror)
    with listen(0) as one, listen(0) as other:
        bolt, http = one.getsockname()[1], other.getsockname()[1]
    conf = home / "conf" / "neo4j.conf"
    conf.write_text(conf.read_text().replace(":7687", f":{bolt}").replace(":7474", f":{http}"))
    (home / "logs").mkdir()
    main = ["org.neo4j.server.CommunityEntryPoint", f"--home-dir={home}", "--console-mode"]
    command = neo4j_java.command(
        path, *process._FLAGS, "-Xmx1g", *main, f"--config-dir={conf.parent}"
    )
    with (
        (home / "logs" / "console.log").open("w") as console,
        subprocess.Popen(command, stdout=console, stderr=console) as java,
    ):
        try:
            server = process.Neo4jProcess(java.pid, bolt, http)
            until(lambda: process.serves(server, home))
            (home / "server.json").write_text(json.dumps(asdict(server)))
            process.await_ready(home)
            yield server
        finally:
            java.kill()
            release(home)


def version(graph):
    return graph.driver.get_server_info().agent


def assert_whole(folder, txsift):
    """The counts, the saved run's scores and its open alerts are those that 0.1.0 printed."""
    assert json.loads(txsift("stats", "--json").stdout) == json.loads(
        (folder / "stats.json").read_text()
    )
    assert txsift("ml", "score", "--steps", "all", "--out", "again.csv").exit_code == 0
    then, now = (
        pd.read_csv(name, index_col="id").sort_index() for name in ("scores.csv", "again.csv")
    )
    with open_graph() as graph:
        then.loc[[id for id, *_ in rows(graph, LABELS)], "alert"] = 0
    pd.testing.assert_frame_equal(now[["score", "alert"]], then[["score", "alert"]], atol=1e-6)


@contextmanager
def open_graph_after_a_killed_migration():
    with open_login(Settings()):
        killed = subprocess.run([sys.executable, "-c", DIE_AFTER_TWO_STEPS])
        assert killed.returncode == -signal.SIGKILL
        with open_graph() as graph:
            yield graph


def test_a_workspace_whose_server_was_killed_opens_whole(released, invoke):
    password = (released / "workspace" / "neo4j" / "password").read_text()
    stored = pd.read_csv("scores.csv")
    (released / "workspace").chmod(0o755)

    with open_graph_after_a_killed_migration() as graph, Explorer([]) as explorer:
        assert rows(graph, RECORDS) == rows(graph, LABELS) != set()
        cleared = {(key, "licit", True, 1) for key in pd.read_csv("cleared.csv")["hash"]}
        assert cleared <= rows(graph, RECORDS)
        scores = dict(rows(graph, "MATCH (t:Tx) RETURN t.id, t.score"))
        assert scores == pytest.approx(dict(zip(stored["id"], stored["score"], strict=True)))
        assert_whole(released, invoke)
        assert invoke("ml", "eval", "--run", min(Path("workspace/runs").iterdir())).exit_code == 0

        # The file that first called them illicit does not undo their correction.
        assert invoke("load", "workspace/inbox/history").exit_code == 0
        assert {case[:3] for case in cleared} <= {row[:3] for row in rows(graph, LABELS)}

        # The explorer knows nothing, so only the cache can bring these back.
        scraped = Path("scraped.txt").read_text().split()
        assert invoke("remove", *scraped).exit_code == 0
        assert (
            invoke("scrape", "scraped.txt", "--esplora", explorer.url, "--hops", 0).exit_code == 0
        )
        assert rows(graph, "MATCH (t:Tx) RETURN count(t)") == {(len(stored),)}
    assert (released / "workspace" / "neo4j" / "password").read_text() == password
    assert (released / "workspace").stat().st_mode & 0o777 == 0o700


@pytest.mark.long
def test_neo4j_5_serves_as_a_users_own_and_is_replaced_as_the_workspaces(
    released, old_server, invoke, monkeypatch
):
    home = released / "workspace" / "neo4j"
    with monkeypatch.context() as own:
        own.setenv("TXSIFT_NEO4J_URI", old_server.uri)
        own.setenv("TXSIFT_NEO4J_PASSWORD", (home / "password").read_text())
        last = pd.read_csv("scores.csv")["step"].max()
        assert invoke("remove", "--step", last).exit_code == 0
        assert invoke("load", "workspace/inbox/history").exit_code == 0
        assert invoke("load", "cleared.csv").exit_code == 0
        with Explorer([]) as explorer:
            assert (
                invoke("scrape", "scraped.txt", "--esplora", explorer.url, "--hops", 0).exit_code
                == 0
            )
        assert_whole(released, invoke)
        with open_graph() as graph:
            assert version(graph).startswith("Neo4j/5.26")
            assert all(saved(name).table(graph)[0] for name in NAMES)

    with open_graph() as graph:
        assert version(graph).startswith("Neo4j/2026")
        assert_whole(released, invoke)
    assert not process.serves(old_server, home)
    assert process.find(home), "`db start` still holds"
