"""From the graph to a saved run."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import pandas as pd

from cypher.context import Depth
from cypher.dates import first_day, span
from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.step_ranges import until_of
from cypher.support.files import whole
from cypher.support.words import counted
from ml import models, splits
from ml.alert_rule import AlertRule, ranks
from ml.model_settings import Values, as_json
from ml.models import outside
from ml.models.context import common_context
from ml.models.fitting import Choice, validated_fit
from ml.models.interface import BuiltIn, Findings
from ml.runs import (
    MANIFEST,
    FittedModel,
    Manifest,
    Run,
    TrainOptions,
    checksums,
    current,
    data_digest,
    looks,
    saved_runs,
    usual,
)
from ml.splits.label_history import LabelHistory
from ml.store import MAX_WHOLE_STEP, Store
from ml.store.workers import InProcess, Workers
from ml.subgraph import LICIT, UNKNOWN

log = logging.getLogger(__name__)

NO_ADDRESSES = (
    "No addresses are loaded for the training steps, so MAGNN, the address features and the "
    "address counts are left out. To get addresses, run `txsift fetch DIR` and `txsift load DIR` "
    "for Elliptic, or `txsift scrape` with a list of hashes."
)
NO_BASELINES = (
    f"The baselines are left out: they read whole steps, of up to {MAX_WHOLE_STEP:,} transactions."
)


def train(
    graph: Graph,
    store: Store,
    runs: Path,
    options: TrainOptions | None = None,
    workers: Workers | None = None,
    by: str | None = "training",
) -> Run:
    """Fit a model and its baselines, and save them in a new folder in `runs`.

    The run becomes the current one, with `by` recorded as the cause, unless that is None.
    """
    options, workers = options or TrainOptions(), workers or InProcess(graph)
    name = models.canonical(options.model)
    models.check(name, options.settings, bool(store.window_days))
    history = store.label_history(graph)
    window_days = graph.window_days  # read now: after the fit, a lost connection would waste it
    until = None if options.until is None else until_of(graph, str(options.until))
    options = replace(options, model=name, until=until)
    split, notes = _split(history, store.steps, options, until, window_days)
    used = split.history or history
    main = models.entry(name, dated=bool(window_days))
    baselines = main.baselines if options.compare else ()
    if main.on_arrival and baselines and store.too_large(store.steps):
        baselines = ()
        notes.append(NO_BASELINES)
    steps = split.readable_steps()
    if main.on_arrival:
        store = store if baselines else store.sampled()
        store.fill(workers, steps, on_arrival=True)
    if baselines or not main.on_arrival:
        store.fill(workers, steps)
    _require_negatives(store, split)

    with_addresses = store.has_addresses(split.steps("train"))
    names = [name, *baselines]
    if not with_addresses:
        names = list(dict.fromkeys(models.entry(n).without_addresses or n for n in names))
        notes.append(NO_ADDRESSES)
    context = common_context(store.txs, split, main.on_arrival) if window_days else None
    if main.on_arrival and context != Depth():
        notes.append(
            f"Not all cases have their full context, so the model reads only {context}. For the "
            "rest, run `txsift scrape` with an Esplora, or load whole blocks, and train again."
        )

    choices = [Choice(n, options.seed, _shared(options, n)) for n in names]
    choices += [replace(choices[0], seed=seed) for seed in options.all_seeds[1:]]
    trained, validated = (span(split.steps(part), window_days) for part in ("train", "val"))
    log.info("Training on %s and validating on %s", trained, validated)
    created = datetime.now(UTC)
    folder = runs / f"{created:%Y%m%d-%H%M%S-%f}"[:-3]
    was = current.name(runs, saved) if (saved := saved_runs(runs)) else None
    with whole(folder) as draft:
        draft.mkdir()
        fit = partial(_fit, store, split, options, names[0], draft)
        if isinstance(workers, InProcess) and not outside.is_outside(name):
            results = _beside_baselines(partial(fit, graph), choices)
        else:
            results = list(workers.map(fit, choices, "Fitting"))
        fitted = [record for record, _ in results]
        notes += dict.fromkeys(note for _, said in results for note in said)
        split.rows.to_parquet(draft / "split.parquet", index=False)
        manifest = Manifest(
            release=version("txsift"),
            created=created,
            options=options,
            until=split.until,
            labels_known_until=last if (last := used.changes()[-1]) > split.until else None,
            train_steps=split.steps("train"),
            val_steps=split.steps("val"),
            positives_only=split.positives_only,
            with_addresses=with_addresses,
            data_digest=data_digest(store.digests, split.until),
            feature_names=store.feature_names,
            window_days=window_days,
            context=context,
            lacking_parents=_lacking_parents(store, steps) if main.on_arrival else None,
            last_step_size=store.sizes.get(split.until),
            models=fitted[: len(names)],
            other_seeds=fitted[len(names) :],
            earlier_looks=looks.count(runs, split.steps("test")),
            notes=notes,
            files=checksums(draft),
        )
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2), "utf-8")
    if by:
        current.change(runs, folder.name, was, by)
        current.publish(graph, runs, [folder.name])
    elif was and not current.changes(runs):  # without a record, the newest run is the current one
        current.change(runs, was, was, "being the latest")
    return Run.open(runs, folder.name, options.model)


def _beside_baselines[Result](
    fit: Callable[[Choice], Result], choices: list[Choice]
) -> list[Result]:
    """The baselines start in a second thread. This one fits the rest, and any that still waits.

    After a failure, the second is not waited for: it fails as soon as the store is removed.
    """
    thread = ThreadPoolExecutor(1)
    try:
        others = {
            at: thread.submit(copy_context().run, fit, choice)  # so that a flow gets its log
            for at, choice in enumerate(choices)
            if choice.name != choices[0].name
        }
        own = {at: fit(choice) for at, choice in enumerate(choices) if at not in others}
        own |= {at: fit(choices[at]) for at, future in others.items() if future.cancel()}
        return [own[at] if at in own else others[at].result() for at in range(len(choices))]
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


def _shared(options: TrainOptions, name: str) -> Values | None:
    """The run's settings for its own model, or for the classifier in it when that is alone."""
    if name == options.model or not options.settings:
        return options.settings
    if not options.model.endswith(f"+{name}"):
        return None
    known = models.entry(options.model).settings(options.model).model_fields
    keys = {
        key: f"classifier_{key}" if f"classifier_{key}" in known else key
        for key in models.entry(name).settings(name).model_fields
    }
    return {key: options.settings[full] for key, full in keys.items() if full in options.settings}


