"""Browser's kit, deployments and the desk on a Neo4j and a Prefect that txsift did not start."""

import json
import re
import signal
import subprocess
from contextlib import suppress

import httpx
import pytest
from neo4j import GraphDatabase

from cypher.graph import connect
from cypher.server import jars, process
from cypher.server import java as neo4j_java
from cypher.support.ports import listen
from flows.orchestration.api import NO_ANALYTICS
from flows.settings import Settings
from tests.browser import COLOURS, browser_page, draw_a_favourite, drop_files, log_in
from tests.builders import rows, wipe
from tests.processes import ROOT, finish, start, survivors, until

pytestmark = pytest.mark.slow

PASSWORD = "the-owners-password"


def free_port():
    with listen(0) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def neo4j(tmp_path_factory):
    """A Neo4j 5.26 with its own Browser, and none of txsift's settings."""
    home, bolt, http = tmp_path_factory.mktemp("neo4j"), free_port(), free_port()
    with pytest.MonkeyPatch.context() as old:
        old.setattr(jars, "LOCK", ROOT / "tests" / "data" / "neo4j-5.26.lock")
        path = jars.classpath(mirror=Settings().maven_mirror)
    for folder in ("conf", "logs", "web"):
        (home / folder).mkdir()
    (home / "conf" / "neo4j.conf").write_text(
        f"server.bolt.listen_address=127.0.0.1:{bolt}\nserver.http.listen_address=127.0.0.1:{http}\n"
        "dbms.usage_report.enabled=false\nclient.allow_telemetry=false\n"
        "server.memory.pagecache.size=100m\ndb.tx_log.preallocate=false\n"
    )
    main = ["org.neo4j.server.CommunityEntryPoint", f"--home-dir={home}", "--console-mode"]
    command = neo4j_java.command(path, *process._FLAGS, "-Xmx1g", *main)
    log, uri = home / "logs" / "console.log", f"bolt://127.0.0.1:{bolt}"
    with (
        log.open("w") as console,
        subprocess.Popen([*command, f"--config-dir={home / 'conf'}"], stdout=console) as java,
    ):
        try:
            until(lambda: " Started." in log.read_text(), java, log)
            with GraphDatabase.driver(uri, auth=("neo4j", "neo4j")) as driver:
                change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
                driver.execute_query(change, new=PASSWORD, database_="system")
            yield {
                "TXSIFT_NEO4J_URI": uri,
                "TXSIFT_NEO4J_PASSWORD": PASSWORD,
                "TXSIFT_BROWSER_URL": f"http://127.0.0.1:{http}/browser/?dbms=bolt://neo4j@127.0.0.1:{bolt}",
            }
        finally:
            java.kill()


@pytest.fixture
def graph(neo4j):
    with connect(neo4j["TXSIFT_NEO4J_URI"], "neo4j", PASSWORD) as graph:
        wipe(graph)
        yield graph


@pytest.mark.long
def test_its_browser_takes_the_style_and_the_saved_queries(
    neo4j, graph, chromium, invoke, monkeypatch
):
    for name, value in neo4j.items():
        monkeypatch.setenv(name, value)
    said = invoke("db", "browser").stdout
    assert neo4j["TXSIFT_NEO4J_URI"] in said and PASSWORD not in said

    with browser_page(graph, chromium, stays_local=False) as page:
        page.goto(neo4j["TXSIFT_BROWSER_URL"])
        log_in(page, PASSWORD)
        drop_files(page, said.split()[-2:])
        assert draw_a_favourite(page) == COLOURS


@pytest.mark.long
def test_a_deployment_runs_and_the_desk_takes_a_verdict(neo4j, graph, elliptic, tmp_path):
    port, workspace = free_port(), tmp_path / "workspace"
    api = f"http://127.0.0.1:{port}/api"
    client = {**NO_ANALYTICS, "PREFECT_API_URL": api, "PREFECT_API_AUTH_STRING": "owner:secret"}
    theirs = {
        "PREFECT_HOME": tmp_path / "prefect",
        "PREFECT_SERVER_API_AUTH_STRING": "owner:secret",
    }
    ours = client | neo4j | {"TXSIFT_WORKSPACE": workspace, "TXSIFT_DESK_PASSWORD": "desk"}
    server = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"]
    log = tmp_path / "serve.log"

    def is_up():
        with suppress(httpx.HTTPError):
            return httpx.get(f"{api}/health").is_success

    with start(server, NO_ANALYTICS | theirs, tmp_path / "prefect.log") as prefect:
        until(is_up, prefect, tmp_path / "prefect.log")
        with start(["txsift", "serve", "--every", 0, "--name", "ours"], ours, log) as serve:
            until(lambda: "Ctrl-C" in log.read_text(), serve, log)
            parameters = json.dumps({"paths": [f"{elliptic}"], "model": "small-forest"})
            command = ["prefect", "deployment", "run", "txsift-pipeline/ours", "--watch"]
            done = finish([*command, "--params", parameters], client)
            assert done.returncode == 0, done.stdout + done.stderr + log.read_text()

            url = re.search(r"The desk is at (\S+)", log.read_text())[1]
            with httpx.Client(base_url=url, auth=("ana", "desk"), timeout=60) as desk:
                [first, *_] = until(lambda: desk.get("/api/alerts").json()["groups"])[0]["alerts"]
                assert desk.get("/transaction", params={"id": first["id"]}).is_success
                desk.post("/api/decisions", json={"transaction": first["id"], "decision": "licit"})
                until(lambda: rows(graph, "MATCH (r:LabelRecord {author: 'ana'}) RETURN r.class"))
            serve.send_signal(signal.SIGINT)
            serve.wait(60)
        assert is_up() and graph.steps()
    assert not (workspace / "neo4j").exists() and not (workspace / "prefect").exists()
    assert not survivors(workspace)
