"""The scheduled flow: from files that arrive in the inbox to a CSV of new alerts."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from prefect import flow

from cypher.errors import GraphError, TxsiftError
from cypher.graph import Graph
from flows.monitor import inbox
from flows.monitor.state import Ledger, open_ledger
from flows.orchestration import artifacts, tasks
from flows.orchestration import parameters as p
from flows.orchestration.tasks import Facts
from flows.settings import Settings
from flows.workspace import open_graph

if TYPE_CHECKING:
    from ml.store import Store

log = logging.getLogger(__name__)


@flow(name="txsift-monitor", persist_result=False)
def monitor(
    model: p.Model = "detector",
    alerts_per_step: p.AlertsPerStep = None,
    seed: p.Seed = 42,
    window_days: p.WindowDays = None,
    settle_seconds: p.SettleSeconds = 10,
) -> Facts:
    """Load what is new in the inbox, scrape, retrain on new labels, and issue new alerts."""
    settings = Settings()
    done: Facts = {"trained": None, "alerts": None}
    problems: list[str] = []
    with open_ledger(settings.workspace) as ledger, open_graph(settings) as graph:
        memory = ledger.memory
        memory.deliveries = inbox.look(settings.inbox, memory.deliveries, settle_seconds)
        done |= _take_in(graph, ledger, window_days, problems)
        state = hashlib.sha256(repr(steps := graph.steps()).encode()).hexdigest()
        if steps and (state != memory.graph or memory.due):
            options = tasks.train_options(model, "temporal", alerts_per_step, False, seed)
            with tasks.new_store() as store:
                with _noted(problems):
                    done["trained"] = _retrain(graph, store, ledger, options)
                done["alerts"] = _issue(graph, store, ledger)
            memory.graph = None if problems else state
            ledger.save()
    if problems:  # only now, so that a faulty file or a failed scrape or fit costs no alert
        raise TxsiftError(" ".join(f"{problem.rstrip('.')}." for problem in problems))
    if not any(done.values()):
        log.info("Nothing new")
    return done


@contextmanager
def _noted(problems: list[str]) -> Iterator[None]:
    """Go on after a failure, unless it is the graph's."""
    try:
        yield
    except GraphError:
        raise
    except TxsiftError as error:
        problems.append(str(error))


def _take_in(graph: Graph, ledger: Ledger, window_days: int | None, problems: list[str]) -> Facts:
    deliveries, scraped = ledger.memory.deliveries, 0
    tried = _receive(ledger, window_days)
    if hashes := inbox.to_scrape(graph, deliveries):
        with _noted(problems):
            scraped = _scrape(ledger, hashes, window_days)
        tried |= _receive(ledger, window_days)
    rows = [{"file": name, "outcome": deliveries[name].outcome} for name in tried]
    artifacts.table("inbox", "Files that this run read", rows)
    problems += [cause for name in tried if (cause := deliveries[name].refused)]
    return {"loaded": [name for name in tried if not deliveries[name].refused], "scraped": scraped}


@tasks.stage
def receive(
    deliveries: inbox.Deliveries, window_days: int | None
) -> tuple[list[str], inbox.Deliveries]:
    settings = Settings()
    with open_graph() as graph:
        tried = inbox.receive(graph, settings.inbox, deliveries, window_days, settings.scratch)
    return tried, deliveries


def _receive(ledger: Ledger, window_days: int | None) -> dict[str, None]:
    if all(delivery.done for delivery in ledger.memory.deliveries.values()):
        return {}
    tried, deliveries = receive(ledger.memory.deliveries, window_days)
    ledger.memory.deliveries.update(deliveries)
    ledger.save()
    return dict.fromkeys(tried)


def _scrape(ledger: Ledger, hashes: list[str], window_days: int | None) -> int:
    if Settings().scrape_server() is None:
        log.warning("%d hashes wait for an export. %s", len(hashes), tasks.NO_SERVER)
        return 0
    wanted = ledger.folder / "wanted.csv"
    wanted.write_text("\n".join(["hash", *hashes, ""]))
    scraped = tasks.scrape([wanted], window_days)
    if scraped["failed"]:
        log.info("%d hashes are unconfirmed or unknown; the next run asks again", scraped["failed"])
    if got := scraped["wanted"] - scraped["failed"]:
        artifacts.counts("scraped", "What this scrape got", scraped)
    return int(got)


def _retrain(graph: Graph, store: Store, ledger: Ledger, options: Facts) -> str | None:
    """The name of a new run, if labels have arrived and suffice for one."""
    from ml import export, splits
    from ml.runs import saved_runs
    from ml.scoring import issuing

    memory, run = ledger.memory, None
    labels = store.memo("labels", lambda: export.labels(graph))
    lesson = issuing.lesson(labels, store.feature_names)
    deleted = bool(memory.runs) and memory.runs[-1] not in saved_runs(Settings().runs)
    if lesson == memory.lesson and not deleted:
        return None
    try:
        splits.for_training(labels, store.steps, "temporal", store.steps[-1])
    except TxsiftError as error:
        # Its cure speaks of options that the monitor does not have.
        log.warning("No new model until more labels arrive: %s", str(error).partition(";")[0])
    else:
        run = tasks.train(store, "last", options)
        memory.runs.append(run.name)
    memory.lesson = lesson
    ledger.save()
    if run:
        artifacts.metrics(tasks.evaluate(store, run))
    return run.name if run else None


def _issue(graph: Graph, store: Store, ledger: Ledger) -> Path | None:
    """Score the steps that hold something new, and publish their new alerts."""
    from ml import export
    from ml.runs import Run
    from ml.scoring import issuing

    memory = ledger.memory
    if not memory.runs:
        return None
    unscored = {row["step"] for row in graph.read("scores/unscored", runs=memory.runs)}
    memory.due = [step for step in store.steps if step in unscored or step in memory.due]
    if not memory.due:
        return None
    ledger.save()  # once the nodes have scores, nothing else tells that their alerts are owed
    run, scores = Run.open(Settings().runs, memory.runs[-1]), store.folder / "scores.csv"
    counts = tasks.score(store, run, memory.due, scores)
    labels = store.memo("labels", lambda: export.labels(graph))
    new = issuing.write_new(scores, ledger.draft, run.name, set(memory.issued), labels)
    log.info("Scored %d transactions: %d new alerts", counts["transactions"], len(new))
    artifacts.counts("scored", "What this run scored", {**counts, "new_alerts": len(new)})
    if path := ledger.issue(new):
        artifacts.alerts(path)
    return path
