"""The scheduled flow: from files that arrive in the inbox to a CSV of new alerts."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from prefect import flow

from cypher.errors import GraphError, TxsiftError
from cypher.graph import Graph
from etl.options import LoadOptions
from flows.live import inbox
from flows.live.state import MonitorState, open_state
from flows.orchestration import artifacts, loading_tasks, model_tasks
from flows.orchestration import parameters as p
from flows.orchestration.flow_start import start_flow
from flows.orchestration.results import MonitorResult
from flows.orchestration.retries import retried_task
from flows.settings import Settings
from flows.workspace import loading, open_graph, open_with_verdicts
from ml import export, models, splits
from ml.runs import Run, TrainOptions, saved_runs

log = logging.getLogger(__name__)


@flow(name="txsift-monitor", persist_result=False)
@p.with_train_options(["model", "alerts_per_step", "seed", "settings"])
def monitor(
    options: TrainOptions,
    window_days: p.WindowDays = None,
    settle_seconds: p.SettleSeconds = 10,
) -> MonitorResult:
    """Load what is new in the inbox, scrape, retrain on new labels, and issue new alerts."""
    settings, problems = start_flow(), list[str]()
    with open_state(settings) as state, open_with_verdicts(settings) as graph:
        memory = state.memory
        _adopt_current_run(settings, graph, state)
        memory.deliveries = inbox.look(settings.inbox, memory.deliveries, settle_seconds)
        loaded, scraped = _load_and_scrape(settings, graph, state, window_days, problems)
        result = MonitorResult(loaded=loaded, scraped=scraped, trained=None, alerts=None)
        scored = False
        if graph.steps():
            with _collecting(problems):
                result["trained"] = _retrain(settings, graph, state, options)
            if saved_runs(settings.runs):
                with _collecting(problems):
                    scored, result["alerts"] = _score_and_issue(settings, graph, state, options)
            if not result["alerts"] and (path := state.issue(graph, None, None)[1]):
                result["alerts"] = path  # the rules' alerts need no model, nor one that works
                artifacts.alerts(path)
    if problems:  # raised last, so that a faulty file or a failed scrape or fit delays no alert
        raise TxsiftError(" ".join(f"{problem.rstrip('.')}." for problem in problems))
    if not (scored or any(result.values())):
        log.info("Nothing new")
    return result


@contextmanager
def _collecting(problems: list[str]) -> Iterator[None]:
    """Add a failure to `problems` and go on, unless it is Neo4j that failed."""
    try:
        yield
    except GraphError:
        raise
    except TxsiftError as error:
        problems.append(str(error))


def _load_and_scrape(
    settings: Settings,
    graph: Graph,
    state: MonitorState,
    window_days: int | None,
    problems: list[str],
) -> tuple[list[str], int]:
    """Returns the names of the files that were loaded, and how many transactions were scraped."""
    deliveries, scraped = state.memory.deliveries, 0
    tried = _load_inbox(settings, state, window_days)
    if hashes := inbox.to_scrape(graph, deliveries):
        with _collecting(problems):
            scraped = _scrape(settings, state, hashes, window_days)
        tried = list(dict.fromkeys(tried + _load_inbox(settings, state, window_days)))
    items = [(artifacts.as_text(name), [deliveries[name].outcome]) for name in tried]
    artifacts.listing("inbox", "Files that this run read", items)
    problems += [cause for name in tried if (cause := deliveries[name].refused)]
    return [name for name in tried if not deliveries[name].refused], scraped


@retried_task
def receive(
    settings: Settings, deliveries: inbox.Deliveries, window_days: int | None
) -> tuple[list[str], inbox.Deliveries]:
    with open_graph(settings) as graph:
        tried = inbox.receive(graph, settings.inbox, deliveries, window_days, settings.scratch)
    return tried, deliveries


def _load_inbox(settings: Settings, state: MonitorState, window_days: int | None) -> list[str]:
    """Returns the names of the files that it tried to load."""
    if all(delivery.done for delivery in state.memory.deliveries.values()):
        return []
    tried, deliveries = receive(settings, state.memory.deliveries, window_days)
    state.memory.deliveries.update(deliveries)
    state.save()
    return tried


def _scrape(
    settings: Settings, state: MonitorState, hashes: list[str], window_days: int | None
) -> int:
    if settings.scrape_server() is None:
        log.warning("%d hashes wait for an export. %s", len(hashes), loading_tasks.NO_SERVER)
        return 0
    wanted = state.folder / "wanted.csv"
    wanted.write_text("\n".join(["hash", *hashes, ""]))
    scraped = loading_tasks.scrape(settings, [wanted], LoadOptions(window_days))
    if scraped["failed"]:
        log.info(
            "%d transactions or their context are lacking; the next run asks again",
            scraped["failed"],
        )
    if got := scraped["fetched"] + scraped["cached"]:
        artifacts.counts("scraped", "What this scrape got", scraped)
    return got


def _adopt_current_run(settings: Settings, graph: Graph, state: MonitorState) -> None:
    """A run that the user trained or chose stands for the labels as they are now."""
    memory = state.memory
    if not (run := Run.current(settings.runs)) or run.name == memory.run:
        return
    log.info("Using the current run, %s", run.name)
    if memory.training_digest is None:
        memory.history = {s.step: s.size for s in graph.steps() if s.step <= run.manifest.until}
        with graph.writer():
            graph.write("rules/not_new", steps=list(memory.history))
    if memory.run or memory.training_digest is None:  # format 1 did not record the current run
        memory.training_digest = _training_digest(export.labels(graph), run.manifest.feature_names)
    memory.run, memory.graph_digest = run.name, None
    state.save()


def _retrain(
    settings: Settings, graph: Graph, state: MonitorState, options: TrainOptions
) -> str | None:
    """The name of a new run, if labels have arrived and suffice for one."""
    memory, run = state.memory, None
    current = Run.current(settings.runs, options.model)
    deleted = memory.run is not None and current is None
    steps = hashlib.sha256(repr(graph.steps() + graph.read("tags/sources")).encode()).hexdigest()
    if steps == memory.graph_digest and not deleted:
        return None
    with model_tasks.new_store(settings) as store:
        labels = store.labels(graph)
        digest = _training_digest(labels, store.feature_names)
        if digest != memory.training_digest or deleted:
            try:
                splits.for_training(labels, store.steps, "temporal", store.steps[-1])
            except TxsiftError as error:
                # Drop the hint about command-line options.
                cause = str(error).partition(";")[0]
                log.warning("No new model until more labels arrive: %s", cause)
            else:
                options = _for_live_use(options, current)
                models.check(options.model, options.settings)
                run = model_tasks.train(settings, store, options, "the monitor, on new labels")
                memory.run = run.name
        memory.training_digest, memory.graph_digest = digest, steps
        state.save()
        if run:
            artifacts.metrics(model_tasks.evaluate(settings, store, run))
    return run.name if run else None


def _for_live_use(options: TrainOptions, current: Run | None) -> TrainOptions:
    """What the monitor's parameters leave at its default comes from the current run."""
    usual = vars(TrainOptions())
    chosen = {name: value for name, value in vars(options).items() if value != usual[name]}
    inherited = current.manifest.options if current else options
    if models.canonical(chosen.get("model", inherited.model)) != inherited.model:
        inherited = replace(inherited, settings=None)
    elif current:
        current.require_named()
    return replace(inherited, **chosen, until="last", split="temporal", compare=False, seeds=1)


