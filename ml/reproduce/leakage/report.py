"""The sections of the leakage paper's report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import NDArray

from ml.classifiers import CLASSIFIERS
from ml.evaluation import auditing
from ml.report.figures import UNKNOWN_COLOUR, canvas, curves, figure
from ml.report.page import details, paragraph, row, section, table
from ml.reproduce.kept import Record
from ml.reproduce.leakage.experiments import MODELS, Fit
from ml.reproduce.study import Study, among
from ml.reproduce.tables import periods, shown

CELL_TITLES = {
    "tn": "licit, passed",
    "fp": "licit, flagged",
    "fn": "illicit, missed",
    "tp": "illicit, found",
}
SWARM_BINS = 120
SHADES = ("#008afa", "#ff0052")  # purple between them, since grey means blank


def sections(
    study: Study,
    results: Mapping[Fit, Record],
    tables: Mapping[str, pd.DataFrame],
    audits: list[Record],
    columns: list[str],
) -> list[Markup]:
    seed = next(iter(results)).seed
    labels = study.split.rows["label"][among(study.split, "test")]
    scored = {CLASSIFIERS[m].title: (labels, results[Fit(seed, m)]["scores"]) for m in MODELS}
    sample = results[Fit(seed)]["shap"]
    confusion = tables["confusion"].rename(columns=lambda n: CELL_TITLES.get(n[:2], n[:2]) + n[2:])
    return [
        section(
            "Three models on later steps",
            shown(
                tables["models"],
                f"Fitted on {study.span('train')}, and tested on {study.span('test')}.",
            ),
            shown(confusion, f"Confusion matrices, seed {seed}."),
            curves(scored),
            details("Intervals and periods", periods(tables["periods"], ["model"])),
            details(f"On validation, {study.span('val')}", shown(tables["validation"])),
        ),
        section(
            "Temporal against random split",
            shown(
                tables["splits"],
                "The random forest. The last three columns count what joins training to test "
                f"transactions (seed {seed}).",
            ),
            *(paragraph(f"{a['split'].title()} split.", auditing.summary(a)) for a in audits),
            row(
                table(tables["partitions"], "The partitions."),
                shown(tables["audit"], "What crosses them."),
            ),
        ),
        section(
            "What drives the forest: SHAP",
            shown(tables["shap"], f"On {len(sample['values'][0])} test transactions."),
            _beeswarm(sample, columns, seed),
        ),
        section(
            "With and without the time step",
            shown(tables["time-step"], "The random forest, on the temporal split."),
        ),
    ]


def _beeswarm(sample: Record, columns: list[str], seed: int) -> Markup:
    """Drawn here because importing shap for its plot takes longer than the values do."""
    fig, axes = canvas(width=9, height=4.6)
    colours = LinearSegmentedColormap.from_list("", SHADES).with_extremes(bad=UNKNOWN_COLOUR)
    contributions = np.array(sample["contributions"])
    edges = np.histogram_bin_edges(contributions, SWARM_BINS)
    for at, (x, values) in enumerate(zip(contributions, sample["values"], strict=True)):
        shade = colours(pd.Series(values).rank(pct=True).to_numpy())
        axes.scatter(x, at + _piled(np.digitize(x, edges)), s=9, c=shade, linewidths=0)
    names = [columns[column][:40] for column in sample["top"]]
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize=9)
    axes.invert_yaxis()
    axes.axvline(0, color=UNKNOWN_COLOUR, linewidth=1, zorder=0)
    axes.locator_params("x", nbins=5)
    axes.set_xlabel("SHAP value: change in the illicit probability")
    bar = fig.colorbar(ScalarMappable(cmap=colours), ax=axes, aspect=40, label="feature value")
    bar.set_ticks([0, 1], labels=["low", "high"])
    return figure(fig, f"Beeswarm plot, seed {seed}. A dot is a transaction; a grey one is blank.")


def _piled(bins: NDArray[np.int64]) -> NDArray[np.float64]:
    """Offsets that pile the dots of one bin above and below the line in turn."""
    nth = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    offsets: NDArray[np.float64] = (nth + 1) // 2 * (-1.0) ** nth
    return offsets * 0.4 / max(float(offsets.max()), 8)
