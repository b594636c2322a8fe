"""Injecting a fault into a command, which must end clearly; and digests of what a graph holds.

`python -m benchmarks.strikes QUERY N ARGUMENT...` is txsift, stopping itself with SIGSTOP just
before it sends that query for the Nth time.
"""

import hashlib
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

import cypher.graph
from benchmarks.data import Data, settings_of
from benchmarks.measure import Row, Timing, own_server
from cypher.server.process import find, password_file
from cypher.server.sharing import keep, release
from flows.__main__ import main
from flows.workspace import open_graph
from tests.builders import rows, snapshot
from tests.disks import leave_free, small_disk
from tests.processes import start, until
from tests.relay import Relay

KILL, KILL_NEO4J, INTERRUPT = "kill -9 of txsift", "kill -9 of Neo4j", "Ctrl-C"
CUT, FULL = "a cut connection", "a full disk"
FAULTS = (KILL, CUT, KILL_NEO4J, FULL)
DISK_MB = 5000
_STATUSES = {KILL: (-9,), INTERRUPT: (130,)}
# Without what differs between any two workspaces: paths, and the times of commands.
_OTHER_NODES = (
    "MATCH (r:LabelRecord)-->(t) RETURN t.id, r.number, r.class, r.rank, r.source, count(*)",
    "MATCH (g:Tag) RETURN g.address, g.name, g.category, g.source, count(*)",
    "MATCH (w:Wallet) RETURN COLLECT { MATCH (w)--(m:Member) RETURN m.address ORDER BY m.address }",
    "MATCH (r:TxsiftReview) RETURN r.tx, r.decision, r.pending, count(*)",
    "MATCH (s:TxsiftStep) RETURN s.step, s.size, s.digest, s.metapaths, s.stale",
)


@contextmanager
def fillable_workspace(data: Data) -> Iterator[Path]:
    """On a small file system of its own, which needs root to mount."""
    with small_disk(data.new_folder(), DISK_MB) as workspace:
        try:
            yield workspace
        finally:
            release(workspace / "neo4j")


def strike(workspace: Path, arguments: Sequence[object], query: str, nth: int, fault: str) -> Row:
    """The server is kept up, as after `db start`: one that survives must stay usable."""
    home, log = workspace / "neo4j", workspace.with_suffix(".log")
    server = find(home) or keep(home)
    with Relay(server.uri) as relay:
        far = {
            "TXSIFT_NEO4J_URI": relay.uri,
            "TXSIFT_NEO4J_PASSWORD": password_file(home).read_text(),
        }
        environment = own_server(workspace) | (far if fault == CUT else {})
        words = ["python", "-m", __spec__.name, query, nth, *arguments]
        with start(words, environment, log) as process:
            until(lambda: psutil.Process(process.pid).status() == "stopped", process, log)
            row = inject(workspace, process, fault, log, relay.cut)
    if fault == FULL:  # as its message says to do
        release(home)
    shown = " ".join(map(str, arguments[: 1 + (arguments[0] == "ml")]))
    return Row(f"`{shown}` in {query}, after {fault}", row.ours, note=row.note)


def inject(
    workspace: Path,
    process: subprocess.Popen[bytes],
    fault: str,
    log: Path,
    cut: Callable[[], None] | None = None,
) -> Row:
    """The time is from the fault to the command's end."""
    {
        KILL: process.kill,
        INTERRUPT: partial(os.killpg, process.pid, signal.SIGINT),
        KILL_NEO4J: partial(kill_neo4j, workspace),
        CUT: cut,
        FULL: partial(leave_free, workspace, 0),
    }[fault]()
    injected = time.monotonic()
    process.send_signal(signal.SIGCONT)
    while process.poll() is None and time.monotonic() < injected + 300:
        if fault == FULL:  # again and again, since Neo4j frees space when it drops an old log
            leave_free(workspace, 0)
        time.sleep(0.1)
    seconds, text = time.monotonic() - injected, log.read_text()
    leave_free(workspace, DISK_MB)
    if "Traceback" in text or process.returncode not in _STATUSES.get(fault, (0, 2)):
        raise RuntimeError(f"{process.args} had status {process.returncode} after {fault}:\n{text}")
    last = text.strip().rpartition("\n")[2].replace(str(workspace), "WORKSPACE")
    note = {0: "finished unharmed", 2: last}.get(process.returncode, "")
    return Row(fault, Timing(seconds), note=note)


def kill_neo4j(workspace: Path) -> None:
    psutil.Process(find(workspace / "neo4j").pid).kill()
    until(lambda: not find(workspace / "neo4j"))


def outcome(workspace: Path) -> dict[str, object]:
    """Digests of the nodes and edges, scores and alerts included, and the alerts issued."""

    def digest(found: set[tuple[object, ...]]) -> int:
        lines = (repr([sorted(v) if isinstance(v, frozenset) else v for v in row]) for row in found)
        return sum(int.from_bytes(hashlib.sha256(line.encode()).digest()[:8]) for line in lines)

    with open_graph(settings_of(workspace)) as graph:
        parts = [snapshot(graph, without=("run",)), *(rows(graph, text) for text in _OTHER_NODES)]
    files = (path.read_text().splitlines()[1:] for path in workspace.glob("alerts/*.csv"))
    issued = Counter(line.partition(",")[0] for lines in files for line in lines)
    return {
        "graph": [(len(part), digest(part)) for part in parts],
        "issued": (issued.total(), digest(set(issued.items()))),
        "drafts": list(workspace.rglob(".partial-*")),
    }


def _stopping_at(wanted: str, nth: int) -> Callable[[str], str]:
    query, sent = cypher.graph.query, Counter[str]()

    def counted(name: str) -> str:
        sent[name] += 1
        if name == wanted and sent[name] == nth:
            os.kill(os.getpid(), signal.SIGSTOP)
        return query(name)

    return counted


if __name__ == "__main__":
    cypher.graph.query = _stopping_at(sys.argv.pop(1), int(sys.argv.pop(1)))
    main()
