"""The data that a benchmark runs on, and workspaces that hold it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import duckdb

from benchmarks.measure import txsift
from cypher.graph import Graph
from flows.settings import Settings
from flows.workspace import open_graph

ALL_SIZES = ("small", "full", "tenfold")
FEATURES = "elliptic_txs_features.csv"


@dataclass
class Data:
    """`folder` holds Elliptic's five files, at the `size` asked for.

    `workspace` is where they are loaded once, for all benchmarks. It may outlast this process.
    """

    size: str
    folder: Path
    workspace: Path
    shared: Path
    scratch: Path
    repeats: int = 3
    made: dict[str, Any] = field(default_factory=dict)  # what one benchmark leaves for the next
    _others: dict[Path, Path] = field(default_factory=dict)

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
