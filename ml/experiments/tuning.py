"""A search of a model's settings by Optuna, on rolling origins inside the training steps."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import optuna
from filelock import FileLock, Timeout
from optuna.trial import TrialState

from cypher.dates import span
from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.step_ranges import until_of
from ml import models, splits
from ml.evaluation import metrics
from ml.experiments.search_space import search_space
from ml.models import fitting, outside
from ml.models.fitting import Choice
from ml.options import TrainOptions, settings_in_words
from ml.runs import data_digest
from ml.splits import Split
from ml.splits.label_history import LabelHistory
from ml.store import Store
from ml.store.workers import InProcess, Workers
from ml.subgraph import ILLICIT, UNKNOWN

log = logging.getLogger(__name__)

RANDOM_TRIALS = 8  # before the search learns from its results


@dataclass(frozen=True)
class Trial:
    """`pr_auc` is the mean over origins and seeds. A trial that failed has an `error` instead."""

    number: int
    settings: dict[str, Any]
    pr_auc: float | None
    by_origin: list[float]
    error: str | None = None


@dataclass(frozen=True)
class Tuning:
    """`start` is of the settings as they were given. `best` is that too, unless a trial beat it."""

    model: str
    study: Path
    origins: list[dict[str, str]]  # what each one `trains` and is `measured` on
    start: Trial
    best: Trial
    trials: list[Trial]
    resumed: int  # trials that an earlier command had finished


class _Job(NamedTuple):
    choice: Choice
    origin: int


def tune(
    graph: Graph,
    store: Store,
    folder: Path,
    options: TrainOptions,
    trials: int = 20,
    origins: int = 3,
    search: Mapping[str, str] | None = None,
    workers: Workers | None = None,
) -> Tuning:
    """Search until the study in `folder` has `trials`. No label after `options.until` is read."""
    workers, name = workers or InProcess(graph), models.canonical(options.model)
    entry, fixed = models.entry(name, dated=bool(store.window_days)), dict(options.settings or {})
    space = search_space(entry.settings(name), name, fixed, search or {})
    until = None if options.until is None else until_of(graph, str(options.until))
    known = splits.for_training(store.label_history(graph), store.steps, "temporal", until)
    parts = _origins(known.without("test"), origins, store.steps)
    store.fill(workers, known.readable_steps(), entry.on_arrival)

    def measured(settings: list[dict[str, Any]]) -> Iterator[list[float] | str]:
        jobs = [
            _Job(Choice(name, seed, fixed | tried), origin)
            for tried in settings
            for origin in range(len(parts))
            for seed in options.all_seeds
        ]
        results = workers.map(partial(_measure, store, parts), jobs, "Fitting")
        for found in batched(results, len(parts) * options.seeds, strict=True):
            errors = [one for one in found if isinstance(one, str)]
            yield errors[0] if errors else np.reshape(found, (len(parts), -1)).mean(1).tolist()

    identity = [name, fixed, repr(space), options.all_seeds, [part.until for part in parts]]
    identity += [
        data_digest(store.digests, known.until),
        version("txsift"),
        outside.source_digest(name),
    ]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
    path = folder / f"{name.replace(':', '-')}-{digest}.sqlite"
    with _study(path) as study:
        if "start" not in study.user_attrs:
            [first] = measured([{}])
            if isinstance(first, str):
                raise TxsiftError(first)
            study.set_user_attr("start", first)
        # A trial that a killed command left running is finished first.
        running = study.get_trials(states=[TrialState.RUNNING])
        if resumed := len(study.trials) - len(running):
            log.info("Resuming after %d of %d trials", resumed, trials)
        waiting = [(one.number, one.params) for one in running]
        while waiting or len(study.trials) < trials:
            for _ in range(min(workers.size - len(waiting), trials - len(study.trials))):
                seed = (options.seed + len(study.trials)) % 2**31
                study.sampler = optuna.samplers.TPESampler(
                    seed=seed, n_startup_trials=RANDOM_TRIALS
                )
                asked = study.ask(space)
                waiting.append((asked.number, asked.params))
            results = measured([tried for _, tried in waiting])
            for (number, tried), result in zip(waiting, results, strict=True):
                _tell(study, number, result)
                outcome = result if isinstance(result, str) else f"PR-AUC {fmean(result):.3f}"
                log.info(
                    "Trial %d of %d: %s (%s)", number + 1, trials, outcome, settings_in_words(tried)
                )
            waiting = []
        start = Trial(0, {}, fmean(study.user_attrs["start"]), study.user_attrs["start"])
        done = [_trial(study, one) for one in study.trials]
    described = [
        {
            "trains": span(part.steps("train", "val"), store.window_days),
            "measured": span(part.steps("test"), store.window_days),
        }
        for part in parts
    ]
    best = max([start, *done], key=lambda one: one.pr_auc or 0)
    return Tuning(name, path, described, start, best, done, resumed)


def _origins(known: Split, count: int, steps: list[int]) -> list[Split]:
    """The later half of the steps with cases, in blocks. Each is the test of a fit before it."""
    history = known.history or LabelHistory.undated(known.rows)
    with_cases = sorted(map(int, known.rows.loc[known.rows["label"] == ILLICIT, "step"].unique()))
    later = with_cases[max(len(with_cases) // 2, 2) :]
    if not later:
        raise TxsiftError(
            "tuning needs illicit labels in three training steps or more; load more steps, or "
            "choose a later --until"
        )
    parts = []
    for block in np.array_split(later, min(count, len(later))):
        first = int(block[0])
        split = splits.for_training(history, steps, "temporal", first - 1)
        beyond = (split.rows["part"] == "test") & ~split.rows["step"].between(first, block[-1])
        parts.append(replace(split, rows=split.rows[~beyond]))
    return parts


def _measure(store: Store, parts: list[Split], graph: Graph, job: _Job) -> float | str:
    """PR-AUC after one origin, or why there is none."""
    split = parts[job.origin]
    steps, unlabelled = split.steps("test"), split.lacks_licit("test")
    try:
        model = fitting.fit(job.choice, store, split)
        scores = np.concatenate([fitting.score(model, store, step) for step in steps])
    except TxsiftError as error:
        return str(error)
    labels = np.concatenate(
        [split.targets(store.txs(s), s, "test", unlabelled=unlabelled) for s in steps]
    )
    known = labels != UNKNOWN
    found = metrics.measure(labels[known], scores[known], np.zeros(known.sum()))["pr_auc"]
    return "an origin has only illicit transactions to be measured on" if found is None else found


@contextmanager
def _study(path: Path) -> Iterator[optuna.Study]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path.with_suffix(".lock"), timeout=0):
            yield optuna.create_study(
                storage=f"sqlite:///{quote(str(path))}",
                study_name="txsift",
                direction="maximize",
                load_if_exists=True,
            )
    except Timeout:
        raise TxsiftError("this search is already running in this workspace") from None


def _tell(study: optuna.Study, number: int, result: list[float] | str) -> None:
    study.set_user_attr(f"trial {number}", result)
    if isinstance(result, str):
        study.tell(number, state=TrialState.FAIL)
    else:
        study.tell(number, fmean(result))


def _trial(study: optuna.Study, saved: optuna.trial.FrozenTrial) -> Trial:
    result = study.user_attrs[f"trial {saved.number}"]
    if isinstance(result, str):
        return Trial(saved.number + 1, saved.params, None, [], result)
    return Trial(saved.number + 1, saved.params, saved.value, result)
