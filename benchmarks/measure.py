"""What the benchmarks share: timing, peak memory, and the check that two sides agree."""

import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

TXSIFT = str(Path(sys.executable).with_name("txsift"))


@dataclass(frozen=True)
class Timing:
    """The median of some runs, the peak resident memory of any, and the last one's result.

    `uncached` is the peak without Neo4j's page cache, and `spread` the least and most seconds.
    """

    seconds: float
    megabytes: float | None = None
    result: Any = None
    uncached: float | None = None
    spread: tuple[float, float] | None = None

    def __str__(self) -> str:
        digits = sum(self.seconds < limit for limit in (0.1, 2, 30))
        spread = " ({:.{n}f}-{:.{n}f})".format(*self.spread, n=digits) if self.spread else ""
        memory = f", {self.megabytes / 1024:.1f} GB" if self.megabytes else ""
        return f"{self.seconds:.{digits}f} s{spread}{memory}"


@dataclass(frozen=True)
class Row:
    """A line of the printed table. Its ratio is the alternative's time over txsift's."""

    work: str
    ours: Timing
    alternative: str = ""
    theirs: Timing | None = None
    target: str = ""
    note: str = ""

    @classmethod
    def beside_baseline(
        cls, work: str, ours: Timing, others: Sequence[Timing], target: str, note: str = ""
    ) -> Row:
        """`others` is empty without --baseline."""
        if not others:
            return cls(work, ours, note=note)
        return cls(work, ours, "the baseline", others[0], target, note)


def median(runs: Sequence[Timing]) -> Timing:
    seconds = sorted(run.seconds for run in runs)
    return Timing(
        statistics.median(seconds),
        max(run.megabytes or 0 for run in runs) or None,
        runs[-1].result,
        max(run.uncached or 0 for run in runs) or None,
        (seconds[0], seconds[-1]) if runs[1:] else None,
    )


def in_turn(repeats: int, *sides: Callable[[], Timing]) -> list[Timing]:
    """Each side's median. The sides take turns, so that a change in the machine meets them all."""
    rounds = [[side() for side in sides] for _ in range(repeats)]
    return [median(runs) for runs in zip(*rounds, strict=True)]


def timed(work: Callable[[], object], repeats: int = 1) -> Timing:
    """Time a call in this process."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        runs.append(Timing(time.perf_counter() - start, None, result))
    return median(runs)


def watched(pid: int, work: Callable[[], object]) -> Timing:
    """Time a call, and meanwhile sum the memory of a process and all its descendants."""
    peak, uncached, done = 0, 0, threading.Event()

    def watch() -> None:
        nonlocal peak, uncached
        while not done.wait(0.2):
            with suppress(psutil.Error, OSError):
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                resident = sum(process.memory_info().rss for process in family)
                peak = max(peak, resident)
                uncached = max(uncached, resident - sum(map(_page_cache, family)))

    threading.Thread(target=watch, daemon=True).start()
    try:
        timing = timed(work)
    finally:
        done.set()
    return Timing(timing.seconds, peak / 2**20, timing.result, uncached / 2**20)


def _page_cache(process: psutil.Process) -> int:
    """The most that a Neo4j's page cache can hold: its store, or its limit."""
    homes = [word for word in process.cmdline() if word.startswith("--home-dir=")]
    if not homes:
        return 0
    home = Path(homes[0].partition("=")[2])
    limit = re.search(r"pagecache.size=(\d+)m", (home / "conf" / "neo4j.conf").read_text())[1]
    files = (home / "data" / "databases" / "neo4j").rglob("*")
    return min(sum(file.stat().st_size for file in files), int(limit) * 2**20)


def command(
    arguments: Sequence[object], environment: Mapping[str, str] | None = None, repeats: int = 1
) -> Timing:
    """Time a program, a Neo4j that it starts included. The result is its standard output."""
    runs = []
    for _ in range(repeats):
        with subprocess.Popen(
            [str(argument) for argument in arguments],
            env={**os.environ, **(environment or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            timing = watched(process.pid, process.communicate)
        out, err = timing.result
        if process.returncode:
            raise RuntimeError(f"{arguments} ended with status {process.returncode}:\n{out}{err}")
        runs.append(replace(timing, result=out))
    return median(runs)


def own_server(workspace: Path) -> dict[str, str]:
    """The environment in which a command uses this workspace and starts and stops its Neo4j."""
    return {
        "TXSIFT_WORKSPACE": str(workspace),
        "TXSIFT_NEO4J_URI": "",
        "TXSIFT_LINGER_SECONDS": "0",
    }


def txsift(
    workspace: Path, *arguments: object, repeats: int = 1, program: str | Path = TXSIFT
) -> Timing:
    """Time a command line, with Neo4j's start and stop unless that is kept up."""
    return command([program, *arguments], own_server(workspace), repeats)


def agree(ours: object, theirs: object, what: str) -> None:
    if ours != theirs:
        raise RuntimeError(f"The two sides differ in {what}: {ours} against {theirs}")
