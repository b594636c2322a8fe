"""Results as tables: means over seeds, their spreads, and a paper's own figures beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ml.evaluation.metrics import TITLES
from ml.report.metric_tables import Rows, records

Published = Mapping[Any, Sequence[float]]

HEADINGS: dict[str, str] = dict([*TITLES.items(), ("mean_abs_shap", "mean |SHAP|")])


def over_seeds(rows: pd.DataFrame, keys: list[str], values: Sequence[str]) -> pd.DataFrame:
    """A row for each of `keys`: the mean of each value and, with several seeds, `VALUE_sd`."""
    grouped = rows.astype(dict.fromkeys(values, float)).groupby(keys, sort=False)
    columns = {}
    for value in values:
        columns[value] = grouped[value].mean()
        if rows["seed"].nunique() > 1:
            columns[f"{value}_sd"] = grouped[value].std()
    return pd.DataFrame(columns).reset_index()


def with_published(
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


@dataclass(frozen=True)
class Compared:
    """A table cell with a measured figure and the paper's, each already formatted."""

    measured: str
    paper: str
    difference: str

    def __str__(self) -> str:
        return f"{self.measured} (paper {self.paper}, {self.difference})"


def display_rows(frame: pd.DataFrame) -> Rows:
    """With readable headings. A value, its spread and the paper's figure share one cell."""
    columns = {}
    for name in map(str, frame):
        if name.endswith(("_sd", "_paper", "_difference")):
            continue
        cells = frame[name]
        if f"{name}_sd" in frame or f"{name}_paper" in frame:
            words = [_cell(row, name) for row in frame.to_dict("records")]
            cells = pd.Series(words, frame.index, object)
        rate = next((rate for rate in HEADINGS if name.endswith(rate)), "")
        columns[name.removesuffix(rate).replace("_", " ") + HEADINGS.get(rate, "")] = cells
    return records(pd.DataFrame(columns))


def _cell(row: Mapping[Any, Any], name: str) -> str | Compared | None:
    value, spread, paper = (
        row.get(name + suffix, float("nan")) for suffix in ("", "_sd", "_paper")
    )
    if pd.isna(value):
        return None if pd.isna(paper) else f"paper {paper:.3f}"
    places = 0 if isinstance(value, int) else 4 if name == "mean_abs_shap" else 3
    text = f"{value:,.{places}f}" + ("" if pd.isna(spread) else f" ± {spread:.{places}f}")
    if pd.isna(paper):
        return text
    return Compared(text, f"{paper:,.{places}f}", f"{value - paper:+,.{places}f}")


def period_rows(frame: pd.DataFrame, keys: list[str]) -> Rows:
    """Rows of `by_period`, with a column for each period."""
    wide: dict[tuple[str, ...], dict[str, str | None]] = {}
    for row in frame.to_dict("records"):
        interval = (
            "too few" if pd.isna(row["f1_low"]) else "{f1_low:.2f}-{f1_high:.2f}".format_map(row)
        )
        cells = wide.setdefault(tuple(row[key] for key in keys), {key: row[key] for key in keys})
        heading = f"{row['on']} ({row['illicit']:,} illicit)"
        cells[heading] = None if pd.isna(row["f1"]) else f"{row['f1']:.2f} ({interval})"
    return records(pd.DataFrame(wide.values()))
