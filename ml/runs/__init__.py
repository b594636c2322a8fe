"""A saved run: a folder of data files, so that loading one cannot execute code.

run.json                    the Manifest
split.parquet               each labelled transaction's partition
usual.json                  the usual value of each feature of the run's own model
MODEL/                      a fitted model's own files, for each seed and each baseline
MODEL.validation.parquet    its scores on validation, from before the refit
"""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import BaseModel, Field, JsonValue, StringConstraints

from cypher.context import Depth
from cypher.dates import span
from cypher.errors import TxsiftError
from cypher.graph import Graph
from ml import models
from ml.alert_rule import AlertRule
from ml.models import outside
from ml.models.interface import Findings, Model
from ml.options import TrainOptions
from ml.runs import current, usual
from ml.splits import Split
from ml.store import Store
from ml.store.workers import InProcess, Workers

log = logging.getLogger(__name__)

FORMAT = 2
MANIFEST = "run.json"


__all__ = [
    "MANIFEST",
    "FittedModel",
    "Manifest",
    "Run",
    "RunSummary",
    "TrainOptions",
    "checksums",
    "data_digest",
    "describe_runs",
    "saved_runs",
]


class FittedModel(BaseModel):
    name: Annotated[str, StringConstraints(pattern=rf"^([a-z0-9+-]+|{outside.NAME})$")]
    title: str
    rule: AlertRule
    probabilities: bool
    findings: Findings
    on_arrival: bool = False
    settings: dict[str, JsonValue] = {}  # all of them, defaults too
    seed: int | None = None  # if it is not the run's

    @property
    def stem(self) -> str:
        """Of its files."""
        return self.name.replace(":", "-") + ("" if self.seed is None else f".seed-{self.seed}")


class Manifest(BaseModel):
    """The content of run.json."""

    format: int = FORMAT
    release: str
    created: datetime
    options: TrainOptions
    until: int
    # The step in which its newest label became known, if that is after `until`.
    labels_known_until: int | None = Field(default=None, exclude_if=lambda step: step is None)
    train_steps: list[int]
    val_steps: list[int]
    positives_only: bool
    with_addresses: bool
    data_digest: str
    feature_names: tuple[str, ...]
    window_days: int | None
    # Of a dated graph: the context that a transaction needs for a score, and the share of the
    # training rows that lacked a parent all the same.
    context: Depth | None = None
    lacking_parents: float | None = None
    last_step_size: int | None = None  # of step `until`
    models: list[FittedModel] = Field(min_length=1)  # the run's own, then its baselines
    other_seeds: list[FittedModel] = []  # of the run's own model
    earlier_looks: int | None = None  # at its test steps, when it was trained
    notes: list[str]
    files: dict[str, str]  # the SHA-256 of every other file


