"""The figures of the HBTBD paper, drawn from the tables of its reproduction."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from cypher.dates import first_day
from ml.evaluation.metrics import TITLES
from ml.report.charts import (
    COLOURS,
    ILLICIT_COLOUR,
    LICIT_COLOUR,
    UNKNOWN_COLOUR,
    Chart,
    canvas,
    embed,
)
from ml.reproduce.hbtbd.results import RATES

KIND_COLOURS = {"attribute": COLOURS[0], "embedding": ILLICIT_COLOUR}
WEIGHTS = {"forest": "importance", "SVM": "coefficient"}


def labels_by_step(counts: pd.DataFrame, window_days: int | None) -> Chart:
    """Figure 2."""
    fig, axes = canvas()
    axes.bar(counts["step"], counts["illicit"], color=ILLICIT_COLOUR, label="illicit")
    axes.bar(
        counts["step"], counts["licit"], bottom=counts["illicit"], color=LICIT_COLOUR, label="licit"
    )
    for start in counts.groupby("part")["step"].min()[["val", "test"]]:
        axes.axvline(start - 0.5, color=COLOURS[4], linestyle="--", linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(4 if window_days else 10, integer=True))
    if window_days:
        axes.xaxis.set_major_formatter(lambda step, _: str(first_day(int(step), window_days)))
    axes.set(xlabel="step", ylabel="transactions")
    fig.legend(frameon=False, loc="outside upper left", ncols=2)
    return embed(fig)


def weights(table: pd.DataFrame, seed: int) -> Iterator[tuple[str, str, Chart]]:
    """Figure 8: a panel for each encoder and classifier."""
    first = table[table["seed"] == seed]
    for (encoder, classifier), part in first.groupby(["encoder", "classifier"], sort=False):
        fig, axes = canvas(height=2.2)
        for kind, colour in KIND_COLOURS.items():
            at = np.flatnonzero(part["kind"] == kind)
            width = min(300 / len(part), 6)
            axes.vlines(at + 1, 0, part["weight"].iloc[at], colour, label=kind, linewidth=width)
        axes.set(xlabel="column", ylabel=WEIGHTS[str(classifier)])
        fig.legend(frameon=False, loc="outside upper left", ncols=2)
        yield str(encoder), str(classifier), embed(fig)


def by_training_size(scores: pd.DataFrame) -> Iterator[tuple[str, Chart]]:
    """Figure 9: a panel for each rate."""
    for rate in RATES:
        fig, axes = canvas(height=2.8)
        for encoder, part in scores.groupby("encoder", sort=False):
            spread = part.get(f"{rate}_sd")
            axes.errorbar(part["training_size"], part[rate], spread, fmt="o-", ms=4, label=encoder)
        axes.set(xlabel="training size (%)", ylabel=TITLES[rate], xticks=part["training_size"])
        axes.set_ylim(bottom=0)
        fig.legend(frameon=False, loc="outside right upper")
        yield TITLES[rate], embed(fig)


def shuffled_roc(scores: pd.DataFrame, points: pd.DataFrame) -> Iterator[tuple[str, Chart]]:
    """Figure 10: a panel for each training size."""
    areas = scores.set_index(["encoder", "training_size"])["roc_auc"]
    for size, curves in points.groupby("training_size"):
        fig, axes = canvas()
        for encoder, curve in curves.groupby("encoder", sort=False):
            label = f"{encoder}, AUC {areas[encoder, size]:.3f}"
            axes.plot(curve["false_positive_rate"], curve["recall"], label=label)
        axes.plot([0, 1], [0, 1], color=UNKNOWN_COLOUR, linestyle="--")
        axes.set(xlabel="false positive rate", ylabel="recall")
        axes.legend(frameon=False, loc="lower right", fontsize=9)
        yield str(size), embed(fig)
