"""shap's beeswarm and waterfall plots, of txsift's own SHAP values and in its own words."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from cypher.errors import TxsiftError
from cypher.support.files import whole
from ml.features import describe
from ml.models.interface import ShapValues
from ml.outputs import check_file
from ml.scoring.explaining import to_shap
from ml.scoring.reasons import all_reasons

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
FONT_SIZE = 9


def beeswarm(values: ShapValues, top: int) -> Figure:
    """A dot for each transaction, on a line for each of the `top` features by mean |SHAP|."""
    import shap

    explanation = to_shap(values)
    explanation.feature_names = [_label(describe(name).title) for name in values.features]
    with _drawing() as fig:
        fig.set_size_inches(7, 1 + 0.42 * min(top, len(values.features)))
        axes = fig.add_subplot()
        shap.plots.beeswarm(
            explanation,
            top,
            ax=axes,
            show=False,
            plot_size=None,
            s=9,
            group_remaining_features=False,
        )
        axes.set_xlabel("SHAP value: effect on the model's raw output", fontsize=FONT_SIZE + 1)
        axes.tick_params(labelsize=FONT_SIZE)
        axes.tick_params("y", length=0)
    return fig


def waterfall(values: ShapValues, top: int) -> Figure:
    """How the first row's `top` features, and then all the others, add up to its raw output."""
    import shap

    explanation = to_shap(values)[0]
    labels = [_label(reason) for reason in all_reasons(values)]
    # No feature values, since the labels state them.
    explanation = shap.Explanation(explanation.values, values.base, feature_names=labels)
    with _drawing() as fig:
        shap.plots.waterfall(explanation, top + 1, show=False)
        # shap draws each label twice, to print a value in grey before it.
        axes = fig.axes[0]
        shown = [label.get_text() for label in axes.get_yticklabels()]
        shown = shown[: len(shown) // 2]
        axes.set_yticks(range(len(shown)), shown, fontsize=FONT_SIZE, color="black")
    return fig


def check_image(path: Path) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise TxsiftError(f"{path} is not an image's name; end it in {', '.join(IMAGE_SUFFIXES)}")
    check_file(path)


def save_image(fig: Figure, path: Path) -> None:
    with whole(path) as draft:
        fig.savefig(draft, dpi=150, bbox_inches="tight")


def _label(text: str) -> str:
    """Matplotlib would read the text between two dollar signs as a formula."""
    return textwrap.fill(text, 60, max_lines=3, placeholder="…").replace("$", r"\$")


@contextmanager
def _drawing() -> Iterator[Figure]:
    """shap draws through pyplot and numpy's global generator. Leave both as they were."""
    state = np.random.get_state()
    np.random.seed(0)  # so that the same values give the same picture
    with pyplot.ioff(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN|Glyph .* missing from font")
        fig = pyplot.figure()
        try:
            yield fig
        finally:
            pyplot.close(fig)
            np.random.set_state(state)
