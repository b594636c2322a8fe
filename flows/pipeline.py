"""The flows that run once: ingest, scrape, follow, screen, train, and the whole pipeline."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prefect import flow

from cypher import TRACE_HOPS
from cypher.counts import GraphCounts
from cypher.errors import TxsiftError
from etl.load_result import LoadResult
from etl.options import TRACE_BUDGET, ContextOptions, LoadOptions
from etl.scrape import ScrapeResult
from flows.investigation.screening import Screened
from flows.live.following import FollowResult
from flows.orchestration import artifacts, loading_tasks, model_tasks
from flows.orchestration import parameters as p
from flows.orchestration.flow_start import start_flow
from flows.orchestration.results import PipelineResult, TrainResult
from flows.settings import Settings
from ml import models
from ml.evaluation import auditing
from ml.options import TrainOptions

log = logging.getLogger(__name__)


@flow(name="txsift-ingest", persist_result=False)
def ingest(
    paths: p.Paths,
    window_days: p.WindowDays = None,
    kind: p.As = None,
    only: p.Only = None,
    replace: p.Replace = False,
    keep: p.Keep = False,
    dry_run: p.DryRun = False,
    category: p.Category = None,
    name: p.Name = None,
) -> LoadResult:
    """Load Elliptic files, exports, hash lists, labels, features or lists of addresses."""
    settings = start_flow()
    options = LoadOptions(window_days, kind, only, replace, keep, dry_run, category, name)
    loaded = loading_tasks.load(settings, paths, options)
    artifacts.load(loaded)
    _count(settings)
    return loaded


@flow(name="txsift-scrape", persist_result=False)
def scrape(
    paths: p.HashLists = None,
    labelled: p.Labelled = False,
    totals: p.Totals = False,
    window_days: p.WindowDays = None,
    kind: p.As = None,
    replace: p.Replace = False,
    keep: p.Keep = False,
    dry_run: p.DryRun = False,
    hops: p.Hops = ContextOptions.hops,
    budget: p.Budget = ContextOptions.budget,
) -> ScrapeResult:
    """Get addresses and amounts from the server in TXSIFT_ESPLORA_URL or TXSIFT_NODE_URL."""
    settings = start_flow()
    options = LoadOptions(window_days, kind, None, replace, keep, dry_run)
    context = ContextOptions(hops, budget)
    scraped = loading_tasks.scrape(settings, paths or [], options, labelled, totals, context)
    artifacts.files(scraped)
    artifacts.counts("scraped", "What this scrape got", scraped)
    _count(settings)
    if scraped["failed"]:
        raise TxsiftError(
            f"The result is partial: {scraped['failed_file']} lists the {scraped['failed']} that "
            "failed. The next run retries them."
        )
    return scraped


@flow(name="txsift-follow", persist_result=False)
def follow(
    start: p.Start = None, window_days: p.WindowDays = None, model: p.RunModel = None
) -> FollowResult:
    """Load, score and issue alerts for the new blocks of TXSIFT_NODE_URL or TXSIFT_ESPLORA_URL."""
    result = loading_tasks.follow(
        start_flow(), None if start is None else str(start), window_days, model
    )
    if result["blocks"] or result["orphaned"]:
        artifacts.counts("followed", "What this run followed", result)
    if result["files"]:
        artifacts.alerts(Path(result["files"][-1]))
    return result


@flow(name="txsift-screen", persist_result=False)
def screen(
    subjects: p.Subjects,
    hops: p.TraceHops = TRACE_HOPS,
    budget: p.TraceBudget = TRACE_BUDGET,
    model: p.RunModel = None,
) -> dict[str, list[Screened]]:
    """Decide on deposits: their exposure to illicit money, the rules' alerts, the model's score."""
    results = loading_tasks.screen(start_flow(), subjects, hops, budget, model)
    artifacts.screened(results)
    if unknown := [result.id for result in results if result.alert is None]:
        raise TxsiftError(f"Nothing could be found out about {', '.join(unknown[:10])}.")
    return {"results": results}


@flow(name="txsift-train", persist_result=False)
@p.with_train_options()
def train(options: TrainOptions) -> TrainResult:
    """Train on the graph as it is, evaluate, score the later steps and write the report."""
    settings = start_flow()
    models.check(options.model, options.settings)
    return _train_and_report(settings, options, {}, simulated=False)


@flow(name="txsift-pipeline", persist_result=False)
@p.with_train_options()
def pipeline(
    paths: p.Paths,
    options: TrainOptions,
    window_days: p.WindowDays = None,
    simulated: p.Simulated = False,
    kind: p.As = None,
    only: p.Only = None,
    replace: p.Replace = False,
    keep: p.Keep = False,
) -> PipelineResult:
    """From files to a report: load, derive, train, audit, evaluate, explain and score."""
    settings = start_flow()
    models.check(options.model, options.settings)
    seconds: dict[str, float] = {}
    with _stage(seconds, "load", "Loading and deriving"):
        loaded = loading_tasks.load(
            settings, paths, LoadOptions(window_days, kind, only, replace, keep)
        )
    artifacts.load(loaded)
    return {"loaded": loaded, **_train_and_report(settings, options, seconds, simulated)}


def _train_and_report(
    settings: Settings, options: TrainOptions, seconds: dict[str, float], simulated: bool
) -> TrainResult:
    with model_tasks.new_store(settings) as store:
        with _stage(seconds, "count", "Counting nodes and metapaths"):
            counts = _count(settings)
        with _stage(seconds, "train", "Training"):
            run = model_tasks.train(settings, store, options)
        with _stage(seconds, "audit", "Auditing the split"):
            audit = model_tasks.audit(settings, store, run)
        artifacts.table("audit", "What crosses the split", auditing.crossing_rows(audit))
        with _stage(seconds, "evaluate", "Evaluating"):
            result = model_tasks.evaluate(settings, store, run)
        artifacts.metrics(result)
        with _stage(seconds, "explain", "Explaining"):
            drivers = model_tasks.explain(settings, store, run)
        effects = (f"{one['title']}: {one['mean_abs_shap']:.3f}" for one in drivers.features)
        items = [(artifacts.as_text(effect), ()) for effect in effects]
        artifacts.listing("drivers", "What drives the scores, with its mean |SHAP|", items)
        with _stage(seconds, "score", "Scoring"):
            scores = model_tasks.score(settings, store, run, None, run.folder / "scores.csv")
        artifacts.alerts(run.folder / "scores.csv")
        with _stage(seconds, "report", "Writing the report"):
            title = "txsift demo, on simulated data" if simulated else "txsift report"
            report = model_tasks.report(settings, store, run, result, title)
        artifacts.report(report, run.name)
    return TrainResult(
        simulated=simulated,
        run=run.name,
        report=report,
        counts=counts,
        audit=audit,
        evaluation=result,
        drivers=drivers.features,
        scores=scores,
        notes=list(dict.fromkeys(run.manifest.notes + result["warnings"] + scores["warnings"])),
        seconds=seconds,
    )


def _count(settings: Settings) -> GraphCounts:
    counts = loading_tasks.count(settings)
    # Where no address is loaded, zeros would look like measurements.
    left_out = () if counts["with_addresses"] else ("addresses", "metapaths", "in", "out")
    shown = {name: count for name, count in counts.items() if name not in left_out}
    artifacts.counts("graph", "What the graph holds", shown)
    return counts


@contextmanager
def _stage(seconds: dict[str, float], name: str, doing: str) -> Iterator[None]:
    log.info(doing)
    start = time.monotonic()
    yield
    seconds[name] = round(time.monotonic() - start, 1)
