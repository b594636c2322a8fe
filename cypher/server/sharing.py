"""One server for all the commands in a workspace, which stops a while after the last has ended.

A command holds a locked file in users/ while it needs the server. The system drops that lock
however the command ends, so a watchdog can tell when the server is unused, and stop it.
"""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cypher.errors import GraphError
from cypher.server import process
from cypher.server.process import Neo4jProcess, Options


@contextmanager
def running(home: Path, options: Options | None = None) -> Iterator[Neo4jProcess]:
    """The server of the folder `home`, started if it is not running."""
    options = options or Options()
    with reserved(home, options) as start:
        yield start()


@contextmanager
def reserved(home: Path, options: Options) -> Iterator[Callable[[], Neo4jProcess]]:
    """Gives a function that starts the server. Whoever starts it, it stays up for the block."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    home = home.resolve()
    lease = FileLock(home / "users" / f"{uuid.uuid4().hex}.lock", thread_local=False)

    def start() -> Neo4jProcess:
        with _start_stop_lock(home):
            return _ensure_started(home, options, not _has_users(home, lease))

    try:
        with _start_stop_lock(home):
            lease.acquire()
        yield start
    except GraphError as error:
        if cause := process.exhausted_resource(home):
            raise GraphError(cause) from error
        raise
    finally:
        with suppress(OSError):  # a full disk must not keep the server up
            seconds = 0 if process.exhausted_resource(home) else options.linger_seconds
            (home / "linger").touch()  # its time is when the server may stop
            os.utime(home / "linger", (time.time() + seconds,) * 2)
        lease.release()
        _stop_if_unused(home)


def is_new(home: Path) -> bool:
    """Whether it has no database yet."""
    return not (home / "data").exists()


@contextmanager
def before_first_start(home: Path) -> Iterator[bool]:
    """Gives `is_new`. No server starts during the block."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _start_stop_lock(home):
        yield is_new(home)


def keep(home: Path, options: Options | None = None) -> Neo4jProcess:
    """Start the server, and leave it up until `release`."""
    with running(home, options) as server:
        (home / "keep").touch()
        (home / "released").unlink(missing_ok=True)
    return server


def release(home: Path) -> bool:
    """Undo `keep`. Returns False if a command still uses the server; the last one will stop it."""
    (home / "keep").unlink(missing_ok=True)
    (home / "linger").unlink(missing_ok=True)
    with suppress(OSError):
        (home / "released").touch()
    return not home.exists() or _stop_if_unused(home.resolve())


def _start_stop_lock(home: Path, wait: bool = True) -> FileLock:
    return FileLock(home / "turn.lock", blocking=wait)


def _ensure_started(home: Path, options: Options, only_user: bool) -> Neo4jProcess:
    """`only_user` means that no other command is using the server, so it may be restarted."""
    if (server := process.find(home)) and not (home / "stopping").exists():
        process.await_ready(home)
        broken = _refuses_queries(server, home)
        differs = not (home / "keep").exists() and _started_with(home) != _settings(home, options)
        if not (broken or (only_user and (differs or process.is_outdated(server)))):
            return server
        process.stop(server, home, at_once=broken)
    else:
        if server:  # the command that was stopping it was killed
            process.stop(server, home)
        for flag in ("keep", "stopping", "released"):
            (home / flag).unlink(missing_ok=True)
    subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, home],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    (home / "started-with").write_text(_settings(home, options), "utf-8")
    return _launch(home, options, retries=3)


def _settings(home: Path, options: Options) -> str:
    """What takes effect only when the server starts."""
    extra = home / "conf" / "extra.conf"
    return repr((options.heap_mb, options.page_cache_mb, extra.exists() and extra.read_bytes()))


def _started_with(home: Path) -> str | None:
    path = home / "started-with"
    return path.read_text("utf-8") if path.exists() else None


def _is_wanted(home: Path) -> bool:
    """`release` leaves the file `released`, so that the server does not linger."""
    with suppress(FileNotFoundError):
        if (home / "linger").stat().st_mtime > time.time() and not (home / "released").exists():
            return True
    return (home / "keep").exists() or _has_users(home)


def _refuses_queries(server: Neo4jProcess, home: Path) -> bool:
    """After a failed write, as on a full disk, Neo4j refuses all queries until it is restarted."""
    from neo4j.exceptions import DatabaseError

    from cypher.graph import checked

    try:
        with checked(server.uri, "neo4j", process.password_file(home).read_text("utf-8")):
            return False
    except GraphError as error:
        return isinstance(error.__cause__, DatabaseError)


def _launch(home: Path, options: Options, retries: int) -> Neo4jProcess:
    server = process.launch(home, options)
    try:
        process.await_ready(home)
    except GraphError as error:
        # Another program may take a port after we found it free and before Java binds it.
        if not retries or "already in use" not in str(error):
            raise
        return _launch(home, options, retries - 1)
    return server


def _stop_if_unused(home: Path, wait: bool = True) -> bool:
    with _start_stop_lock(home, wait):
        server = process.find(home)
        if server and _is_wanted(home):
            return False
        if server:
            with suppress(OSError):  # a full disk must not keep the server up
                (home / "stopping").touch()
            process.stop(server, home)
        return True


def _has_users(home: Path, but: FileLock | None = None) -> bool:
    for lease in (home / "users").glob("*.lock"):
        if but and lease == Path(but.lock_file):
            continue
        try:
            with FileLock(lease, blocking=False):
                lease.unlink(missing_ok=True)
        except Timeout:
            return True
    return False


def _watchdog(home: Path) -> None:
    with _start_stop_lock(home):  # waits until the start has succeeded or failed
        server = process.find(home)
    while server and process.find(home) == server:
        # Do not wait for the lock: that would write its file after the last command has ended.
        with suppress(Timeout):
            _stop_if_unused(home, wait=False)
        time.sleep(0.25)
    if server and process.serves(server, home):  # the workspace was deleted while the server ran
        process.stop(server, home)


if __name__ == "__main__":
    _watchdog(Path(sys.argv[1]))
