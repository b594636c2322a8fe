"""Injects each kind of fault into each command on numbered steps. None may lose anything.

One workspace takes all the faults. At the end its graph and scores must equal those of an
undisturbed one. The data is simulated, and just large enough for the offline importer.
"""

import json
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import psutil

from benchmarks.data import Data
from benchmarks.measure import Row, Timing, agree, own_server, txsift
from benchmarks.strikes import (
    FAULTS,
    FULL,
    INTERRUPT,
    KILL,
    fillable_workspace,
    inject,
    kill_neo4j,
    outcome,
    strike,
)
from cypher.server.process import find
from etl.simulate import simulate
from tests.processes import start, until


def run(data: Data) -> Iterator[Row]:
    simulate(folder := data.new_folder(), seed=data.seed, steps=20, per_step=800)
    txsift(undisturbed := data.new_folder(), "run", folder)
    expected, log = outcome(undisturbed), data.scratch / "log"
    with fillable_workspace(data) as workspace:
        yield from (
            _in_importer(workspace, folder, fault, log) for fault in (KILL, INTERRUPT, FULL)
        )
        txsift(workspace, "run", folder)
        agree(outcome(workspace), expected, "the graph and the scores")
    with fillable_workspace(data) as workspace:
        out = workspace / "out"
        for arguments, queries in (
            (("load", folder), ("load/create", "derive/history")),
            (("audit",), ("counts/audit",)),
            (("export", "--out", out / "steps"), ("export/step",)),
            (("ml", "train"), ("export/step",)),
            (("ml", "eval"), ("export/step",)),
            (("ml", "score", "--out", out / "scores.csv"), ("scores/write",)),
        ):
            for query, fault in product(queries, FAULTS):
                for kept in (out, workspace / "cache"):
                    shutil.rmtree(kept, ignore_errors=True)
                yield strike(workspace, arguments, query, 1 + (query != "counts/audit"), fault)
            if arguments[0] == "load":
                yield _two_writers(workspace, folder)
            elif arguments[:2] == ("ml", "train"):
                yield _run_through_kills(workspace, folder, log)
        again = txsift(workspace, "ml", "score", "--out", out / "scores.csv")
        agree(outcome(workspace), expected, "the graph and the scores")
        yield Row("`ml score`, after all of that", again, note="the same graph and scores")


def _in_importer(workspace: Path, folder: Path, fault: str, log: Path) -> Row:
    with start(["txsift", "load", folder], own_server(workspace), log) as process:
        importer = until(partial(_importer_of, process.pid), process, log)
        until(lambda: any(workspace.glob(f"neo4j/.partial-{process.pid}@*/data")), process, log)
        row = inject(workspace, process, fault, log)
    until(lambda: not importer.is_running() or importer.status() == psutil.STATUS_ZOMBIE)
    return Row(f"`load` in the offline importer, after {fault}", row.ours, note=row.note)


def _importer_of(pid: int) -> psutil.Process | None:
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            if "import" in child.cmdline():
                return child
    return None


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
            kill_neo4j(workspace)
        if process.wait(900):
            raise RuntimeError(f"`run` did not come through:\n{log.read_text()}")
    return Row("`run`, with Neo4j killed in every stage", Timing(time.monotonic() - begun))


def _is_up(home: Path) -> bool:
    return bool(find(home)) and " Started." in (home / "logs" / "console.log").read_text()
