"""Programs that tests run as a user would, and the proof that none is left behind."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.etl.explorer import Explorer

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Served:
    process: subprocess.Popen
    workspace: Path
    log: Path
    login: dict
    settings: dict
    explorer: Explorer


def login_of(workspace):
    """The variables that `txsift serve` leaves for Prefect's own commands."""
    lines = (workspace / "prefect" / "login.sh").read_text().splitlines()
    return dict(shlex.split(line)[1].split("=", 1) for line in lines)


def _program(arguments, settings):
    # Fixtures, and commands that ran in this process, may have set these.
    ours = ("TXSIFT_", "PREFECT_API", "PREFECT_LOGGING")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(ours) or name == "TXSIFT_MAVEN_MIRROR"
    }
    environment |= {"PYTHONUNBUFFERED": "1", "TXSIFT_LINGER_SECONDS": "0"}
    environment |= {name: str(value) for name, value in settings.items()}
    program = Path(sys.executable).with_name(arguments[0])
    return {"args": [program, *map(str, arguments[1:])], "env": environment}


def finish(arguments, settings, cwd=None):
    program = _program(arguments, settings)
    return subprocess.run(**program, cwd=cwd, capture_output=True, text=True, timeout=900)


@contextmanager
def start(arguments, settings, log, cwd=None):
    """In a process group of its own, as from a shell. Killed at the end, with its children."""
    with log.open("w") as out:
        program = _program(arguments, settings)
        process = subprocess.Popen(**program, cwd=cwd, stdout=out, stderr=out, process_group=0)
    try:
        yield process
    finally:
        if process.poll() is None:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def until(condition, process=None, log=None, seconds=300):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        alive = process is None or process.poll() is None
        assert alive and time.monotonic() < deadline, log and log.read_text()
        time.sleep(0.05)
    return value


def survivors(workspace):
    """The living processes that were started for this workspace, or one within it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            theirs = process.environ().get("TXSIFT_WORKSPACE", "")
            if theirs.startswith(str(workspace)) and process.pid != os.getpid():
                found.append(process)
    return found


def artifacts(client, flow_run_id):
    """A flow run's artifacts by key; a table is a list of rows."""
    from prefect.client.schemas.filters import ArtifactFilter

    found = client.read_artifacts(
        artifact_filter=ArtifactFilter(flow_run_id={"any_": [flow_run_id]})
    )
    return {a.key: json.loads(a.data) if a.type == "table" else a.data for a in found}


def latest_run(client, flow):
    from prefect.client.schemas.filters import FlowFilter, FlowRunFilter

    runs = client.read_flow_runs(
        flow_filter=FlowFilter(name={"any_": [flow]}),
        flow_run_filter=FlowRunFilter(start_time={"is_null_": False}),
        sort="START_TIME_DESC",
    )
    return runs[0]
