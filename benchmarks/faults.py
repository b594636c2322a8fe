"""Injects each kind of fault into each command, which must end clearly and lose nothing.

One workspace takes all the faults, on a small file system of its own, which needs root to mount.
At the end its graph and scores must equal those of an undisturbed one.
"""

import hashlib
import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec
import psutil

from benchmarks.data import Data, settings_of
from benchmarks.measure import Row, Timing, agree, own_server, txsift
from cypher.graph import Graph, connect
from cypher.queries import query
from cypher.server.process import find
from cypher.server.sharing import keep, release
from flows.workspace import open_graph, open_login
from tests.disks import leave_free, small_disk
from tests.processes import start, until
from tests.relay import Relay

SIZES = ("full",)
KILL, KILL_NEO4J = "kill -9 of txsift", "kill -9 of Neo4j"
CUT, FULL = "a cut connection", "a full disk"
DISK_MB = 5000
CONTENT = """
    MATCH (t:Tx {step: $step})
    RETURN t {.*, run: null}, labels(t), COLLECT {
      MATCH (t)-[edge]-(near)
      WITH type(edge) AS type, startNode(edge) = t AS out, near
      ORDER BY type, out, near.id, near.address
      RETURN [type, out, coalesce(near.id, properties(near)), near:Add_A, near:Add_B, near:Add_C,
              COUNT { (near)-[:NEXT]-() }]
    } ORDER BY t.id
"""


def run(data: Data) -> Iterator[Row]:
    reference = data.scratch / "scores.csv"
    txsift(data.trained(), "ml", "score", "--out", reference)
    expected = _outcome(data.workspace, reference)
    with small_disk(data.new_folder(), DISK_MB) as workspace, ExitStack() as ending:
        ending.callback(release, settings_of(workspace).neo4j_home)
        out, log = workspace / "out", data.scratch / "log"
        # The fault is injected while Neo4j runs the query that is named beside the command.
        for arguments, queries in (
            (("load", data.folder), ("load/create", "derive/history")),
            (("stats", "--scope", "labelled"), ("counts/labelled",)),
            (("audit",), ("counts/audit",)),
            (("export", "--out", out / "steps"), ("export/step",)),
            (("ml", "train"), ("export/step",)),
            (("run", data.folder), ("export/step",)),
            (("ml", "eval"), ("export/step",)),
            (("ml", "explain"), ("export/step",)),
            (("ml", "score", "--out", out / "scores.csv"), ("scores/write",)),
            (("ml", "report"), ("export/step",)),
        ):
            for name in queries:
                for fault in (KILL, CUT, KILL_NEO4J, FULL):
                    if (arguments[0], fault) != ("run", KILL_NEO4J):  # it has a row of its own
                        yield _break(workspace, arguments, name, fault, log)
            if arguments[0] == "load":
                yield _two_writers(workspace, data.folder)
            elif arguments[0] == "run":
                yield _run_through_kills(workspace, data.folder, log)
                agree(_outcome(workspace), expected, "the graph and the scores")
        again = txsift(workspace, "ml", "score", "--out", out / "scores.csv")
        agree(_outcome(workspace, out / "scores.csv"), expected, "the graph and the scores")
        agree(list(workspace.rglob(".partial-*")), [], "what is left behind")
        yield Row("`ml score`, after all of that", again, note="the same graph and scores")


def _break(workspace: Path, arguments: tuple[object, ...], name: str, fault: str, log: Path) -> Row:
    settings = settings_of(workspace)
    keep(settings.neo4j_home)  # as after `db start`: a server that survives must stay usable
    with open_login(settings) as login, Relay(login[0]) as relay:
        with connect(*login) as graph:  # a query can outlast the command that was killed before
            until(lambda: not _is_running(graph, name))
        far = {"TXSIFT_NEO4J_URI": relay.uri, "TXSIFT_NEO4J_PASSWORD": login[2]}
        environment = own_server(workspace) | (far if fault == CUT else {})
        with start(["txsift", *arguments], environment, log) as process:
            with connect(*login) as graph:
                until(partial(_is_running, graph, name), process, log)
            injected = time.monotonic()
            {
                KILL: process.kill,
                KILL_NEO4J: partial(_kill_neo4j, workspace),
                CUT: relay.cut,
                FULL: partial(_keep_full, workspace, process),
            }[fault]()
            status, seconds, text = process.wait(300), time.monotonic() - injected, log.read_text()
    last = text.strip().rpartition("\n")[2].replace(str(workspace), "WORKSPACE")
    if "Traceback" in text or status not in ((-9,) if fault == KILL else (0, 2)):
        raise RuntimeError(f"{arguments} ended with status {status} after {fault}:\n{text}")
    shown = " ".join(str(word) for word in arguments[:2] if not isinstance(word, Path))
    note = {-9: "", 0: "finished unharmed", 2: last}[status]
    return Row(f"`{shown.split(' --')[0]}` in {name}, after {fault}", Timing(seconds), note=note)


def _two_writers(workspace: Path, folder: Path) -> Row:
    with ThreadPoolExecutor() as pool:
        loads = list(pool.map(lambda _: txsift(workspace, "load", folder, "--json"), range(2)))
    changed = [json.loads(load.result)["changed_steps"] for load in loads]
    agree(min(changed), 0, "what the second writer had to do")
    return Row("Two loads at once", max(loads, key=lambda load: load.seconds))


def _run_through_kills(workspace: Path, folder: Path, log: Path) -> Row:
    """A flow's tasks retry, and start a new server, so it should come through by itself."""
    begun = time.monotonic()
    with start(["txsift", "run", folder], own_server(workspace), log) as process:
        stages = ("Loading and", "Counting", "Training", "Auditing", "Evaluating", "Explaining")
        for stage in (*stages, "Scoring", "Writing the report"):
            until(lambda stage=stage: stage in log.read_text(), process, log, seconds=900)
            until(partial(_is_up, workspace / "neo4j"), process, log)
            _kill_neo4j(workspace)
        if process.wait(900):
            raise RuntimeError(f"`run` did not come through:\n{log.read_text()}")
    return Row("`run`, with Neo4j killed in every stage", Timing(time.monotonic() - begun))


def _is_running(graph: Graph, name: str) -> bool:
    show = "SHOW TRANSACTIONS YIELD currentQuery WHERE currentQuery = $text RETURN 1"
    return bool(graph.driver.execute_query(show, text=query(name)).records)


def _is_up(home: Path) -> bool:
    return bool(find(home)) and " Started." in (home / "logs" / "console.log").read_text()


def _keep_full(disk: Path, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        leave_free(disk, 0)  # again and again, since Neo4j frees space when it drops an old log
        time.sleep(0.2)
    leave_free(disk, DISK_MB)


def _kill_neo4j(workspace: Path) -> None:
    psutil.Process(find(workspace / "neo4j").pid).kill()


def _outcome(workspace: Path, scores: Path | None = None) -> tuple[str, str]:
    """Digests of every node and edge, and of a CSV of scores: by default, the latest run's."""
    digest = hashlib.sha256()
    with open_graph(settings_of(workspace)) as graph:
        for step in graph.steps():
            records = graph.driver.execute_query(CONTENT, step=step.step).records
            digest.update(msgspec.msgpack.encode(list(map(list, records)), order="sorted"))
    scores = scores or max(workspace.glob("runs/*/scores.csv"))
    return digest.hexdigest(), hashlib.sha256(scores.read_bytes()).hexdigest()
