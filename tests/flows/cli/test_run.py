import json
import os
import shutil
import signal

import httpx
import pandas as pd
import psutil
import pytest

from etl.simulate import simulate
from tests.builders import rows
from tests.processes import artifacts, finish, latest_run, start, survivors, until

QUICK = ("--model", "small-forest")


@pytest.mark.long
def test_demo_keeps_to_itself_and_says_that_it_is_simulated(tmp_path, server, graph, served):
    workspace = tmp_path / "mine"
    settings = {**server.environment, **served.login, "TXSIFT_WORKSPACE": workspace}
    done = finish(["txsift", "demo"], settings | {"TXSIFT_HEAP_MB": 1000}, cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert not any(word in done.stderr.lower() for word in ("traceback", "warning", "error"))
    assert "SIMULATED DATA" in done.stdout and "ranks better than chance" in done.stdout
    [report] = workspace.glob("demo/runs/*/report.html")
    assert done.stdout.split()[-1] == str(report)
    assert "on simulated data" in report.read_text()
    assert [path.name for path in workspace.iterdir()] == ["demo"]
    assert rows(graph, "MATCH (n) RETURN count(n)") == {(0,)}
    assert not list((workspace / "demo" / "scratch").iterdir())
    until(lambda: not survivors(workspace), seconds=10)


def test_run_goes_from_files_to_a_report_and_alerts_in_the_graph(txsift, prefect, graph, elliptic):
    done = txsift("run", elliptic, *QUICK, "--json")

    assert done.exit_code == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["counts"] == json.loads(txsift("stats", "--json").stdout)
    assert result["audit"] == json.loads(txsift("audit", "--json").stdout)
    assert result["evaluation"] == json.loads(txsift("ml", "eval", "--json").stdout)
    assert list(result["seconds"]) == [
        *("start", "load", "count", "train", "audit", "evaluate", "explain", "score", "report")
    ]
    scores = pd.read_csv(result["scores"]["file"], dtype={"id": str})
    alerts = {(name,) for name in scores.loc[scores["alert"] == 1, "id"]}
    assert alerts and alerts == rows(graph, "MATCH (t:Tx {alert: true}) RETURN t.id")
    shown = artifacts(prefect, latest_run(prefect, "txsift-pipeline").id)
    assert {"what": "transactions", "count": 1200} in shown["txsift-graph"]
    assert shown["txsift-alerts"][0]["score"] == round(scores["score"].max(), 4)
    assert shown["txsift-verdict"].startswith(result["evaluation"]["verdict"][0])


def test_one_step_needs_the_random_split_which_is_called_optimistic(txsift, prefect, tmp_path):
    simulate(tmp_path / "one", steps=1, per_step=500)

    refused = txsift("run", tmp_path / "one", *QUICK)
    assert refused.exit_code == 2
    assert "--split random" in refused.stderr.splitlines()[-1]
    assert "optimistic" in txsift("run", tmp_path / "one", *QUICK, "--split", "random").stdout


def test_the_three_kaggle_files_give_a_forest_and_advice(txsift, prefect, elliptic, tmp_path):
    shutil.copytree(elliptic, tmp_path / "three", ignore=shutil.ignore_patterns("*Addr*"))

    done = txsift("run", tmp_path / "three", "--model", "magnn+forest")

    assert done.exit_code == 0, done.stderr
    said = " ".join(done.stdout.split())
    assert "MAGNN" in said and "txsift fetch" in said
    shown = artifacts(prefect, latest_run(prefect, "txsift-pipeline").id)["txsift-graph"]
    assert not [row for row in shown if "metapaths" in row["what"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["missing"], "no such file"), (["--model", "oracle"], "there is no model 'oracle'")],
)
def test_a_mistake_is_refused_before_anything_loads(
    txsift, prefect, graph, elliptic, arguments, cause
):
    done = txsift("run", elliptic, *arguments)

    [line] = done.stderr.splitlines()
    assert done.exit_code == 2 and cause in line
    assert not graph.steps()


def test_a_prefect_server_that_refuses_the_login_is_one_line(txsift, prefect, elliptic):
    from prefect import settings

    with settings.temporary_settings({settings.PREFECT_API_AUTH_STRING: "txsift:wrong"}):
        done = txsift("run", elliptic)

    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)
    assert "PREFECT_API_AUTH_STRING" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_server(tmp_path, server, graph, elliptic, ending):
    workspace, log = tmp_path / "mine", tmp_path / "log"
    settings = {**server.environment, "TXSIFT_WORKSPACE": workspace}
    # Held up at the lock, so that the signal never lands in the import of a compiled library.
    with graph.writer(), start(["txsift", "run", elliptic], settings, log) as run:
        until(lambda: "Waiting for another writer" in log.read_text(), run, log)
        [child] = psutil.Process(run.pid).children()
        [(host, port)] = {c.laddr for c in child.net_connections() if c.status == "LISTEN"}
        assert host == "127.0.0.1"
        assert httpx.post(f"http://{host}:{port}/api/flows/filter").status_code == 401

        os.killpg(run.pid, ending)
        assert run.wait(60) != 0
        until(lambda: not survivors(workspace), seconds=30)

    assert "Traceback" not in log.read_text()
    assert not list(workspace.glob("scratch/*/prefect-*"))
