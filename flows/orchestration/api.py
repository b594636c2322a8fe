"""The Prefect API that flows report to: the user's, or a server that ends with this process.

Prefect reads its settings once, on import, so nothing here imports it before they are set.
"""

import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from cypher.errors import TxsiftError
from cypher.support.files import write_private
from cypher.support.ports import listen
from flows.settings import Settings

NO_ANALYTICS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
USUAL_PORT = 4200
START_SECONDS = 300


@dataclass(frozen=True)
class Api:
    """`log` is our own server's output, and `login` a shell file that points `prefect` at it."""

    url: str
    log: Path | None = None
    login: Path | None = None

    def await_ready(self) -> None:
        import httpx
        from prefect import get_client

        try:
            if self.log:  # the socket already listens, so this returns once the server is up
                httpx.get(f"{self.url}/health", timeout=START_SECONDS, trust_env=False)
            with get_client(sync_client=True) as client:
                client.hello()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if self.log:
                last_line = self.log.read_text().strip().rpartition("\n")[2]
                raise TxsiftError(f"Prefect's server did not start: {last_line[:300]}") from error
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (
                401,
                403,
            ):
                cause = "refused the login; check PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
            else:
                cause = "does not answer; start it, or unset PREFECT_API_URL"
            raise TxsiftError(f"The Prefect server that PREFECT_API_URL names {cause}.") from error

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns a failure of this API during a flow into a message for the user."""
        import httpx

        try:
            yield
        except httpx.HTTPError as error:
            if self.log:
                cause = "Prefect's server failed; check that the workspace's disk is not full"
            else:
                cause = "Lost the Prefect server that PREFECT_API_URL names; check that it is up"
            raise TxsiftError(f"{cause}, and run the command again.") from error


@contextmanager
def open_api(settings: Settings, persistent: bool = False) -> Iterator[Api]:
    """Point Prefect at an API. Our own server is still starting when the block begins.

    A `persistent` one has the dashboard and the scheduler, and keeps its history in the workspace.
    """
    os.environ.update(NO_ANALYTICS)
    with ExitStack() as stack:
        if url := os.environ.get("PREFECT_API_URL"):
            api = Api(url)
        else:
            api = stack.enter_context(_own_server(settings, persistent))
        stack.callback(flush_events)
        yield api


@contextmanager
def _own_server(settings: Settings, persistent: bool) -> Iterator[Api]:
    with ExitStack() as stack:
        if persistent:
            home = settings.path("prefect")
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(home / "server.lock", timeout=5))
            except Timeout:
                raise TxsiftError("`txsift serve` is already running in this workspace.") from None
        else:
            temporary = TemporaryDirectory(prefix="prefect-", dir=settings.scratch)
            home = Path(stack.enter_context(temporary))
        with listen(USUAL_PORT if persistent else 0) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            api = Api(url, home / "server.log", home / "login.sh")
            _configure(home, url)
            with (home / "server.log").open("w") as log:
                # A session of its own: after Ctrl-C, the flow still has its end to report.
                server = subprocess.Popen(
                    [
                        sys.executable,
                        "-P",
                        "-m",
                        "flows.orchestration.server",
                        f"{listener.fileno()}",
                    ]
                    + ["--temporary"] * (not persistent),
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    pass_fds=[listener.fileno()],
                    start_new_session=True,
                )
        try:
            yield api
        finally:
            if not persistent:
                server.kill()
            # Closes its standard input, which stops it. Unlike `with`, this waits after Ctrl-C too.
            server.communicate()


def _configure(home: Path, url: str) -> None:
    """Set the environment of this process and its children, and write it for other shells."""
    password = home / "password"
    if not password.exists():
        write_private(password, f"txsift:{secrets.token_hex(16)}")
    login = {
        **NO_ANALYTICS,
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": url,
        "PREFECT_API_AUTH_STRING": password.read_text().strip(),
    }
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in login.items())
    write_private(home / "login.sh", "".join(lines))
    for name in ("PREFECT_API_KEY", "PREFECT_PROFILE", "PREFECT_API_DATABASE_CONNECTION_URL"):
        os.environ.pop(name, None)
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ.update(
        login,
        PREFECT_SERVER_API_AUTH_STRING=login["PREFECT_API_AUTH_STRING"],
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{home / 'prefect.db'}",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        no_proxy=",".join(filter(None, [no_proxy, "127.0.0.1"])),
    )


def flush_events() -> None:
    """Prefect would do this at exit, when our server is gone, and then wait for it."""
    if "prefect.flow_engine" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        for worker in (EventsWorker, APILogWorker):
            worker.drain_all(timeout=10)
