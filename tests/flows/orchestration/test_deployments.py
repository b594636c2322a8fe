import json
import re
import stat
import threading
from dataclasses import replace

import httpx
import psutil
import pytest

from cypher.errors import TxsiftError
from etl.simulate import simulate
from etl.simulate.timeline import chain
from tests import chains
from tests.builders import rows, snapshot, wipe
from tests.etl.explorer import Explorer
from tests.payments import address, tag_file
from tests.processes import ROOT, artifacts, finish, latest_run, start, until

FLOWS = [
    f"txsift-{name}"
    for name in ("ingest", "scrape", "follow", "screen", "train", "pipeline", "monitor")
]


def begin(client, name, **parameters):
    deployment = client.read_deployment_by_name(name)
    return client.create_flow_run_from_deployment(deployment.id, parameters=parameters).id


def ending(client, run):
    until(lambda: client.read_flow_run(run).state.is_final())
    return client.read_flow_run(run).state


def logs(client, run):
    from prefect.client.schemas.filters import LogFilter

    found = client.read_logs(LogFilter(flow_run_id={"any_": [run]}))
    return "\n".join(line.message for line in found)


def test_six_deployments_have_described_parameters_and_no_secrets(prefect, served):
    deployments = {flow: prefect.read_deployment_by_name(f"{flow}/local") for flow in FLOWS}

    for deployment in deployments.values():
        assert deployment.description
        for name, field in deployment.parameter_openapi_schema["properties"].items():
            assert field["description"] and ("type" in field or "anyOf" in field), name
            assert not {"password", "url", "uri", "user"} & set(name.split("_"))
    assert [flow for flow in FLOWS if deployments[flow].schedules] == ["txsift-monitor"]


def test_the_server_is_on_loopback_behind_a_private_password(served):
    url = served.login["PREFECT_API_URL"]
    family = [me := psutil.Process(served.process.pid), *me.children(recursive=True)]
    hosts = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}

    assert hosts == {"127.0.0.1"}
    assert httpx.post(f"{url}/deployments/filter").status_code == 401
    assert httpx.get(url.removesuffix("api"), follow_redirects=True).status_code == 200
    for name in ("password", "login.sh"):
        assert stat.S_IMODE((served.workspace / "prefect" / name).stat().st_mode) == 0o600
    assert served.login["PREFECT_API_AUTH_STRING"] not in served.log.read_text()


def test_prefect_deployment_run_takes_files_to_a_report(prefect, served, graph, elliptic):
    own = {"model": "tests.ml.models.own:Threshold", "settings": {"power": 2}}
    parameters = json.dumps({"paths": [f"{elliptic} "], "until": 4, **own})
    command = ["prefect", "deployment", "run", "txsift-pipeline/local", "--params", parameters]

    done = finish([*command, "--watch"], served.login)

    assert done.returncode == 0, done.stdout + done.stderr + served.log.read_text()
    run = latest_run(prefect, "txsift-pipeline").id
    keys = {
        "loaded",
        "files",
        "graph",
        "audit",
        "metrics",
        "verdict",
        "alerts",
        "reasons",
        "report",
    }
    assert artifacts(prefect, run).keys() == {f"txsift-{key}" for key in keys}
    assert rows(graph, "MATCH (t:Tx) WHERE t.score IS NOT NULL RETURN t.step") == {(5,), (6,)}
    [report], shown = served.workspace.glob("runs/*/report.html"), artifacts(prefect, run)
    login = "ana", (served.workspace / "desk" / "password").read_text()
    link = re.search(r"\((http.*?)\)", shown["txsift-report"])[1]
    assert httpx.get(link, auth=login).content == report.read_bytes()
    lines = [row.values() for table in shown.values() if isinstance(table, list) for row in table]
    assert max(len(" ".join(map(str, line))) for line in lines) <= 70
    until(lambda: "Training on steps" in logs(prefect, run), seconds=30)


