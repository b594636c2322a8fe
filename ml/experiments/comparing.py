"""Runs and files of scores side by side, on the same transactions, with paired intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cypher.dates import span
from cypher.errors import TxsiftError
from ml.evaluation import metrics
from ml.evaluation.results import Rate
from ml.evaluation.tested import Tested
from ml.options import settings_in_words
from ml.runs import looks

RESAMPLES = 1000
FEWEST_STEPS = 5  # to resample


class Estimate(TypedDict):
    """`value` is the mean over seeds. `difference` is from the first model. Intervals are 95%."""

    value: float | None
    sd: float | None  # over seeds
    interval: list[float] | None
    difference: float | None
    difference_interval: list[float] | None


class StepResult(TypedDict):
    step: int
    cases: int
    illicit: int
    rates: dict[Rate, float | None]


class Compared(TypedDict):
    name: str
    model: str
    run: str | None
    seeds: int
    rates: dict[Rate, Estimate]
    per_step: list[StepResult]


@dataclass(frozen=True)
class Comparison:
    steps: list[int]
    span: str
    cases: int
    illicit: int
    looks: int
    models: list[Compared]
    notes: list[str]


class _Entry(NamedTuple):
    name: str
    model: str
    tested: Tested
    seeds: list[pd.DataFrame]


def compare(subjects: Sequence[Tested], window_days: int | None) -> Comparison:
    """Each is set against the first. A single run is compared with its baselines."""
    entries = _entries(subjects)
    shared = reduce(np.intersect1d, (one.seeds[0]["id"].to_numpy(str) for one in entries))
    if not len(shared):
        raise TxsiftError("these have no test transaction in common; train them on the same split")
    notes = _notes(entries, len(shared))
    entries = [
        one._replace(seeds=[rows[rows["id"].isin(shared)] for rows in one.seeds]) for one in entries
    ]
    first = entries[0].seeds[0]
    steps = sorted(map(int, first["step"].unique()))
    draws = RESAMPLES if len(steps) >= FEWEST_STEPS else 0
    if not draws:
        notes.append(f"There are no intervals: resampling steps needs {FEWEST_STEPS} or more.")
    chances = np.full(len(steps), 1 / len(steps))
    resampled = np.random.default_rng(0).multinomial(len(steps), chances, draws)
    repeats = np.vstack([np.ones((1, len(steps)), np.int64), resampled])
    # For each model: (seeds, the test as it is and then each resample, rates).
    rates = [
        np.stack([metrics.with_steps_repeated(rows, repeats) for rows in one.seeds])
        for one in entries
    ]
    compared: list[Compared] = [
        {
            "name": one.name,
            "model": one.model,
            "run": one.tested.run.name if one.tested.run else None,
            "seeds": len(one.seeds),
            "rates": {
                rate: _estimate(own[..., at], None if one is entries[0] else rates[0][..., at])
                for at, rate in enumerate(metrics.TITLES)
            },
            "per_step": _per_step(one.seeds),
        }
        for one, own in zip(entries, rates, strict=True)
    ]
    count = [looks.record(one.runs, one.look, steps) for one in subjects][-1]
    notes.append(looks.in_words(count))
    illicit = int(first["label"].sum())
    return Comparison(steps, span(steps, window_days), len(first), illicit, count, compared, notes)


def _entries(subjects: Sequence[Tested]) -> list[_Entry]:
    entries = []
    for one in subjects:
        if not one.split.steps("test"):
            raise TxsiftError(f"{one.look} has no labelled step after its training to be tested on")
        for at, (model, title, rows) in enumerate(one.models[: None if len(subjects) == 1 else 1]):
            seeds = [*one.seeds.values()] if one.seeds and not at else [rows]
            entries.append(_Entry(title, model, one, seeds))
    if len(entries) < 2:
        raise TxsiftError("there is only one model; name two or more runs, files or models")
    titles = [one.name for one in entries]
    entries = [
        one._replace(name=_told_apart(one)) if titles.count(one.name) > 1 else one
        for one in entries
    ]
    names = [one.name for one in entries]
    return [
        one._replace(name=f"{one.name} #{at + 1}") if names.count(one.name) > 1 else one
        for at, one in enumerate(entries)
    ]


def _told_apart(entry: _Entry) -> str:
    if (run := entry.tested.run) is None:
        return entry.name
    return f"{entry.name} ({settings_in_words(run.manifest.options.settings or {}) or run.name})"


def _notes(entries: list[_Entry], shared: int) -> list[str]:
    notes, splits = [], [one.tested.split for one in entries]
    if any(len(one.seeds[0]) > shared for one in entries):
        notes.append(
            f"Their tests differ, so all are measured on the {shared:,} transactions in common."
        )
    if len({(split.kind, split.until) for split in splits}) > 1:
        notes.append(
            "They were not trained on the same labels, which can matter more than the model."
        )
    if any(split.kind == "random" for split in splits):
        notes.append("A random split gives optimistic results.")
    for one in entries:
        if (run := one.tested.run) and run.knows_labels_after(one.tested.split.steps("test")[0]):
            notes.append(f"{one.name} was trained on labels not yet known when its test began.")
    if len({bool(run.main.on_arrival) for one in entries if (run := one.tested.run)}) > 1:
        notes.append("Some score on arrival, and others in hindsight, when a step is complete.")
    if any(split.positives_only or split.lacks_licit("test") for split in splits):
        notes.append("Unlabelled transactions count as licit, so precision is a lower bound.")
    notes += [
        f"{one.name}: {note}" for one in entries if not one.tested.run for note in one.tested.notes
    ]
    return notes


def _estimate(own: NDArray[np.float64], reference: NDArray[np.float64] | None) -> Estimate:
    """Both are (seeds, the test and then each resample)."""
    mean = own.mean(0)
    difference = mean - (np.nan if reference is None else reference.mean(0))
    return {
        "value": _number(mean[0]),
        "sd": _number(own[:, 0].std(ddof=1)) if len(own) > 1 else None,
        "interval": _interval(mean[1:]),
        "difference": _number(difference[0]),
        "difference_interval": _interval(difference[1:]),
    }


def _per_step(seeds: list[pd.DataFrame]) -> list[StepResult]:
    sizes = seeds[0].groupby("step")["label"].agg(["size", "sum"])
    each = np.eye(len(sizes), dtype=np.int64)
    means = np.mean([metrics.with_steps_repeated(rows, each) for rows in seeds], axis=0)
    return [
        {
            "step": int(step),
            "cases": int(cases),
            "illicit": int(illicit),
            "rates": dict(zip(metrics.TITLES, map(_number, rates), strict=True)),
        }
        for (step, cases, illicit), rates in zip(sizes.itertuples(), means, strict=True)
    ]


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _interval(draws: NDArray[np.float64]) -> list[float] | None:
    known = draws[~np.isnan(draws)]
    # Rounded, so that float error cannot move an end off zero.
    return np.quantile(known, [0.025, 0.975]).round(12).tolist() if len(known) else None
