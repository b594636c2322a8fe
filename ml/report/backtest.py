"""A backtest's page: results per step, and against the label delay."""

from pathlib import Path

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from cypher.dates import span
from ml.evaluation.metrics import ENOUGH_CASES, Result
from ml.report import tables
from ml.report.figures import canvas, figure
from ml.report.page import note, section, table, write_page
from ml.report.run import performance


def summary(result: Result) -> list[str]:
    """The outcome in sentences."""
    delay, illicit = result["label_delay"], result["illicit"]
    how = f"Refitted on labels {delay} step{'s' * (delay > 1)} old"
    if not result["enough"]:
        return [
            f"No verdict: {result['span']} had {illicit:,} illicit and "
            f"{result['cases'] - illicit:,} other transactions to test on, and a verdict needs "
            f"{ENOUGH_CASES} of each."
        ]
    low, high = result["intervals"]["pr_auc"]
    said = [
        f"{how}, the detector found {result['tp']:,} of the {illicit:,} known illicit "
        f"transactions of {result['span']}. PR-AUC is {result['pr_auc']:.2f} (95% interval "
        f"{low:.2f} to {high:.2f}), where guessing gives {illicit / result['cases']:.2g}."
    ]
    if result["positives_only"]:
        said.append(
            "There are too few licit labels, so unlabelled transactions count as licit and "
            "precision is a lower bound."
        )
    if not result["probabilities"]:
        said.append("Scores are a ranking, not probabilities.")
    return said


def write_backtest(path: Path, result: Result, window_days: int | None) -> None:
    magnn = "with" if result["magnn"] else "without"
    write_page(
        path,
        "txsift backtest",
        f"The boosted detector, fitted {result['fits']} times, {magnn} MAGNN's output.",
        section("Verdict", note(" ".join(summary(result)))),
        performance(result, window_days) if result["cases"] else "",
        _delays(result, window_days),
    )


def by_delay(result: Result) -> tables.Rows:
    return [
        {"label delay": part["label_delay"], **tables.rates(part, result)}
        for part in result["per_delay"]
    ]


def _delays(result: Result, window_days: int | None) -> Markup:
    parts = result["per_delay"]
    if not parts:
        return Markup()
    delays = [part["label_delay"] for part in parts]
    low, high = np.array([part["intervals"].get("pr_auc", [np.nan] * 2) for part in parts]).T
    fig, axes = canvas(height=2.8)
    axes.plot(delays, np.array([part["pr_auc"] for part in parts], float), "o-")
    axes.vlines(delays, low, high, alpha=0.25, linewidth=5)
    axes.set(xlabel="label delay in steps", ylabel="PR-AUC", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = (
        f"PR-AUC on {span(result['delay_steps'], window_days)}, with 95% intervals. At a longer "
        "delay, an older fit scores the same step."
    )
    return section(
        "What late labels cost", figure(fig, caption), table(pd.DataFrame(by_delay(result)))
    )
