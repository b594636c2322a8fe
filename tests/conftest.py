import io
import os
import shutil
import signal
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from cypher.graph import connect
from cypher.server.process import Options, password_file
from cypher.server.sharing import running
from flows import cli
from tests.builders import wipe

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    # Shrinking a failure on a real Neo4j can take longer than CI allows.
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")
# A test run that was started in the background ignores Ctrl-C, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)
# A single test's server ends before Java's optimising compiler would repay its time.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
# Two workers run side by side, and each library's idle threads would spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"server", "chromium"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)
        # One worker runs a whole group, so its fixtures are made only once.
        group = "served" if "served" in item.fixturenames else item.nodeid.split("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


@dataclass(frozen=True)
class Login:
    uri: str
    password: str
    browser: str

    @property
    def environment(self):
        return {"TXSIFT_NEO4J_URI": self.uri, "TXSIFT_NEO4J_PASSWORD": self.password}


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """No test may reach the developer's own workspace or servers."""
    for name in os.environ.keys() - {"TXSIFT_MAVEN_MIRROR"}:
        if name.startswith(("TXSIFT_", "PREFECT_API")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TXSIFT_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.setenv("TXSIFT_LINGER_SECONDS", "0")


@pytest.fixture(scope="session")
def server(tmp_path_factory, worker_id):
    """One real Neo4j for each worker. Without workers, TXSIFT_TEST_WORKSPACE names one to reuse."""
    reused = worker_id == "master" and os.environ.get("TXSIFT_TEST_WORKSPACE")
    home = Path(reused or tmp_path_factory.mktemp("server")) / "neo4j"
    (home / "conf").mkdir(parents=True, exist_ok=True)
    # Each test changes the graph's size many times over, and Neo4j would plan each query again.
    (home / "conf" / "extra.conf").write_text("dbms.cypher.min_replan_interval=1h\n")
    options = Options(1500, 256, os.environ.get("TXSIFT_MAVEN_MIRROR"))
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("JAVA_TOOL_OPTIONS")
            started = stack.enter_context(running(home, options))
        yield Login(started.uri, password_file(home).read_text(), started.browser)


@pytest.fixture
def graph(server):
    """An empty graph."""
    with connect(server.uri, "neo4j", server.password) as graph:
        wipe(graph)
        yield graph
        wipe(graph)


@pytest.fixture(scope="session")
def trained(server, tmp_path_factory):
    """The folder of a default run, on the first four steps of `chain(0, 6, 150)`."""
    from etl.files import read_all
    from etl.load import load
    from etl.options import LoadOptions
    from etl.simulate.formats import write_export
    from etl.simulate.timeline import chain
    from etl.tables import staged
    from ml.options import TrainOptions
    from ml.store import open_store
    from ml.training import train

    folder = tmp_path_factory.mktemp("trained")
    write_export(folder, chain(0, 6, 150)[:600])
    with connect(server.uri, "neo4j", server.password) as graph, staged() as tables:
        wipe(graph)
        read_all([folder], tables)
        load(graph, tables, LoadOptions())
        with open_store(graph) as store:
            run = train(graph, store, folder / "runs", TrainOptions(until="last", compare=False))
        wipe(graph)
    return run.folder


@pytest.fixture
def txsift(invoke, server, graph, monkeypatch):
    """Runs a command line in this process, on `graph`."""
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return invoke


@pytest.fixture
def invoke():
    """Runs a command line in this process, on the graph that the environment names."""

    def run(*arguments):
        with (
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
            pytest.raises(SystemExit) as ending,
        ):
            cli.invoke([str(argument) for argument in arguments])
        return Outcome(ending.value.code or 0, out.getvalue(), err.getvalue())

    return run


@pytest.fixture
def chromium():
    """A headless browser."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
        program = shutil.which("chromium") or shutil.which("google-chrome") or shutil.which(own)
        if not program:
            pytest.skip("needs Chromium; run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip(
            "needs the Elliptic data in ../shared, which its licence keeps out of this tree"
        )
    return folder


@pytest.fixture
def few_trees(monkeypatch):
    import lightgbm

    train = lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda given, data, n: train(given, data, min(n, 40)))
