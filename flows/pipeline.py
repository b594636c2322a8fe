"""The flows that run once: ingest, scrape, train, and the whole pipeline."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prefect import flow

from cypher.errors import TxsiftError
from flows.orchestration import artifacts, tasks
from flows.orchestration import parameters as p
from flows.orchestration.tasks import Facts

log = logging.getLogger(__name__)

SIMULATED_TITLE = "txsift demo, on simulated data"


@flow(name="txsift-ingest", persist_result=False)
def ingest(paths: p.Paths, window_days: p.WindowDays = None) -> Facts:
    """Load Elliptic files, exports, hash lists, labels or features into the graph, then derive."""
    loaded = tasks.load(paths, window_days)
    artifacts.counts("loaded", "What this load changed", loaded)
    _count()
    return loaded


@flow(name="txsift-scrape", persist_result=False)
def scrape(
    paths: p.HashLists = None,
    labelled: p.Labelled = False,
    totals: p.Totals = False,
    window_days: p.WindowDays = None,
) -> Facts:
    """Get addresses and amounts from the server in TXSIFT_ESPLORA_URL or TXSIFT_NODE_URL."""
    scraped = tasks.scrape(paths or [], window_days, labelled, totals)
    artifacts.counts("scraped", "What this scrape got", scraped)
    _count()
    if scraped["failed"]:
        raise TxsiftError(
            f"The result is partial: {scraped['failed_file']} lists the {scraped['failed']} that "
            "failed. The next run retries them."
        )
    return scraped


@flow(name="txsift-train", persist_result=False)
def train(
    model: p.Model = "detector",
    until: p.Until = None,
    split: p.Split = "temporal",
    alerts_per_step: p.AlertsPerStep = None,
    compare: p.Compare = True,
    seed: p.Seed = 42,
) -> Facts:
    """Train on the graph as it is, evaluate, score the later steps and write the report."""
    options = tasks.train_options(model, split, alerts_per_step, compare, seed)
    return _analyse(until, options, {}, simulated=False)


@flow(name="txsift-pipeline", persist_result=False)
def pipeline(
    paths: p.Paths,
    model: p.Model = "detector",
    until: p.Until = None,
    split: p.Split = "temporal",
    alerts_per_step: p.AlertsPerStep = None,
    compare: p.Compare = True,
    seed: p.Seed = 42,
    window_days: p.WindowDays = None,
    simulated: p.Simulated = False,
) -> Facts:
    """From files to a report: load, derive, train, audit, evaluate, explain and score."""
    options = tasks.train_options(model, split, alerts_per_step, compare, seed)
    seconds: dict[str, float] = {}
    with _stage(seconds, "load", "Loading and deriving"):
        loaded = tasks.load(paths, window_days)
    artifacts.counts("loaded", "What this load changed", loaded)
    return {"loaded": loaded, **_analyse(until, options, seconds, simulated)}


def _analyse(
    until: str | int | None, options: Facts, seconds: dict[str, float], simulated: bool
) -> Facts:
    from ml.evaluation import auditing

    with tasks.new_store() as store:
        with _stage(seconds, "count", "Counting nodes and metapaths"):
            counts = store.memo("stats", _count)
        with _stage(seconds, "train", "Training"):
            run = tasks.train(store, until, options)
        with _stage(seconds, "audit", "Auditing the split"):
            audit = tasks.audit(store, run)
        artifacts.table("audit", "What crosses the split", auditing.crossing_rows(audit))
        with _stage(seconds, "evaluate", "Evaluating"):
            result = tasks.evaluate(store, run)
        artifacts.metrics(result)
        with _stage(seconds, "explain", "Explaining"):
            drivers = tasks.explain(store, run)
        artifacts.table("drivers", "What drives the scores", drivers["features"])
        with _stage(seconds, "score", "Scoring"):
            scores = tasks.score(store, run, None, run.folder / "scores.csv")
        artifacts.alerts(run.folder / "scores.csv")
        with _stage(seconds, "report", "Writing the report"):
            title = SIMULATED_TITLE if simulated else "txsift report"
            report = tasks.report(store, run, result, title)
    return {
        "simulated": simulated,
        "run": run.name,
        "report": report,
        "counts": counts,
        "audit": audit,
        "evaluation": result,
        "drivers": drivers["features"],
        "scores": scores,
        "notes": list(dict.fromkeys(run.manifest.notes + result["warnings"] + scores["warnings"])),
        "seconds": seconds,
    }


def _count() -> Facts:
    counts = tasks.count()
    known = counts
    if not counts["with_addresses"]:  # zeros would read as a finding
        known = {
            k: v for k, v in counts.items() if k not in ("addresses", "metapaths", "in", "out")
        }
    artifacts.counts("graph", "What the graph holds", known)
    return counts


@contextmanager
def _stage(seconds: dict[str, float], name: str, doing: str) -> Iterator[None]:
    log.info(doing)
    start = time.monotonic()
    yield
    seconds[name] = round(time.monotonic() - start, 1)
