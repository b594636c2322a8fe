"""What can be checked of docker/ without an engine."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest

from flows.settings import Settings
from tests.processes import ROOT

PASSWORDS = {"NEO4J_PASSWORD": "graph-secret", "PREFECT_PASSWORD": "flow-secret"}


def compose_config(passwords):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if subprocess.run(" ".join([*compose, "version"]), shell=True, capture_output=True).returncode:
        pytest.skip("needs Docker Compose")
    return subprocess.run(
        [*compose, "--env-file", os.devnull, "config", "--format", "json"],
        cwd=ROOT / "docker",
        env={"PATH": os.environ["PATH"], "HOME": os.environ.get("HOME", ""), **passwords},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("lacking", PASSWORDS)
def test_there_is_no_default_password(lacking):
    done = compose_config({**PASSWORDS, lacking: ""})

    assert done.returncode and lacking in done.stderr


def test_services_are_checked_kept_and_on_loopback():
    done = compose_config(PASSWORDS)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]

    ports = {(p["host_ip"], p["target"]) for s in services.values() for p in s.get("ports", [])}
    assert ports == {("127.0.0.1", port) for port in (4200, 7474, 7687, 8750)}
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert "volume" in {mount["type"] for mount in service["volumes"]}
    ours, neo4j, prefect = (services[s]["environment"] for s in ("txsift", "neo4j", "prefect"))
    assert neo4j["NEO4J_AUTH"] == f"neo4j/{ours['TXSIFT_NEO4J_PASSWORD']}"
    for setting in ("dbms_fleet__manager", "server_fleet__discovery", "server_http_x__forward"):
        assert neo4j[f"NEO4J_{setting}_enabled"] == "false"
    assert prefect["PREFECT_SERVER_API_AUTH_STRING"] == ours["PREFECT_API_AUTH_STRING"]
    known = {f"TXSIFT_{name}".upper() for name in Settings.model_fields}
    assert {name for name in ours if name.startswith("TXSIFT_")} <= known


def test_the_build_context_holds_all_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    lines = (ROOT / "docker" / "Dockerfile.dockerignore").read_text().splitlines()

    needed = {project["project"]["readme"], *wheel["packages"], *wheel.get("force-include", ())}
    assert needed <= {line[1:] for line in lines if line.startswith("!")}
