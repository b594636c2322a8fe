"""What the benchmarks share: the data sets, workspaces, timing and peak memory."""

import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import psutil

from cypher.graph import Graph
from flows.settings import Settings
from flows.workspace import open_graph

TXSIFT = str(Path(sys.executable).with_name("txsift"))


@dataclass(frozen=True)
class Timing:
    """The median of some runs, the peak resident memory of any, and the last one's result."""

    seconds: float
    megabytes: float | None = None
    result: Any = None


@dataclass(frozen=True)
class Row:
    """A line of the printed table. Its ratio is the alternative's time over txsift's."""

    work: str
    ours: Timing
    alternative: str = ""
    theirs: Timing | None = None
    target: str = ""
    note: str = ""


@dataclass
class Data:
    """`folder` holds Elliptic's five files, at the `size` asked for: small, full or tenfold."""

    size: str
    folder: Path
    shared: Path
    scratch: Path
    repeats: int = 3
    _loaded: dict[Path, Path] = field(default_factory=dict)

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def loaded(self, folder: Path | None = None) -> Path:
        """A workspace that holds `folder`, loaded once for all benchmarks. Do not load into it."""
        folder = folder or self.folder
        if folder not in self._loaded:
            self._loaded[folder] = self.new_folder()
            txsift(self._loaded[folder], "load", folder)
        return self._loaded[folder]

    def adopt(self, workspace: Path) -> None:
        """Offer a workspace that holds `folder`, to save `loaded` the load."""
        self._loaded.setdefault(self.folder, workspace)

    @contextmanager
    def graph(self, folder: Path | None = None) -> Iterator[Graph]:
        """The graph of `loaded(folder)`, with its server up."""
        with open_graph(settings_of(self.loaded(folder))) as graph:
            yield graph

    @contextmanager
    def empty_graph(self) -> Iterator[Graph]:
        """A new workspace's graph, deleted afterwards."""
        workspace = self.new_folder()
        with open_graph(settings_of(workspace)) as graph:
            yield graph
        shutil.rmtree(workspace)


def settings_of(workspace: Path) -> Settings:
    return Settings(workspace=workspace, neo4j_uri=None)


def timed(work: Callable[[], object], repeats: int = 1) -> Timing:
    """Time a call in this process."""
    seconds, result = [], None
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return Timing(statistics.median(seconds), None, result)


def command(
    arguments: Sequence[object], environment: Mapping[str, str] | None = None, repeats: int = 1
) -> Timing:
    """Time a program. Memory sums all its processes, a Neo4j that it starts included.

    The result is its standard output.
    """
    peak, done = 0, threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not done.wait(0.2):
            with suppress(psutil.Error):
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))

    def once() -> str:
        done.clear()
        with subprocess.Popen(
            [str(argument) for argument in arguments],
            env={**os.environ, **(environment or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            threading.Thread(target=watch, args=[process.pid], daemon=True).start()
            out, err = process.communicate()
        done.set()
        if process.returncode:
            raise RuntimeError(f"{arguments} ended with status {process.returncode}:\n{err}")
        return out

    timing = timed(once, repeats)
    return Timing(timing.seconds, peak / 2**20 or None, timing.result)


def txsift(workspace: Path, *arguments: object, repeats: int = 1) -> Timing:
    """Time a command line as a user would type it."""
    environment = {"TXSIFT_WORKSPACE": str(workspace), "TXSIFT_NEO4J_URI": ""}
    return command([TXSIFT, *arguments], environment, repeats)


def agree(ours: object, theirs: object, what: str) -> None:
    if ours != theirs:
        raise RuntimeError(f"The two sides differ in {what}: {ours} against {theirs}")