def _training_digest(labels: pd.DataFrame, feature_names: tuple[str, ...]) -> str:
    """Changes when there is something new to train on: labels, or other columns."""
    rows = pd.util.hash_pandas_object(labels[["id", "step", "label"]], index=False).sort_values()
    return hashlib.sha256(rows.to_numpy().tobytes() + repr(feature_names).encode()).hexdigest()


def _score_and_issue(
    settings: Settings, graph: Graph, state: MonitorState, options: TrainOptions
) -> tuple[bool, Path | None]:
    """Returns whether anything was scored, and the CSV of new alerts if there are any."""
    run, history = Run.open(settings.runs, model=options.model), state.memory.history
    steps = [step.step for step in graph.steps() if history.get(step.step) != step.size]
    loading.complete_context(settings, graph, run.manifest.context, steps=steps, unscored=True)
    with model_tasks.new_store(settings) as store:
        summary = model_tasks.score_new(settings, store, run, steps)
    for warning in summary["warnings"]:
        log.warning(warning)
    new, path = state.issue(graph, run, options.alerts_per_step or run.main.rule.per_step)
    if summary["transactions"] or path:
        log.info("Scored %d transactions: %d new alerts", summary["transactions"], len(new.keys))
        counts = {**summary, "new_alerts": len(new.keys), "over_budget": new.over_budget}
        artifacts.counts("scored", "What this run scored", counts)
    if path:
        artifacts.alerts(path)
    return bool(summary["transactions"]), path
