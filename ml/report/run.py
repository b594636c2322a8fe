"""A run's report: one page that opens offline, with the verdict first."""

from functools import partial
from pathlib import Path

from cypher import counts
from cypher.browser import link_to
from cypher.graph import Graph
from ml.evaluation.results import Evaluation
from ml.evaluation.tested import Tested, of_run
from ml.report import charts, shap_plots
from ml.report.alerts import top_alerts
from ml.report.page import write_page
from ml.runs import Run
from ml.scoring import explaining
from ml.store import Store
from ml.store.workers import InProcess, Workers

TITLE = "txsift report"
WATERFALL_FEATURES = 8


def write_report(
    graph: Graph,
    store: Store,
    run: Run,
    result: Evaluation,
    workers: Workers | None = None,
    title: str = TITLE,
) -> Path:
    """`result` is the run's `evaluate`. Returns the page's path, in the run's folder."""
    workers = workers or InProcess(graph)
    drivers = explaining.drivers(graph, store, run, workers=workers)
    alerts = top_alerts(graph, store, run, workers)
    beeswarm = waterfall = None
    if drivers.features:
        sample = explaining.sample_shap(graph, store, run, workers)
        beeswarm = charts.embed(shap_plots.beeswarm(sample, len(drivers.features)))
    if drivers.features and alerts.rows:
        top = explaining.shap_of(graph, store, run, [str(alerts.rows[0]["transaction"])])
        waterfall = charts.embed(shap_plots.waterfall(top, WATERFALL_FEATURES))
    path, tested = run.folder / "report.html", of_run(graph, store, run, workers)
    reasons = {"drivers": drivers, "beeswarm": beeswarm, "alerts": alerts, "waterfall": waterfall}
    write_measured(path, graph, tested, result, title, **reasons)
    return path


def write_measured(
    path: Path,
    graph: Graph,
    tested: Tested,
    result: Evaluation,
    title: str = TITLE,
    **reasons: object,
) -> None:
    """The page of a file of scores has only the sections that need no model."""
    models = {one.title: (one.rows["label"], one.rows["score"]) for one in tested.models}
    write_page(
        path,
        "report/templates/run.html",
        title,
        run=tested.run,
        result=result,
        window_days=graph.window_days,
        audit=result["audit"],
        model_curves=None if result["pr_auc"] is None else charts.curves(models),
        counts=counts.stats(graph),
        link_to=partial(link_to, graph.browser),
        **reasons,
    )
