"""A run's report: one page that opens offline, with the verdict first."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from cypher import counts
from cypher.dates import first_day, span
from cypher.graph import Graph
from ml import evaluation
from ml.evaluation import auditing
from ml.evaluation.metrics import ENOUGH_CASES, Result
from ml.report import tables
from ml.report.alerts import top_alerts
from ml.report.figures import COLOURS, UNKNOWN_COLOUR, bars, canvas, curves, figure
from ml.report.page import details, join, note, paragraph, row, section, table, tiles, write_page
from ml.runs import Run
from ml.scoring import explaining
from ml.store import Store
from ml.store.workers import InProcess, Workers


def write_report(
    graph: Graph,
    store: Store,
    run: Run,
    result: Result,
    workers: Workers | None = None,
    title: str = "txsift report",
) -> Path:
    """`result` is the run's `evaluate`. Returns the page's path, in the run's folder."""
    workers, manifest = workers or InProcess(graph), run.manifest
    split = evaluation.split_of(graph, store, run)
    steps = span(manifest.train_steps + manifest.val_steps, manifest.window_days)
    # A flow may have computed these three already, as stages of its own.
    stats = store.memo("stats", lambda: counts.stats(graph, "all"))
    audit = store.memo(f"audit-{run.name}", lambda: auditing.audit(graph, split))
    drivers = store.memo(
        f"drivers-{run.name}", lambda: explaining.drivers(graph, store, run, workers=workers)
    )
    path = run.folder / "report.html"
    write_page(
        path,
        title,
        f"Run {run.name}: {run.main.title}, trained on {steps}.",
        _verdict(result),
        performance(result, manifest.window_days),
        _audit(audit, result),
        _drivers(drivers, run.main.findings),
        top_alerts(store, run, split, workers),
        _comparison(result, evaluation.judged_rows(graph, store, run, workers)),
        _data(stats, run),
    )
    return path


def _verdict(result: Result) -> Markup:
    said = " ".join(result["verdict"])
    warnings = [note(warning, "warning") for warning in result["warnings"]]
    if not result["enough"]:
        return section("Verdict", note(said, "warning"), *warnings)
    precision = result["precision"]
    figures = {
        "of the known illicit found (recall)": f"{result['recall']:.0%}",
        f"of the alerts right{', at least' * result['positives_only']} (precision)": (
            None if precision is None else f"{precision:.0%}"
        ),
        "PR-AUC (1 is perfect)": f"{result['pr_auc']:.2f}",
        "illicit cases tested": result["illicit"],
    }
    return section("Verdict", note(said), *warnings, tiles(figures))


def performance(result: Result, window_days: int | None) -> Markup:
    charts = row(
        _over_time(result, ("pr_auc",), window_days),
        _over_time(result, ("recall", "precision"), window_days),
    )
    return section(
        "Performance over time",
        charts if len(result["per_step"]) > 1 else "",
        table(
            pd.DataFrame(tables.overall(result)),
            "For the illicit class, with 95% intervals.",
        ),
        row(
            table(
                pd.DataFrame(tables.budgets(result)),
                "If analysts can review only each step's highest scores.",
            ),
            table(pd.DataFrame(tables.confusion(result)), "Confusion matrix."),
        ),
        details("Each step", table(pd.DataFrame(tables.by_step(result, window_days)))),
    )


def _over_time(result: Result, rates: tuple[str, ...], window_days: int | None) -> Markup:
    """A chart of `result["per_step"]`, with its intervals."""
    steps = result["per_step"]
    x = np.array(
        [s["step"] if window_days is None else first_day(s["step"], window_days) for s in steps]
    )
    enough = np.array([step["enough"] for step in steps])
    fig, axes = canvas(height=2.8)
    for rate, colour in zip(rates, COLOURS, strict=False):
        y = np.array([step[rate] for step in steps], float)
        low, high = np.array([step["intervals"].get(rate, [np.nan] * 2) for step in steps]).T
        axes.plot(x, y, "o-", color=colour, markersize=4, label=tables.title(rate, result))
        axes.plot(x[~enough], y[~enough], "o", color=colour, markerfacecolor="white")
        axes.vlines(x, low, high, color=colour, alpha=0.25, linewidth=5)
    if "pr_auc" in rates:
        chance = [step["illicit"] / step["cases"] for step in steps]
        axes.plot(x, chance, "--", color=UNKNOWN_COLOUR, label="guessing")
    if window_days is None:
        axes.set_xlabel("step")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    axes.set_ylim(-0.03, 1.03)
    fig.legend(frameon=False, loc="outside upper left", ncols=2)
    what = "How well scores rank" if "pr_auc" in rates else "How well alerts do"
    hollow = f" Hollow points have fewer than {ENOUGH_CASES} cases of a class." * (not enough.all())
    return figure(fig, f"{what}, with 95% intervals.{hollow}")