@dataclass(frozen=True)
class Run:
    """Holds no model, so it can be sent to a worker that shares `folder`."""

    folder: Path
    manifest: Manifest
    runs: Path  # of the workspace that it is used in
    named: str | None = None  # the model whose code the user has allowed

    @classmethod
    def open(cls, runs: Path, name: str | None = None, model: str | None = None) -> Run:
        """The run in `runs` with this name, or the one at this path; by default the current one.

        A run of a user's own model can score only if `model` names it, or an entry point does.
        """
        names = saved_runs(runs)
        if name is None and not names:
            raise TxsiftError(f"there is no saved run in {runs}; make one with `txsift ml train`")
        name = name or current.name(runs, names)
        folder = runs / name if name in names else Path(name)
        if not (folder / MANIFEST).is_file():
            raise TxsiftError(f"there is no run {name!r}; `txsift ml runs` lists the saved ones")
        with _reading(folder):
            saved = json.loads((folder / MANIFEST).read_bytes())
            if saved["format"] > FORMAT:
                raise TxsiftError(f"{folder} was saved by a later txsift; upgrade to open it")
            return cls(
                folder.resolve(),
                Manifest.model_validate(saved),
                runs.resolve(),
                model and models.canonical(model),
            )

    @classmethod
    def current(cls, runs: Path, model: str | None = None) -> Run | None:
        """None if no run is saved."""
        return cls.open(runs, model=model) if saved_runs(runs) else None

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def trained_on(self) -> str:
        """Its training and validation steps, in words."""
        manifest = self.manifest
        return span(manifest.train_steps + manifest.val_steps, manifest.window_days)

    @property
    def main(self) -> FittedModel:
        return self.manifest.models[0]

    def model(self, fitted: FittedModel | None = None) -> Model:
        fitted = fitted or self.main
        self.require_named()
        seed = self.manifest.options.seed if fitted.seed is None else fitted.seed
        given = self.manifest.options.settings if outside.is_outside(fitted.name) else None
        with _reading(self.folder), _loading:
            folder = self.folder / fitted.stem
            return _load(folder, fitted.name, fitted.on_arrival, seed, json.dumps(given))

    def require_named(self) -> None:
        """Refuse to import code that only the run's own files ask for."""
        manifest = self.manifest
        fitted = [model.name for model in manifest.models + manifest.other_seeds]
        for name in [*fitted, manifest.options.model]:
            if not outside.may_import(name, self.named):
                raise TxsiftError(
                    f"run {self.name} needs the code of {name}, which txsift imports only if you "
                    f"name it; add --model {name}, or install it as an entry point"
                )

    def fill(self, store: Store, workers: Workers, steps: Iterable[int]) -> None:
        """Read what its own model needs of these steps."""
        store.fill(workers, steps, self.main.on_arrival)

    def scoring_on(self, workers: Workers) -> Workers:
        """In this process, two steps at a time, unless a user's code would have to bear that."""
        if isinstance(workers, InProcess) and not outside.is_outside(self.main.name):
            return replace(workers, size=2)
        return workers

    def memo[Value](self, store: Store, key: str, compute: Callable[[], Value]) -> Value:
        """`store.memo` for this run. A user's code may change, so its results are not kept."""
        kind = "model" if outside.is_outside(self.main.name) else "run"
        files = hashlib.sha256(self.manifest.model_dump_json().encode()).hexdigest()[:16]
        return replace(store, folder=store.folder / f"{kind}-{files}").memo(key, compute)

    def until_in(self, store: Store) -> int:
        """The last step that it was trained on, among the store's, which may be of any length."""
        manifest = self.manifest
        if not (manifest.window_days and store.window_days):
            return manifest.until
        return ((manifest.until + 1) * manifest.window_days - 1) // store.window_days

    def usual(self) -> dict[str, float]:
        with _reading(self.folder):
            return usual.load(self.folder)

    def validation(self, fitted: FittedModel) -> pd.DataFrame:
        with _reading(self.folder):
            return pd.read_parquet(self.folder / f"{fitted.stem}.validation.parquet")

    def split(self, labels: pd.DataFrame) -> Split:
        """What the run was trained on, and as "test" the labels that it has never seen."""
        with _reading(self.folder):
            saved = pd.read_parquet(self.folder / "split.parquet")
        seen, options = saved[saved["part"] != "test"], self.manifest.options
        if options.split == "random":
            unseen = labels["id"].isin(saved.loc[saved["part"] == "test", "id"])
        else:
            unseen = (labels["step"] > self.manifest.until) & ~labels["id"].isin(seen["id"])
        rows = pd.concat([seen, labels[unseen].assign(part="test")], ignore_index=True)
        return Split(options.split, rows, self.manifest.until, options.seed)

    def knows_labels_after(self, step: int) -> bool:
        """Whether it used a dated label that was not yet known when `step` began."""
        last = self.manifest.labels_known_until
        return last is not None and step <= last

    def is_stale(self, graph: Graph) -> bool:
        """Whether the steps that it was trained on, or their labels, have changed since."""
        return data_digest(graph.digests(), self.manifest.until) != self.manifest.data_digest

    def check(self, graph: Graph, store: Store, same_steps: bool = False) -> None:
        """Refuse damaged files, and a graph on which this run's scores would be meaningless.

        A score on arrival is the same for steps of any length, unless `same_steps` are needed.
        """
        self.require_named()
        with _reading(self.folder):
            if changed := self.manifest.files.items() - checksums(self.folder).items():
                raise ValueError(f"{min(changed)[0]} is missing or has changed")
        advice = "train on this graph with `txsift ml train`"
        pairs = zip_longest(self.manifest.feature_names, store.feature_names)
        for column, (trained, present) in enumerate(pairs, 1):
            if trained != present:
                trained, present = ("absent" if n is None else repr(n) for n in (trained, present))
                raise TxsiftError(
                    f"feature column {column} is {trained} in run {self.name} and {present} in "
                    f"the graph; load the same columns, or {advice}"
                )
        any_length = self.main.on_arrival and store.window_days and not same_steps
        if self.manifest.window_days != store.window_days and not any_length:
            trained, present = (
                "numbered steps" if days is None else f"steps of {days} days"
                for days in (self.manifest.window_days, store.window_days)
            )
            raise TxsiftError(f"run {self.name} has {trained} and the graph {present}; {advice}")


def saved_runs(runs: Path) -> list[str]:
    """Oldest first: a run's name is the time that it was saved."""
    return sorted(path.parent.name for path in runs.glob(f"[0-9]*/{MANIFEST}"))


@dataclass(frozen=True)
class RunSummary:
    run: str
    model: str
    trained_on: str
    split: str
    seed: int
    seeds: int
    settings: dict[str, JsonValue]  # those that were set
    current: bool


def describe_runs(runs: Path) -> list[RunSummary]:
    rows, names = [], saved_runs(runs)
    for name in names:
        try:
            run = Run.open(runs, name)
        except TxsiftError as error:  # one damaged run must not hide the others
            log.warning("%s", error)
            continue
        options = run.manifest.options
        facts = (
            run.main.name,
            run.trained_on,
            options.split,
            options.seed,
            options.seeds,
            options.settings or {},
        )
        rows.append(RunSummary(name, *facts, name == current.name(runs, names)))
    return rows


def data_digest(digests: dict[int, str], until: int) -> str:
    """A step that holds only context has a digest of 0, and does not count."""
    known = [
        (step, digest) for step, digest in digests.items() if step <= until and int(digest, 16)
    ]
    return hashlib.sha256(json.dumps(known).encode()).hexdigest()


def checksums(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in paths
    }


_loading = threading.Lock()  # so that two threads do not each load a model


@lru_cache(maxsize=4)
def _load(folder: Path, name: str, on_arrival: bool, seed: int, settings: str) -> Model:
    """txsift's own models keep in their files what they need of their settings."""
    model = models.entry(name, dated=on_arrival).build(name, seed, json.loads(settings))
    model.load(folder)
    return model


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).split())[:120]
        raise TxsiftError(
            f"the run in {folder} is damaged ({cause}); restore it, or train again"
        ) from error
