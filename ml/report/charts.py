"""Charts for a page, drawn by Matplotlib and embedded as SVG."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NewType

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from cypher.dates import first_day
from ml.evaluation.results import CalibrationBand, DelaySummary, Performance, Rate, Summary
from ml.report.metric_tables import rate_title

Chart = NewType("Chart", str)  # a data URL, for an <img>

COLOURS = ("#1f5fa8", "#e08a00", "#23804a", "#a23b8f", "#5a6675", "#1aa3b0", "#c0392b")
ILLICIT_COLOUR, LICIT_COLOUR, UNKNOWN_COLOUR = "#c0392b", "#23804a", "#b4bcc6"


def canvas(width: float = 6, height: float = 3.2) -> tuple[Figure, Axes]:
    """Sizes are in inches. No pyplot, so there is no global state and no window."""
    fig = Figure((width, height), layout="constrained")
    axes = fig.add_subplot()
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.set_axisbelow(True)
    return fig, axes


def embed(fig: Figure) -> Chart:
    svg = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "txsift"}), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        metadata = {"Date": None, "Creator": None}
        fig.savefig(svg, format="svg", metadata=metadata, bbox_inches="tight")
    return Chart(f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}")


class Curves(NamedTuple):
    precision_recall: Chart
    roc: Chart


def curves(models: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Curves:
    """Precision-recall and ROC curves of each model's labels and scores."""
    from sklearn.metrics import precision_recall_curve, roc_curve

    (pr_figure, pr), (roc_figure, roc) = canvas(), canvas()
    for name, (labels, scores) in models.items():
        precision, recall, _ = precision_recall_curve(labels, scores, drop_intermediate=True)
        pr.plot(recall, precision, drawstyle="steps-post", label=name)
        roc.plot(*roc_curve(labels, scores)[:2], label=name)
    pr.plot([0, 1], [np.mean(np.asarray(labels))] * 2, "--", color=UNKNOWN_COLOUR)
    roc.plot([0, 1], [0, 1], "--", color=UNKNOWN_COLOUR, label="chance")
    pr.set(xlabel="recall", ylabel="precision", ylim=(0, 1.03))
    roc.set(xlabel="false positive rate", ylabel="recall")
    roc.legend(frameon=False, loc="lower right")
    return Curves(embed(pr_figure), embed(roc_figure))


def over_time(result: Performance, rates: Sequence[Rate], window_days: int | None) -> Chart:
    """These rates in each step, with their intervals. A step with too few cases is hollow."""
    steps = result["per_step"]
    x = np.array(
        [s["step"] if window_days is None else first_day(s["step"], window_days) for s in steps]
    )
    enough = np.array([step["enough"] for step in steps])
    fig, axes = canvas(height=2.8)
    for rate, colour in zip(rates, COLOURS, strict=False):
        y, low, high = _with_intervals(steps, rate)
        axes.plot(x, y, "o-", color=colour, markersize=4, label=rate_title(rate, result))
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
    return embed(fig)


def by_delay(parts: Sequence[DelaySummary]) -> Chart:
    delays = [part["label_delay"] for part in parts]
    y, low, high = _with_intervals(parts, "pr_auc")
    fig, axes = canvas(height=2.8)
    axes.plot(delays, y, "o-")
    axes.vlines(delays, low, high, alpha=0.25, linewidth=5)
    axes.set(xlabel="label delay in steps", ylabel="PR-AUC", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return embed(fig)


def calibration(bands: Sequence[CalibrationBand]) -> Chart:
    fig, axes = canvas(height=2.8)
    axes.plot([0, 1], [0, 1], "--", color=UNKNOWN_COLOUR)
    axes.plot([band["score"] for band in bands], [band["illicit_share"] for band in bands], "o-")
    axes.set(xlabel="mean score", ylabel="share that is illicit")
    return embed(fig)


def _with_intervals(parts: Sequence[Summary], rate: Rate) -> NDArray[np.float64]:
    """Three rows: the rate, and the ends of its interval. NaN where undefined."""
    rows = [[part[rate], *part["intervals"].get(rate, [np.nan] * 2)] for part in parts]
    return np.array(rows, float).T
