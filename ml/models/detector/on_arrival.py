"""The detector of a dated graph, whose scores rest only on what was known on arrival."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from cypher.context import Depth
from cypher.dates import DAY, bounds
from ml.features import arrival_catalogue, arrival_labels
from ml.features.arrival import Arrivals
from ml.features.arrival_labels import ROUTES, Counts, arrival_label_features
from ml.models.context import common_context
from ml.models.detector.blend import Blend
from ml.models.detector.fitting import DetectorRefitter, fit_detector
from ml.models.detector.inputs import label_delays, with_supplied
from ml.models.detector.settings import TreeSettings
from ml.models.detector.training_set import TrainingSet
from ml.models.interface import BuiltIn, Refitter, Scores, ShapValues
from ml.splits import Split
from ml.splits.target_history import TargetHistory
from ml.store.steps import Steps
from ml.subgraph import ILLICIT, LICIT

LABELS_FILE = "labels.safetensors"
_NEEDS = arrival_catalogue.NEEDS | arrival_labels.NEEDS
_EVER = 2**32  # later than any block


def _inputs(batch: Arrivals, counts: dict[str, Counts], known_by: int = _EVER) -> pd.DataFrame:
    times = batch.txs["time"].to_numpy(np.int64).clip(max=known_by)
    from_labels = arrival_label_features(counts, batch.addresses, times)
    return with_supplied([batch.features, from_labels], batch.supplied)


@dataclass(frozen=True)
class ArrivalInputs:
    """Builds inputs with the labels of `history`, and only the columns that `context` can fill."""

    store: Steps
    history: TargetHistory
    context: Depth

    def with_history(self, history: TargetHistory) -> ArrivalInputs:
        return replace(self, history=history)

    def inputs(self, step: int, known_until: int) -> pd.DataFrame:
        _, known_by = bounds(min(known_until, step - 1), self.store.window_days or 0)
        parts = [
            _inputs(batch, self.counts, known_by).set_index(positions)
            for positions, batch in self.store.arrivals(step)
        ]
        unknown = [
            name
            for name, need in _NEEDS.items()
            if need.hops > self.context.hops or need.history > self.context.history
        ]
        return pd.concat(parts).sort_index().drop(columns=unknown)

    @cached_property
    def counts(self) -> dict[str, Counts]:
        """Each label adds 1 to its class when it becomes known, and takes it off when replaced."""
        addresses: dict[str, list[NDArray[np.uint64]]] = {route: [] for route in ROUTES}
        times, changes = [], []
        for step in self.history.labels.steps():
            labels, last = (
                self.history.labels.of_step(step).rows,
                self.store.txs(step)["time"].max(),
            )
            for _, batch in self.store.arrivals(step):
                rows = labels.merge(batch.txs[["id", "time"]].reset_index(names="at"), on="id")
                since = _usable_from(rows["known"], rows["time"], last)
                until = _usable_from(rows["ended"], rows["time"], last).clip(lower=since)
                replaced = np.isfinite(rows["replaced"].to_numpy(float))
                classes = np.column_stack([rows["label"] == ILLICIT, rows["label"] == LICIT]) * 1
                times += [since, until[replaced]]
                changes += [classes, -classes[replaced]]
                for route in ROUTES:
                    keys = batch.addresses[route][rows["at"]]
                    addresses[route] += [keys, keys[replaced]]
        when = np.concatenate(times).astype(np.int64)
        return {
            route: Counts.of(np.vstack(keys), when, np.vstack(changes))
            for route, keys in addresses.items()
        }


def _usable_from(known: pd.Series[float], time: pd.Series[float], last: float) -> pd.Series[float]:
    """A label without a date counts after the `last` transaction of its step, and one with only a
    day from the end of that day. None counts for its own block.
    """
    moment = known + DAY * (known % DAY == 0)
    return moment.fillna(last + 1).clip(lower=time + 1, upper=_EVER)


class ArrivalDetector(BuiltIn):
    """Holds its labels by address, so a score reads only the transaction's context."""

    Settings = TreeSettings

    blend: Blend
    counts: dict[str, Counts]

    def validated_fit(self, store: Steps, split: Split, ablation: bool) -> dict[int, Scores]:
        context = common_context(store.txs, split, on_arrival=True)
        builder = ArrivalInputs(store, split.target_history(store.txs), context)
        delays = label_delays(split.steps("train", "val"))
        offered = TrainingSet(builder, delays, self.settings, self.seed)
        fit, self.findings, validation = fit_detector(offered, store, split, ablation)
        self.blend, self.counts = fit.blend, builder.counts
        self.probabilities = not split.positives_only
        return validation

    def score_arrivals(self, batch: Arrivals) -> Scores:
        return self.blend.score(_inputs(batch, self.counts))

    def explain_arrivals(self, batch: Arrivals) -> ShapValues:
        return self.blend.explain(_inputs(batch, self.counts))

    def score(self, store: Steps, step: int) -> Scores:
        scores = np.empty(len(store.txs(step)))
        for positions, batch in store.arrivals(step):
            scores[positions] = self.score_arrivals(batch)
        return scores

    def explain(self, store: Steps, step: int, positions: NDArray[np.int64]) -> ShapValues:
        parts = [
            _inputs(batch.take(rows), self.counts).set_index(held[rows])
            for held, batch in store.arrivals(step)
            for rows in [np.flatnonzero(np.isin(held, positions))]
        ]
        return self.blend.explain(pd.concat(parts).loc[positions])

    def refitter(self, store: Steps, first: Split, history: TargetHistory, delay: int) -> Refitter:
        builder = ArrivalInputs(store, history, common_context(store.txs, first, on_arrival=True))
        offered = TrainingSet(builder, label_delays(store.steps, delay), self.settings, self.seed)
        return DetectorRefitter.start(offered, first, delay)

    def save(self, folder: Path) -> None:
        self.blend.save(folder)
        arrays = {
            f"{route}.{name}": array
            for route, counts in self.counts.items()
            for name, array in vars(counts).items()
        }
        (folder / LABELS_FILE).write_bytes(save(arrays))

    def load(self, folder: Path) -> None:
        self.blend, arrays = Blend.load(folder), load_file(folder / LABELS_FILE)
        self.counts = {
            route: Counts(*(arrays[f"{route}.{field.name}"] for field in fields(Counts)))
            for route in ROUTES
        }
