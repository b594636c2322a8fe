"""Charts for a page, drawn by Matplotlib and embedded as SVG."""

import base64
import io
import textwrap
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ml.report.page import row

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


def figure(fig: Figure, caption: str) -> Markup:
    svg = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "txsift"}), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        fig.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Markup(
        '<figure><img alt="{0}" src="data:image/svg+xml;base64,{1}">'
        "<figcaption>{0}</figcaption></figure>"
    ).format(caption, base64.b64encode(svg.getvalue()).decode())


def bars(values: pd.Series[float], xlabel: str, caption: str) -> Markup:
    """A horizontal bar for each value, named by the index, the first on top."""
    fig, axes = canvas(height=0.8 + 0.32 * len(values))
    names = [textwrap.fill(str(name), 50, max_lines=2, placeholder="…") for name in values.index]
    axes.barh(range(len(values)), values)
    axes.set_yticks(range(len(values)), names, parse_math=False, fontsize=9)
    axes.invert_yaxis()
    axes.set_xlabel(xlabel)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    return figure(fig, caption)


def curves(models: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Markup:
    """Precision-recall and ROC curves of each model's labels and scores."""
    from sklearn.metrics import precision_recall_curve, roc_curve

    (pr_figure, pr), (roc_figure, roc) = canvas(), canvas()
    for name, (labels, scores) in models.items():
        precision, recall, _ = precision_recall_curve(labels, scores, drop_intermediate=True)
        pr.plot(recall, precision, drawstyle="steps-post", label=name)
        roc.plot(*roc_curve(labels, scores)[:2], label=name)
    chance = {"color": UNKNOWN_COLOUR, "linestyle": "--", "label": "chance"}
    pr.plot([0, 1], [np.mean(np.asarray(labels))] * 2, **chance)  # type: ignore[arg-type]
    roc.plot([0, 1], [0, 1], **chance)  # type: ignore[arg-type]
    pr.set(xlabel="recall", ylabel="precision", ylim=(0, 1.03))
    roc.set(xlabel="false positive rate", ylabel="recall")
    roc.legend(frameon=False, loc="lower right")
    return row(figure(pr_figure, "Precision against recall."), figure(roc_figure, "ROC curve."))