def test_the_train_flow_takes_the_graph_as_it_is(prefect, txsift, elliptic):
    from flows.pipeline import train

    txsift("load", elliptic)

    result = train(model="small-forest", until="last", alerts_per_step=5)

    assert result["evaluation"]["evaluated_on"] == "validation"
    assert result["drivers"]
    assert result["scores"]["alerts"] == 5 and result["report"].is_file()


def test_the_screen_flow_decides_and_fails_on_what_is_unknown(prefect, txsift, graph, tmp_path):
    from flows.pipeline import screen

    txsift("load", tag_file(tmp_path / "tags.csv", gang="scam"))
    assert [one.alert for one in screen([address("gang")])["results"]] == [True]
    with pytest.raises(TxsiftError, match=address("new")):
        screen([address("gang"), address("new")])
    shown = artifacts(prefect, latest_run(prefect, "txsift-screen").id)["txsift-screened"]
    assert [row["decision"] for row in shown] == ["Alert", "Unknown"]


def test_the_follow_flow_issues_the_alerts_of_new_blocks(trained, prefect, txsift, monkeypatch):
    from flows.pipeline import follow

    chains.use(trained)
    txs = chain(0, 6, 150)[720:780]
    with Explorer() as node:
        node.mine([[replace(tx, time=txs[0].time) for tx in txs]])
        monkeypatch.setenv("TXSIFT_NODE_URL", node.url)
        result = follow()

    shown = artifacts(prefect, latest_run(prefect, "txsift-follow").id)
    assert (result["blocks"], result["scored"]) == (1, 60)
    assert len(shown["txsift-alerts"]) == result["alerts"] > 0


@pytest.mark.long
def test_the_next_run_completes_a_crashed_ingest(prefect, served, graph, txsift, tmp_path):
    simulate(tmp_path / "data", steps=40, per_step=25)
    txsift("load", tmp_path / "data")
    whole = snapshot(graph)
    wipe(graph)
    paths = [str(tmp_path / "data")]

    with graph.writer():
        run = begin(prefect, "txsift-ingest/local", paths=paths)
        until(lambda: "Waiting for another writer" in served.log.read_text())
        assert not graph.read("graph/steps")
        [process] = [
            child
            for child in psutil.Process(served.process.pid).children(recursive=True)
            if any(
                c.raddr and f":{c.raddr.port}" in served.settings["TXSIFT_NEO4J_URI"]
                for c in child.net_connections()
            )
        ]
    until(lambda: graph.read("graph/steps"))
    process.kill()

    assert ending(prefect, run).is_crashed()
    assert snapshot(graph) != whole
    assert ending(prefect, begin(prefect, "txsift-ingest/local", paths=paths)).is_completed()
    assert snapshot(graph) == whole


@pytest.mark.long
def test_the_next_run_completes_a_cancelled_scrape(prefect, served, server, graph, tmp_path):
    from prefect.states import Cancelling

    txs, explorer, hanging = chain(1, 1, 40), served.explorer, threading.Event()
    explorer.add(txs)
    explorer.intercept = lambda _: (
        hanging.set() or (429, b"") if len(explorer.requests) > 20 else None
    )
    (tmp_path / "hashes.txt").write_text("\n".join(tx.hash for tx in txs))
    paths = [str(tmp_path / "hashes.txt")]

    run = begin(prefect, "txsift-scrape/local", paths=paths, hops=0)
    until(hanging.is_set)
    prefect.set_flow_run_state(run, Cancelling())
    assert ending(prefect, run).is_cancelled()

    explorer.intercept = lambda _: None
    again = begin(prefect, "txsift-scrape/local", paths=paths, hops=0)
    assert ending(prefect, again).is_completed()
    assert rows(graph, "MATCH (t:Tx) RETURN t.hash") == {(tx.hash,) for tx in txs}
    said = logs(prefect, run) + logs(prefect, again) + served.log.read_text()
    assert "explorer-secret" not in said and server.password not in said