def _lacking_parents(store: Store, steps: list[int]) -> float:
    batches = (batch for step in steps for _, batch in store.arrivals(step))
    return float(pd.concat(batch.txs["lacks_parent"] for batch in batches).mean())


def _split(
    history: LabelHistory,
    steps: list[int],
    options: TrainOptions,
    until: int | Literal["last"] | None,
    window_days: int | None,
) -> tuple[splits.Split, list[str]]:
    """The checked split, and notes on the labels that it leaves out."""
    notes = []
    if options.split == "temporal" and until != "last" and window_days is not None:
        until = splits.default_until(history.latest, steps) if until is None else until
        if count := history.withheld(until):
            notes.append(
                f"The labels of {counted(count, 'transaction')} in the training period "
                f"became known or changed on {first_day(until + 1, window_days)} or later, after "
                "its end, so they are used only as they were then. To use every label, train with "
                "`--until last`."
            )
    try:
        split = splits.for_training(history, steps, options.split, until, options.seed)
    except TxsiftError as error:
        if not notes:
            raise
        raise TxsiftError(f"too few labels were known in time to train on. {notes[0]}") from error
    if held := len(split.ids()["test"]):
        notes.append(
            f"{counted(held, 'label')} of {span(split.steps('test'), window_days)}, any "
            f"verdicts included, {'are' if held != 1 else 'is'} held out for testing and not "
            "learned. For live use, train on every label with `txsift ml train --until last`."
        )
    return split, notes


def _fit(
    store: Store,
    split: splits.Split,
    options: TrainOptions,
    main: str,
    folder: Path,
    graph: Graph,
    choice: Choice,
) -> tuple[FittedModel, list[str]]:
    """Fit a model and its alert rule, and save it in `folder`. Returns its record and notes."""
    entry, is_first = choice.entry(store), choice.seed == options.seed
    log.info("Fitting the model: %s%s", entry.title, "" if is_first else f", seed {choice.seed}")
    model, validation = validated_fit(choice, store, split, ablation=is_first)
    steps = []
    for step, scores in validation.items():
        txs = store.txs(step)
        label = split.targets(txs, step, "val")
        rows = txs.filter(["id", "has_addresses", "weight"]).assign(
            step=step, label=label, score=scores, rank=ranks(scores, txs.get("weight"))
        )
        steps.append(rows.assign(ranked=rows["rank"].max())[label != UNKNOWN])
    rows = pd.concat(steps, ignore_index=True)
    rule = AlertRule.fit(
        rows["label"],
        rows["score"],
        options.alerts_per_step,
        split.positives_only,
        rows.get("weight"),
        model.lowest_threshold,
    )
    rows["alert"] = rule.among(rows["score"].to_numpy(), rows["rank"].to_numpy())
    record = FittedModel(
        name=choice.name,
        title=entry.title,
        rule=rule,
        probabilities=model.probabilities,
        findings=model.findings if isinstance(model, BuiltIn) else Findings(),
        on_arrival=entry.on_arrival,
        settings=as_json(model.settings),
        seed=None if is_first else choice.seed,
    )
    rows.to_parquet(folder / f"{record.stem}.validation.parquet", index=False)
    (folder / record.stem).mkdir(exist_ok=True)  # a cluster may run this twice
    model.save(folder / record.stem)
    if is_first and choice.name == main:
        usual.save(folder, model, store, split.steps("train", "val"))
    return record, model.notes


def _require_negatives(store: Store, split: splits.Split) -> None:
    for part in ("train", "val"):
        targets = (split.targets(store.txs(step), step, part) for step in split.steps(part))
        if not any((target == LICIT).any() for target in targets):
            raise TxsiftError(
                "nearly every transaction is labelled illicit, so there is nothing to tell them "
                "from; load ordinary transactions too, with or without labels"
            )
