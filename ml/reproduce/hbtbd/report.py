"""The sections of the HBTBD paper's report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from cypher.dates import first_day
from ml.evaluation.metrics import TITLES
from ml.report.figures import (
    COLOURS,
    ILLICIT_COLOUR,
    LICIT_COLOUR,
    UNKNOWN_COLOUR,
    canvas,
    figure,
)
from ml.report.page import details, join, note, paragraph, row, section
from ml.reproduce.hbtbd.results import METHOD, RATES
from ml.reproduce.study import Study
from ml.reproduce.tables import periods, shown

Tables = Mapping[str, pd.DataFrame]

KIND_COLOURS = {"attribute": COLOURS[0], "embedding": ILLICIT_COLOUR}
WEIGHTS = {"forest": "importance", "SVM": "coefficient"}
NO_ENCODER = note("None of these encoders could run. Table 4 says what they need.", "warning")


def sections(study: Study, tables: Tables, seed: int) -> list[Markup]:
    return [
        _scores(study, tables),
        section(
            "Table 2 and Figure 2: the graph",
            row(
                shown(
                    tables["table-2"],
                    f"Nodes and metapath instances; train is {study.span('train', 'val')}. An "
                    "address counts once in each step that it is seen in.",
                ),
                _labels(tables["figure-2"], study.window_days),
            ),
        ),
        section("Figure 8: embeddings against attributes", _weights(tables, seed)),
        section("Figure 9: training size", _sizes(study, tables["figure-9"])),
        section("Figure 10: ROC on shuffled data (a leaky split)", _shuffled(tables, seed)),
    ]


def _scores(study: Study, tables: Tables) -> Markup:
    return section(
        "Table 4: classification",
        paragraph(
            f"The first three scores are of classifiers fitted on {study.span('train', 'val')} and "
            f"tested on {study.span('test')}. Read these first."
        ),
        note(
            "The columns “inside test” are leaky. As in the authors' code, the classifier is "
            "fitted inside the test period: here on a random 70% of it, and scored on the rest.",
            "warning",
        ),
        shown(tables["table-4"].fillna({"note": ""})),
        details("Intervals and periods", periods(tables["periods"], METHOD)),
    )


def _labels(counts: pd.DataFrame, window_days: int | None) -> Markup:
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
    return figure(fig, "Labels in each step. Dashed lines divide training, validation and test.")


def _weights(tables: Tables, seed: int) -> Markup:
    weights = tables["figure-8-weights"]
    if weights.empty:
        return NO_ENCODER
    panels = []
    first = weights[weights["seed"] == seed]
    for (encoder, classifier), part in first.groupby(["encoder", "classifier"], sort=False):
        fig, axes = canvas(height=2.2)
        for kind, colour in KIND_COLOURS.items():
            at = np.flatnonzero(part["kind"] == kind)
            width = min(300 / len(part), 6)
            axes.vlines(at + 1, 0, part["weight"].iloc[at], colour, label=kind, linewidth=width)
        axes.set(xlabel="column", ylabel=WEIGHTS[str(classifier)])
        fig.legend(frameon=False, loc="outside upper left", ncols=2)
        panels.append(figure(fig, f"AF and {encoder} into the {classifier}, seed {seed}."))
    caption = (
        "The embeddings' share of the absolute weight, beside their share of the columns. An "
        "encoder has seen the training labels, so a classifier fitted on them leans on it; Table 4 "
        "shows whether that pays."
    )
    return join(row(*panels), shown(tables["figure-8"], caption))


def _sizes(study: Study, scores: pd.DataFrame) -> Markup:
    if scores.empty:
        return NO_ENCODER
    panels = []
    for rate in RATES:
        fig, axes = canvas(height=2.8)
        for encoder, part in scores.groupby("encoder", sort=False):
            spread = part.get(f"{rate}_sd")
            axes.errorbar(part["training_size"], part[rate], spread, fmt="o-", ms=4, label=encoder)
        axes.set(xlabel="training size (%)", ylabel=TITLES[rate], xticks=part["training_size"])
        axes.set_ylim(bottom=0)
        fig.legend(frameon=False, loc="outside right upper")
        panels.append(figure(fig, f"The SVM's {TITLES[rate]} by training size."))
    return join(
        paragraph(
            "The SVM on embeddings alone, from the encoders trained on AF. It is fitted on a share "
            f"of {study.span('train', 'val')}, and tested on {study.span('test')}."
        ),
        row(*panels, details("The numbers", shown(scores))),
    )


def _shuffled(tables: Tables, seed: int) -> Markup:
    if tables["figure-10"].empty:
        return NO_ENCODER
    panels, areas = [], tables["figure-10"].set_index(["encoder", "training_size"])["roc_auc"]
    for size, curves in tables["figure-10-curves"].groupby("training_size"):
        fig, axes = canvas()
        for encoder, curve in curves.groupby("encoder", sort=False):
            label = f"{encoder}, AUC {areas[encoder, size]:.3f}"
            axes.plot(curve["false_positive_rate"], curve["recall"], label=label)
        axes.plot([0, 1], [0, 1], color=UNKNOWN_COLOUR, linestyle="--")
        axes.set(xlabel="false positive rate", ylabel="recall")
        axes.legend(frameon=False, loc="lower right", fontsize=9)
        panels.append(figure(fig, f"Leaky split: fitted on {size}%. Curves of seed {seed}."))
    return join(
        note(
            "All steps are shuffled together, as in the paper, so the SVM learns from the test "
            "cases' own neighbours, and the encoders have seen many of their labels. These curves "
            "overstate what to expect on later transactions.",
            "warning",
        ),
        row(*panels),
        details("The numbers", shown(tables["figure-10"])),
    )
