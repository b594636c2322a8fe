"""What a model is handed: exported steps and their features, with no label and no graph."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.errors import TxsiftError
from cypher.support.files import whole
from ml.features.arrival import Arrivals
from ml.subgraph import Subgraph


@dataclass(frozen=True)
class Steps:
    """Holds no data itself, so it can be sent to a worker that shares its folders.

    The files are pickles, which is safe because only txsift on this machine writes them.
    """

    folder: Path  # for memos and other scratch files
    exported: Path
    sizes: dict[int, int]  # of each step that may be read
    feature_names: tuple[str, ...]
    window_days: int | None

    @property
    def steps(self) -> list[int]:
        return list(self.sizes)

    def subgraph(self, step: int) -> Subgraph:
        return cast(Subgraph, self._exported("subgraph", step))

    def txs(self, step: int) -> pd.DataFrame:
        """The subgraph's `txs`, with a column `has_addresses`."""
        return cast(pd.DataFrame, self._exported("txs", step))

    def named(self, step: int) -> pd.DataFrame:
        return cast(pd.DataFrame, self._exported("named", step))

    def arrivals(self, step: int) -> Iterator[tuple[NDArray[np.int64], Arrivals]]:
        """The step in batches, each with the positions of its rows in `txs(step)`."""
        for number, positions in enumerate(self._exported("arrivals", step)):
            yield positions, self._exported(f"batch-{number}", step)

    def inputs(self, step: int) -> pd.DataFrame:
        """The supplied feature columns or, where the graph has none, the named features."""
        if not self.feature_names:
            return self.named(step)
        return pd.DataFrame(self.subgraph(step).features, columns=self.feature_names, copy=False)

    def has_addresses(self, steps: Iterable[int]) -> bool:
        return any(self.txs(step)["has_addresses"].any() for step in steps)

    def memo[Value](self, key: str, compute: Callable[[], Value]) -> Value:
        """`compute()`, once for each key. The key must be usable as a file's name."""
        path = self.folder / f"memo-{key}"
        if path.exists():
            return cast(Value, read(path))
        value = compute()
        write(path, value)
        return value

    def _exported(self, kind: str, step: int) -> Any:
        if step not in self.sizes:
            raise TxsiftError(
                f"the model asked for step {step}, which it may not read: a fit reads its training "
                "and validation steps, and a score its own step"
            )
        return read(self.exported / f"{kind}-{step}")


def read(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def write(path: Path, value: object) -> None:
    with whole(path) as draft, draft.open("wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
