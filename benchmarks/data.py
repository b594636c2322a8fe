"""The data that a benchmark runs on, and workspaces that hold it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import duckdb

from benchmarks import generated
from benchmarks.generated import FEATURES
from benchmarks.measure import TXSIFT, Timing, in_turn, txsift
from cypher.graph import Graph
from cypher.support.files import whole
from etl.simulate import simulate
from flows.settings import Settings
from flows.workspace import open_graph

COPIES = {"small": 0, "full": 1, "tenfold": 10}
ALL_SIZES = tuple(COPIES)
# Simulated transactions in a step. The small data has fewer, so that the default set is quick.
SMALL_STEP, ELLIPTIC_STEP = 1400, 4160


@dataclass
class Data:
    """Elliptic's five files at the `size` asked for, made from `source` or else simulated.

    They, and the workspace in which they are loaded for all benchmarks, are in `kept`, which may
    outlast this process. `baseline` is the program of another release.
    """

    size: str
    source: Path | None
    seed: int
    kept: Path
    scratch: Path
    repeats: int = 3
    baseline: Path | None = None
    made: dict[str, Any] = field(default_factory=dict)  # what one benchmark leaves for the next
    _others: dict[Path, Path] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.folder_of(self.size)

    def folder_of(self, size: str) -> Path:
        folder = (
            self.kept / f"{self.source.name if self.source else 'simulated'}-{size}-{self.seed}"
        )
        if not folder.exists():
            with whole(folder) as draft:
                generated.write(
                    draft, self.source or self._simulated(size), COPIES[size], self.seed
                )
        return folder

    def _simulated(self, size: str) -> Path:
        per_step = SMALL_STEP if size == "small" else ELLIPTIC_STEP
        if not (folder := self.kept / f"chain-{per_step}-{self.seed}").exists():
            with whole(folder) as draft:
                simulate(draft, seed=self.seed, steps=49, per_step=per_step)
        return folder

    @property
    def workspace(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.workspace")

    @property
    def baseline_workspace(self) -> Path:
        return self.workspace.with_suffix(".baseline")

    def beside_baseline(self, *arguments: object, without: str = "cache") -> list[Timing]:
        """A command on the loaded data, by this release and any baseline.

        Each run starts and stops Neo4j, and starts `without` this folder of its workspace.
        """

        def once(workspace: Path, program: str | Path) -> Timing:
            if not (workspace / "loaded").exists():
                txsift(workspace, "load", self.folder, program=program)
                (workspace / "loaded").touch()
            for name in ("cache", without):
                shutil.rmtree(workspace / name, ignore_errors=True)
            return txsift(workspace, *arguments, program=program)

        sides = [(self.workspace, TXSIFT), (self.baseline_workspace, self.baseline)]
        return in_turn(self.repeats, *(partial(once, *side) for side in sides if side[1]))

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def loaded(self, folder: Path | None = None) -> Path:
        """A workspace that holds these data, or another `folder`. Leave its content as it is."""
        if folder and folder not in self._others:
            self._others[folder] = self.new_folder()
        workspace = self._others[folder] if folder else self.workspace
        if not (workspace / "loaded").exists():
            txsift(workspace, "load", folder or self.folder)
            (workspace / "loaded").touch()
        return workspace

    def trained(self) -> Path:
        """`loaded()`, with a saved run of the default model."""
        if not any(self.loaded().glob("runs/[0-9]*")):
            txsift(self.workspace, "ml", "train")
        return self.workspace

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

    def last_step(self) -> tuple[int, Path]:
        """Its number, and a folder with its part of each file."""
        target = self.new_folder()
        with duckdb.connect() as sql:
            rows = sql.read_csv(str(self.folder / FEATURES), header=False)
            key, steps = rows.columns[:2]
            [(last,)] = rows.max(steps).fetchall()
            rows.filter(f"{steps} = {last}").create("txs")
            sql.table("txs").write_csv(str(target / FEATURES), header=False)
            for file in set(self.folder.glob("*.csv")) - {self.folder / FEATURES}:
                rows = sql.read_csv(str(file), header=True, all_varchar=True)
                column = next(name for name in rows.columns if name.startswith("txId"))
                kept = rows.filter(f"{column} IN (SELECT {key}::TEXT FROM txs)")
                kept.write_csv(str(target / file.name))
        return last, target


def settings_of(workspace: Path) -> Settings:
    return Settings(workspace=workspace, neo4j_uri=None, linger_seconds=0)