def _audit(audit: dict[str, Any], result: Result) -> Markup:
    coverage = tables.coverage(result)
    caption = "Address coverage by class. A gap between the classes can give the label away."
    return section(
        "Leakage audit",
        paragraph(auditing.summary(audit)),
        row(
            table(pd.DataFrame(auditing.partition_rows(audit)), f"The {audit['split']} split."),
            table(pd.DataFrame(auditing.crossing_rows(audit)), "What crosses it."),
        ),
        table(pd.DataFrame(coverage), caption) if coverage else "",
    )


def _drivers(drivers: dict[str, Any], findings: dict[str, Any]) -> Markup:
    effects = pd.DataFrame(drivers["features"]).set_index("title")["mean_abs_shap"]
    caption = (
        f"The largest average effects on the scores of {drivers['transactions']} transactions."
    )
    ablation = ""
    if findings.get("ablation"):
        without = pd.DataFrame(findings["ablation"]).astype({"pr_auc": float})
        whole = findings["validation_pr_auc"]
        rows = {
            "left out": without["group"],
            "PR-AUC": without["pr_auc"],
            "change": without["pr_auc"] - whole,
        }
        ablation = table(
            pd.DataFrame(rows).sort_values("change"),
            f"The model retrained without each group of features, on validation. With all of them "
            f"its PR-AUC is {whole:.3f}.",
        )
    said = ""
    if stacking := findings.get("stacking"):
        said = paragraph(
            f"On validation, PR-AUC is {stacking['with']:.3f} with MAGNN's output and "
            f"{stacking['without']:.3f} without it, so the model "
            f"{'uses it' if stacking['used'] else 'leaves it out'}."
        )
    return section(
        "What drives the scores", row(bars(effects, "mean |SHAP|", caption), join(ablation, said))
    )


def _comparison(result: Result, rows: list[pd.DataFrame]) -> Markup:
    if result["pr_auc"] is None:
        return Markup()
    scores = {
        model["title"]: (judged["label"], judged["score"])
        for model, judged in zip(result["comparison"], rows, strict=True)
    }
    caption = f"On the same transactions of {result['span']}, each with its own threshold."
    return section(
        "Models compared" if len(rows) > 1 else "Curves",
        table(pd.DataFrame(tables.comparison(result)), caption) if len(rows) > 1 else "",
        curves(scores),
        _calibration(result["calibration"]) if result["calibration"] else "",
    )


def _calibration(bands: list[Result]) -> Markup:
    frame = pd.DataFrame(bands)
    fig, axes = canvas(height=2.8)
    axes.plot([0, 1], [0, 1], "--", color=UNKNOWN_COLOUR)
    axes.plot(frame["score"], frame["illicit_share"], "o-")
    axes.set(xlabel="mean score", ylabel="share that is illicit")
    caption = (
        "Calibration, among labelled transactions: on the dashed line a score is a probability."
    )
    return row(figure(fig, caption), table(frame.set_axis(["score", "illicit", "cases"], axis=1)))


def _data(stats: dict[str, Any], run: Run) -> Markup:
    manifest = run.manifest
    sizes = {
        "transactions": stats["transactions"],
        "illicit": stats["illicit"],
        "licit": stats["licit"],
        "steps": stats["steps"],
        "payments between them": stats["flows_to"],
        "with addresses": stats["with_addresses"] or "none",
    }
    types = ""
    if stats["with_addresses"]:
        rows = [
            {
                "address type": f"Add_{kind}: {role}",
                "addresses": stats["addresses"][kind],
                "metapath instances": stats["metapaths"][kind],
            }
            for kind, role in counts.ADDRESS_ROLES.items()
        ]
        types = table(pd.DataFrame(rows), "An address counts once in each step that it is seen in.")
    return section(
        "The graph and the run",
        tiles(sizes),
        types,
        *map(note, manifest.notes),
        paragraph(
            f"txsift {manifest.release}, {manifest.created:%Y-%m-%d %H:%M} UTC, model "
            f"{run.main.name}, seed {manifest.options.seed}, data {manifest.data_digest[:12]}."
        ),
    )
