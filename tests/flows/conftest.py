"""One `txsift serve`, and so one Prefect server, for all the tests of flows."""

import os
import signal
import tempfile

import pytest

from etl.simulate import simulate
from flows.orchestration.api import NO_ANALYTICS
from tests.etl.explorer import Explorer
from tests.processes import Served, login_of, start, survivors, until

# Prefect reads these on import.
_HOME = tempfile.TemporaryDirectory(prefix="prefect-")
os.environ.update(NO_ANALYTICS, PREFECT_HOME=_HOME.name, PREFECT_RUNNER_POLL_FREQUENCY="2")


@pytest.fixture(scope="session")
def elliptic(tmp_path_factory):
    """A small simulated chain in Elliptic's five files."""
    folder = tmp_path_factory.mktemp("elliptic")
    simulate(folder, steps=6, per_step=200)
    return folder


@pytest.fixture(scope="package")
def served(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    workspace = folder / "workspace"
    with Explorer() as explorer:
        settings = {
            **server.environment,
            "TXSIFT_WORKSPACE": workspace,
            "TXSIFT_ESPLORA_URL": explorer.url.replace("//", "//user:explorer-secret@"),
            "TXSIFT_SCRAPE_RATE": "none",
        }
        log = folder / "serve.log"
        with start(["txsift", "serve", "--every", "100000"], settings, log) as process:
            until(lambda: "Ctrl-C" in log.read_text(), process, log)
            yield Served(process, workspace, log, login_of(workspace), settings, explorer)
            os.killpg(process.pid, signal.SIGINT)
            process.wait(60)
    assert not [process.cmdline() for process in survivors(workspace)]


@pytest.fixture
def prefect(served, monkeypatch):
    """A client of the shared server, to which flows in this process report too."""
    from prefect import get_client, settings

    names = ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")
    for name in names:
        monkeypatch.setenv(name, served.login[name])
    with (
        settings.temporary_settings({getattr(settings, n): served.login[n] for n in names}),
        get_client(sync_client=True) as client,
    ):
        yield client
        from flows.orchestration.api import flush_events

        flush_events()
