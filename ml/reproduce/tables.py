"""Results as tables: means over seeds, their spreads, and a paper's own figures beside them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

from ml.evaluation.metrics import TITLES
from ml.report.page import table

Published = Mapping[Any, Sequence[float]]

HEADINGS = TITLES | {"mean_abs_shap": "mean |SHAP|"}


def over_seeds(rows: pd.DataFrame, keys: list[str], values: Sequence[str]) -> pd.DataFrame:
    """A row for each of `keys`: the mean of each value and, with several seeds, `VALUE_sd`."""
    grouped = rows.astype(dict.fromkeys(values, float)).groupby(keys, sort=False)
    columns = {}
    for value in values:
        columns[value] = grouped[value].mean()
        if rows["seed"].nunique() > 1:
            columns[f"{value}_sd"] = grouped[value].std()
    return pd.DataFrame(columns).reset_index()


def beside(
    frame: pd.DataFrame, keys: list[str], values: Sequence[str], published: Published | None
) -> pd.DataFrame:
    """With `VALUE_paper` and `VALUE_difference` (measured less published) after each value."""
    if published is None:
        return frame
    frame = frame.copy()
    found = [published.get(key) for key in frame.set_index(keys).index]
    for at, value in enumerate(values):
        paper = pd.Series([None if row is None else row[at] for row in found], frame.index, float)
        place = list(frame).index(f"{value}_sd" if f"{value}_sd" in frame else value) + 1
        frame.insert(place, f"{value}_paper", paper)
        frame.insert(place + 1, f"{value}_difference", frame[value] - paper)
    return frame


def worded(frame: pd.DataFrame, compared: str = "{} (paper {}, {})") -> pd.DataFrame:
    """For the eye: a value, its spread and the paper's figure share one cell."""
    columns = {}
    for name in map(str, frame):
        if name.endswith(("_sd", "_paper", "_difference")):
            continue
        cells = frame[name]
        if f"{name}_sd" in frame or f"{name}_paper" in frame:
            words = [_cell(row, name, compared) for row in frame.to_dict("records")]
            cells = pd.Series(words, frame.index, object)
        rate = next((rate for rate in HEADINGS if name.endswith(rate)), "")
        columns[name.removesuffix(rate).replace("_", " ") + HEADINGS.get(rate, "")] = cells
    return pd.DataFrame(columns)


def _cell(row: Mapping[Any, Any], name: str, compared: str) -> str | None:
    value, spread, paper = (
        row.get(name + suffix, float("nan")) for suffix in ("", "_sd", "_paper")
    )
    if pd.isna(value):
        return None if pd.isna(paper) else f"paper {paper:.3f}"
    places = 0 if isinstance(value, int) else 4 if name == "mean_abs_shap" else 3
    text = f"{value:,.{places}f}" + ("" if pd.isna(spread) else f" ± {spread:.{places}f}")
    if pd.isna(paper):
        return text
    return compared.format(text, f"{paper:,.{places}f}", f"{value - paper:+,.{places}f}")


def shown(frame: pd.DataFrame, caption: str = "") -> Markup:
    return table(worded(frame, Markup("{}<br><small>paper&nbsp;{},&nbsp;{}</small>")), caption)


def periods(frame: pd.DataFrame, keys: list[str]) -> Markup:
    """Rows of `by_period`, with a column for each period."""
    wide: dict[tuple[str, ...], dict[str, str | None]] = {}
    for row in frame.to_dict("records"):
        interval = (
            "too few" if pd.isna(row["f1_low"]) else "{f1_low:.2f}-{f1_high:.2f}".format_map(row)
        )
        cells = wide.setdefault(tuple(row[key] for key in keys), {key: row[key] for key in keys})
        heading = f"{row['on']} ({row['illicit']:,} illicit)"
        cells[heading] = None if pd.isna(row["f1"]) else f"{row['f1']:.2f} ({interval})"
    return table(pd.DataFrame(wide.values()), "F1 of the first seed, with 95% bootstrap intervals.")
