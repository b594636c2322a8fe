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
from flows.monitor import inbox
from flows.monitor.state import MonitorState, open_state
from flows.orchestration import artifacts, loading_tasks, model_tasks
from flows.orchestration import parameters as p
from flows.orchestration.flow_start import start_flow
from flows.orchestration.results import MonitorResult
from flows.orchestration.retries import retried_task
from flows.settings import Settings
from flows.workspace import open_graph
from ml import models, splits
from ml.runs import Run, TrainOptions, saved_runs
from ml.scoring import issuing
from ml.store import Store

log = logging.getLogger(__name__)


@flow(name="txsift-monitor", persist_result=False)
@p.with_train_options(["model", "alerts_per_step", "seed"])
def monitor(
    options: TrainOptions,
    window_days: p.WindowDays = None,
    settle_seconds: p.SettleSeconds = 10,
) -> MonitorResult:
    """Load what is new in the inbox, scrape, retrain on new labels, and issue new alerts."""
    settings, options = start_flow(), replace(options, until="last", compare=False)
    problems: list[str] = []
    with open_state(settings) as state, open_graph(settings) as graph:
        memory = state.memory
        memory.deliveries = inbox.look(settings.inbox, memory.deliveries, settle_seconds)
        loaded, scraped = _load_and_scrape(settings, graph, state, window_days, problems)
        result = MonitorResult(loaded=loaded, scraped=scraped, trained=None, alerts=None)
        digest, scored = hashlib.sha256(repr(steps := graph.steps()).encode()).hexdigest(), False
        if steps and (
            digest != memory.graph_digest or memory.due or _lost_scores(settings, graph, state)
        ):
            models.check(options.model)
            with model_tasks.new_store(settings) as store:
                with _collecting(problems):
                    result["trained"] = _retrain(settings, graph, store, state, options)
                if scored := _mark_due(graph, store, state):
                    result["alerts"] = _issue(settings, graph, store, state, options)
            memory.graph_digest = None if problems else digest
            state.save()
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
    rows = [{"file": name, "outcome": deliveries[name].outcome} for name in tried]
    artifacts.table("inbox", "Files that this run read", rows)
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
        log.info("%d hashes are unconfirmed or unknown; the next run asks again", scraped["failed"])
    if got := scraped["wanted"] - scraped["failed"]:
        artifacts.counts("scraped", "What this scrape got", scraped)
    return got


def _lost_scores(settings: Settings, graph: Graph, state: MonitorState) -> bool:
    """Whether scores were cleared though no step changed, as `derive --all` does."""
    runs = state.memory.runs
    return bool(runs and graph.read("scores/unscored", runs=runs + saved_runs(settings.runs)))


def _retrain(
    settings: Settings, graph: Graph, store: Store, state: MonitorState, options: TrainOptions
) -> str | None:
    """The name of a new run, if labels have arrived and suffice for one."""
    memory, labels, run = state.memory, store.labels(graph), None
    digest = _training_digest(labels, store.feature_names)
    deleted = bool(memory.runs) and memory.runs[-1] not in saved_runs(settings.runs)
    if digest == memory.training_digest and not deleted:
        return None
    try:
        splits.for_training(labels, store.steps, "temporal", store.steps[-1])
    except TxsiftError as error:
        # Drop the hint about command-line options.
        log.warning("No new model until more labels arrive: %s", str(error).partition(";")[0])
    else:
        run = model_tasks.train(settings, store, options)
        memory.runs.append(run.name)
    memory.training_digest = digest
    state.save()
    if run:
        artifacts.metrics(model_tasks.evaluate(settings, store, run))
    return run.name if run else None


def _training_digest(labels: pd.DataFrame, feature_names: tuple[str, ...]) -> str:
    """Changes when there is something new to train on: labels, or other columns."""
    rows = pd.util.hash_pandas_object(labels[["id", "step", "label"]], index=False).sort_values()
    return hashlib.sha256(rows.to_numpy().tobytes() + repr(feature_names).encode()).hexdigest()


def _mark_due(graph: Graph, store: Store, state: MonitorState) -> bool:
    """Record the steps that the monitor has yet to score. Returns whether there are any."""
    memory = state.memory
    if not memory.runs:
        return False
    unscored = {row["step"] for row in graph.read("scores/unscored", runs=memory.runs)}
    memory.due = [step for step in store.steps if step in unscored or step in memory.due]
    state.save()  # now: once the nodes have scores, only this shows that alerts are outstanding
    return bool(memory.due)


def _issue(
    settings: Settings, graph: Graph, store: Store, state: MonitorState, options: TrainOptions
) -> Path | None:
    """Score the steps that are due, and publish their new alerts."""
    memory = state.memory
    run, scores = Run.open(settings.runs, memory.runs[-1]), store.folder / "scores.csv"
    summary = model_tasks.score(settings, store, run, memory.due, scores)
    new = issuing.write_new(
        scores,
        state.draft,
        run=run.name,
        labels=store.labels(graph),
        issued=set(memory.issued),
        issued_per_step=memory.issued_per_step,
        budget=options.alerts_per_step or run.main.rule.per_step,
    )
    log.info("Scored %d transactions: %d new alerts", summary["transactions"], len(new.keys))
    if new.over_budget:
        log.warning(
            "%d more alerts were not issued, because their steps have had all that alerts_per_step "
            "allows. `txsift query alerts` lists the highest scores.",
            new.over_budget,
        )
    counts = {**summary, "new_alerts": len(new.keys), "over_budget": new.over_budget}
    artifacts.counts("scored", "What this run scored", counts)
    if path := state.issue(new):
        artifacts.alerts(path)
    return path