def test_a_task_retries_when_the_network_fails_but_not_on_a_wrong_login_or_a_faulty_file(
    prefect, txsift, tmp_path, monkeypatch, caplog
):
    from cypher.errors import InputError
    from etl.scrape import ScrapeError
    from flows import pipeline
    from flows.orchestration import loading_tasks, retries

    at_once = loading_tasks.scrape.with_options(retry_delay_seconds=0)
    monkeypatch.setattr(loading_tasks, "scrape", at_once)
    monkeypatch.setattr(retries.log, "handlers", [caplog.handler])
    monkeypatch.setattr(retries.log, "propagate", False)
    txs = chain(2, 1, 5)
    (tmp_path / "hashes.txt").write_text("\n".join(tx.hash for tx in txs))
    with Explorer(txs) as explorer:
        monkeypatch.setenv("TXSIFT_ESPLORA_URL", explorer.url)
        monkeypatch.setenv("TXSIFT_SCRAPE_RATE", "none")
        explorer.first((401, b""))
        with pytest.raises(ScrapeError, match="401"):
            pipeline.scrape([tmp_path / "hashes.txt"])
        assert "This attempt failed" not in caplog.text
    with pytest.raises(ScrapeError):  # the explorer has stopped
        pipeline.scrape([tmp_path / "hashes.txt"])
    attempts = caplog.text.count("This attempt failed")
    assert attempts >= 3

    (tmp_path / "labels.csv").write_text("id,label\n1,perhaps\n")
    with pytest.raises(InputError, match="row 2"):
        pipeline.ingest([tmp_path / "labels.csv"])
    assert caplog.text.count("This attempt failed") == attempts


@pytest.mark.long
def test_prefect_yaml_deploys_to_a_work_pool(prefect, served, server, graph, elliptic, tmp_path):
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    prefect.create_work_pool(
        WorkPoolCreate(name="txsift", type="process", base_job_template=template)
    )
    command = ["prefect", "--no-prompt", "deploy", "--all", "--prefect-file", ROOT / "prefect.yaml"]
    done = finish(command, served.login, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(prefect.read_deployment_by_name(f"{flow}/pool") for flow in FLOWS)
    prefect.delete_deployment(prefect.read_deployment_by_name("txsift-monitor/pool").id)

    run = begin(prefect, "txsift-ingest/pool", paths=[str(elliptic)])
    command = ["prefect", "worker", "start", "--pool", "txsift", "--run-once"]
    done = finish(command, served.login | server.environment, cwd=tmp_path)

    assert ending(prefect, run).is_completed(), done.stdout + done.stderr
    assert len(graph.steps()) == 6
    assert (tmp_path / "txsift-workspace").is_dir()


def test_serve_uses_the_users_own_servers_and_keeps_the_schedule(
    prefect, served, server, graph, tmp_path
):
    """The arrangement of docker/compose.yaml, as three processes."""
    workspace, log = tmp_path / "mine", tmp_path / "log"
    (workspace / "inbox").mkdir(parents=True)
    (workspace / "inbox" / "hashes.txt").write_text("a" * 64)
    settings = {**server.environment, **served.login, "TXSIFT_WORKSPACE": workspace}

    with start(["txsift", "serve", "--name", "own", "--every", "0.1"], settings, log) as serve:
        until(lambda: re.search("Flow run .* Completed", log.read_text()), serve, log)
        serve.terminate()
        serve.wait(60)

    assert "wait for an export" in log.read_text()
    assert not (workspace / "prefect").exists() and not (workspace / "neo4j").exists()
    assert prefect.read_deployment_by_name("txsift-monitor/own").paused


def test_a_second_serve_in_one_workspace_is_refused(served):
    done = finish(["txsift", "serve"], served.settings)

    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "already running" in done.stderr
