"""A command's steps on scratch disk: each is exported and featurised once, and read when needed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from cypher.dates import bounds, span
from cypher.derive import derive
from cypher.errors import EmptyGraphError, TxsiftError
from cypher.graph import Graph
from cypher.investigate.tag_labels import TagLabel, tagged_senders
from ml import export
from ml.features.named import loaded_features
from ml.splits.label_history import LabelHistory
from ml.store.cache import reusing
from ml.store.steps import Steps, read, write
from ml.store.workers import Workers
from ml.subgraph import UNKNOWN, Subgraph

MAX_WHOLE_STEP = 150_000  # transactions, for a model that reads a whole step at once
SAMPLE = 20_000  # unlabelled transactions of one step, for training a model that scores on arrival
BATCH = 2_000  # transactions whose context is read at once


_LABELS = ["label", "verdict"]


@dataclass(frozen=True)
class Store(Steps):
    """The steps with their labels, which are kept in files apart. Models get `for_model`."""

    scope: str
    digests: dict[int, str]  # of each complete step, when the command began
    is_sample: bool = False

    @classmethod
    def of(cls, graph: Graph, folder: Path, scope: str = "all") -> Store:
        derive(graph)
        if not (steps := graph.steps()):
            raise EmptyGraphError
        digests, sizes = {s.step: s.digest for s in steps}, {s.step: s.size for s in steps}
        names = export.feature_names(graph)
        return cls(folder, folder / "steps", sizes, names, graph.window_days, scope, digests)

    def for_model(self, steps: Iterable[int], scratch: str = "models") -> Steps:
        """These steps without their labels. Models with the same `scratch` share their memos."""
        (folder := self.folder / scratch).mkdir(parents=True, exist_ok=True)
        sizes = {step: self.sizes[step] for step in sorted(steps)}
        return Steps(folder, self.exported, sizes, self.feature_names, self.window_days)

    def sampled(self) -> Store:
        """For arrivals only: of a large step, all labelled transactions and SAMPLE of the others.

        In its `txs`, `weight` is the number of transactions that each one stands for.
        """
        if max(self.sizes.values()) <= SAMPLE:
            return self
        folder = self.folder / "sample"
        return replace(self, folder=folder, exported=folder / "steps", is_sample=True)

    def too_large(self, steps: Iterable[int]) -> list[int]:
        """Those of `steps` that cannot be read whole."""
        return [step for step in steps if self.sizes[step] > MAX_WHOLE_STEP]

    def require_whole(self, steps: Iterable[int]) -> None:
        for step in self.too_large(steps):
            advice = "divide the data into smaller steps"
            if self.window_days:
                advice = (
                    "use the default model, which scores on arrival, or a shorter --window-days"
                )
            raise TxsiftError(
                f"a model that reads whole steps takes up to {MAX_WHOLE_STEP:,} transactions in "
                f"each, and there are {self.sizes[step]:,} in {span([step], self.window_days)}; "
                f"{advice}"
            )

    def fill(self, workers: Workers, steps: Iterable[int], on_arrival: bool = False) -> None:
        """Export and featurise those of `steps` that are not here yet: whole, or as arrivals."""
        steps, last_file = list(steps), "arrivals" if on_arrival else "named"
        missing = [step for step in steps if not (self.exported / f"{last_file}-{step}").exists()]
        if on_arrival:
            for _ in workers.map(partial(_export_arrivals, self), missing, "Reading steps"):
                pass
            return
        self.require_whole(steps)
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
        found = super().subgraph(step)
        return replace(found, txs=self._with_labels(found.txs, step))

    def txs(self, step: int) -> pd.DataFrame:
        return self._with_labels(super().txs(step), step)

    def _with_labels(self, txs: pd.DataFrame, step: int) -> pd.DataFrame:
        return txs.assign(**read(self.folder / f"labels-{step}"))

    def tagged_senders(self, graph: Graph) -> pd.DataFrame:
        """TagLabel's fields by `id`, as they were when first asked for."""
        return self.memo(
            "tagged-senders",
            lambda: pd.DataFrame(tagged_senders(graph), columns=TagLabel._fields).set_index("id"),
        )

    def _write_txs(self, graph: Graph, step: int, txs: pd.DataFrame) -> None:
        if len(tagged := self.tagged_senders(graph)):
            labels = tagged["label"][~tagged["has_label"]]
            txs["label"] = txs["id"].map(labels).fillna(txs["label"]).astype("int64")
        if self.is_sample:
            others = txs["label"] == UNKNOWN
            left_out = graph.read("arrivals/count", step=step)[0]["count"] - len(txs)
            txs["weight"] = 1 + others * left_out / max(others.sum(), 1)
        write(self.folder / f"labels-{step}", txs[_LABELS])
        write(self.exported / f"txs-{step}", txs.drop(columns=_LABELS))


def _export(store: Store, graph: Graph, steps: list[int]) -> None:
    for subgraph in export.subgraphs(graph, steps, store.scope, store.feature_names):
        step, txs = subgraph.step, subgraph.txs
        write(store.exported / f"subgraph-{step}", replace(subgraph, txs=txs.drop(columns=_LABELS)))
        store._write_txs(graph, step, txs.assign(has_addresses=subgraph.has_addresses))
        # Last, because this file says that the step is here.
        write(store.exported / f"named-{step}", loaded_features(subgraph))


def batches(graph: Graph, step: int) -> Iterator[list[str]]:
    """The hashes of a dated step, in order of time, but for those that are only context."""
    start, end = bounds(step, graph.window_days or 0)
    return graph.stream("arrivals/between", BATCH, start=start, end=end)


def _export_arrivals(store: Store, graph: Graph, step: int) -> None:
    hashes = batches(graph, step)
    if store.is_sample:
        also = store.tagged_senders(graph).query("step == @step")["hash"].tolist()
        hashes = graph.stream("arrivals/sample", BATCH, step=step, most=SAMPLE, also=also)
    frames = []
    # A step that holds only context still needs its empty batch.
    for number, some in enumerate(chain([next(hashes, [])], hashes)):
        batch = export.arrivals(graph, some, store.feature_names)
        unlabelled = replace(batch, txs=batch.txs.drop(columns=_LABELS))
        write(store.exported / f"batch-{number}-{step}", unlabelled)
        frames.append(batch.txs.drop(columns=["step", "lacks_parent"]))
    txs = pd.concat(frames, ignore_index=True).sort_values("id")
    positions = np.split(
        np.argsort(txs.index), np.cumsum([len(frame) for frame in frames[:-1]], dtype=int)
    )
    store._write_txs(graph, step, txs.reset_index(drop=True))
    write(store.exported / f"arrivals-{step}", positions)


@contextmanager
def open_store(
    graph: Graph, scratch: Path | None = None, scope: str = "all", kept: Path | None = None
) -> Iterator[Store]:
    """A store in a temporary folder under `scratch`.

    It starts with what the last one left in `kept`, a folder for this scope, unless the graph has
    changed since.
    """
    if scratch is not None:
        scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="steps-", dir=scratch) as folder:
        store = Store.of(graph, Path(folder), scope)
        with reusing(graph, store.digests, store.folder, kept) if kept else nullcontext():
            yield store
