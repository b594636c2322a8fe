"""A run's report: one page that opens offline, with the verdict first."""

from pathlib import Path

from cypher import counts
from cypher.graph import Graph
from ml.evaluation import auditing, evaluated_rows
from ml.evaluation.results import Evaluation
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
    sample = explaining.sample_shap(graph, store, run, workers)
    alerts = top_alerts(graph, store, run, workers)
    waterfall = curves = None
    if alerts.rows:
        top = explaining.shap_of(graph, store, run, [str(alerts.rows[0]["transaction"])])
        waterfall = charts.embed(shap_plots.waterfall(top, WATERFALL_FEATURES))
    if result["pr_auc"] is not None:
        models = zip(result["comparison"], evaluated_rows(graph, store, run, workers), strict=True)
        curves = charts.curves({m["title"]: (rows["label"], rows["score"]) for m, rows in models})
    path = run.folder / "report.html"
    write_page(
        path,
        "report/templates/run.html",
        title,
        run=run,
        result=result,
        window_days=run.manifest.window_days,
        audit=auditing.audit_run(graph, store, run),
        drivers=drivers,
        beeswarm=charts.embed(shap_plots.beeswarm(sample, len(drivers.features))),
        alerts=alerts,
        waterfall=waterfall,
        model_curves=curves,
        counts=counts.stats(graph),
    )
    return path
