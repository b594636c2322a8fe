"""A command's steps on scratch disk: each is exported and featurised once, and read when needed."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import pandas as pd

from cypher.errors import EmptyGraphError
from cypher.graph import Graph
from cypher.support.files import whole
from ml import export
from ml.features import named_features
from ml.splits.label_history import LabelHistory
from ml.store.workers import Workers
from ml.subgraph import Subgraph


@dataclass(frozen=True)
class Store:
    """Holds no data itself, so it can be sent to a worker that shares `folder`.

    The files are pickles, which is safe because only this command's own processes write them.
    """

    folder: Path
    scope: str
    digests: dict[int, str]  # of each complete step, when the command began
    feature_names: tuple[str, ...]

    @classmethod
    def of(cls, graph: Graph, folder: Path, scope: str = "all") -> Store:
        if not (digests := graph.digests()):
            raise EmptyGraphError
        return cls(folder, scope, digests, tuple(export.feature_names(graph)))

    @property
    def steps(self) -> list[int]:
        return list(self.digests)

    def fill(self, workers: Workers, steps: Iterable[int]) -> None:
        """Export and featurise those of `steps` that are not here yet."""
        missing = [step for step in steps if not (self.folder / f"txs-{step}").exists()]
        size = min(len(missing) // 5 + 1, 10)  # within a job, the next step is prefetched
        jobs = [missing[start : start + size] for start in range(0, len(missing), size)]
        for _ in workers.map(partial(_export, self), jobs, "Reading steps"):
            pass

    def labels(self, graph: Graph) -> pd.DataFrame:
        """`ml.export.labels`, as it was when first asked for."""
        return self.label_history(graph).latest

    def label_history(self, graph: Graph) -> LabelHistory:
        """`ml.export.label_history`, as it was when first asked for."""
        return self.memo("label-history", lambda: export.label_history(graph))

    def subgraph(self, step: int) -> Subgraph:
        return cast(Subgraph, self._read(f"subgraph-{step}"))

    def txs(self, step: int) -> pd.DataFrame:
        """The subgraph's `txs`, with a column `has_addresses`."""
        return cast(pd.DataFrame, self._read(f"txs-{step}"))

    def named(self, step: int) -> pd.DataFrame:
        return cast(pd.DataFrame, self._read(f"named-{step}"))

    def inputs(self, step: int) -> pd.DataFrame:
        """The supplied feature columns or, where the graph has none, the named features."""
        if not self.feature_names:
            return self.named(step)
        return pd.DataFrame(self.subgraph(step).features, columns=self.feature_names, copy=False)

    def has_addresses(self, steps: Iterable[int]) -> bool:
        return any(self.txs(step)["has_addresses"].any() for step in steps)

    def memo[Value](self, key: str, compute: Callable[[], Value]) -> Value:
        """`compute()`, once for each key. The key must be usable as a file's name."""
        name = f"memo-{key}"
        if (self.folder / name).exists():
            return cast(Value, self._read(name))
        value = compute()
        self._write(name, value)
        return value

    def _read(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            return pickle.load(file)

    def _write(self, name: str, value: object) -> None:
        with whole(self.folder / name) as draft, draft.open("wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def _export(store: Store, graph: Graph, steps: list[int]) -> None:
    for subgraph in export.subgraphs(graph, steps, store.scope, store.feature_names):
        step = subgraph.step
        store._write(f"subgraph-{step}", subgraph)
        store._write(f"named-{step}", named_features(subgraph))
        # Last, because this file says that the step is here.
        store._write(f"txs-{step}", subgraph.txs.assign(has_addresses=subgraph.has_addresses))


@contextmanager
def open_store(graph: Graph, scratch: Path | None = None, scope: str = "all") -> Iterator[Store]:
    """An empty store in a temporary folder under `scratch`."""
    if scratch is not None:
        scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="steps-", dir=scratch) as folder:
        yield Store.of(graph, Path(folder), scope)
