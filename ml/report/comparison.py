"""A comparison as tables: for the terminal, and as Markdown, LaTeX and CSV files."""

import re
from pathlib import Path

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES, tabulate

from cypher.support.files import write_whole
from cypher.support.spreadsheets import as_text
from ml.evaluation.metrics import TITLES
from ml.experiments.comparing import Comparison, Estimate
from ml.report.metric_tables import Rows, step_name

FILES = ("comparison.md", "comparison.tex", "overall.csv", "by_step.csv")


def overall(result: Comparison) -> Rows:
    return [
        {
            "model": one["name"],
            "seeds": one["seeds"],
            **{TITLES[rate]: _value(found) for rate, found in one["rates"].items()},
        }
        for one in result.models
    ]


def differences(result: Comparison) -> Rows:
    return [
        {
            "model": one["name"],
            **{TITLES[rate]: _difference(one["rates"][rate]) for rate in ("pr_auc", "f1")},
        }
        for one in result.models[1:]
    ]


def by_step(result: Comparison, window_days: int | None) -> Rows:
    return [
        {
            "step": step_name(parts[0]["step"], window_days),
            "illicit": parts[0]["illicit"],
            **{
                one["name"]: part["rates"]["pr_auc"]
                for one, part in zip(result.models, parts, strict=True)
            },
        }
        for parts in zip(*(one["per_step"] for one in result.models), strict=True)
    ]


def captioned(result: Comparison, window_days: int | None) -> dict[str, Rows]:
    first, counts = result.models[0]["name"], f"{result.illicit:,} of {result.cases:,}"
    caption = f"The illicit class on {result.span} ({counts})"
    if any(one["seeds"] > 1 for one in result.models):
        caption += ", as the mean and standard deviation over seeds"
    paired = f"Difference from {first}, with paired 95% intervals from resampling whole steps"
    steps = by_step(result, window_days)
    return {caption: overall(result), paired: differences(result), "PR-AUC by step": steps}


def summary(result: Comparison) -> list[str]:
    """For each model after the first, whether its PR-AUC clearly differs."""
    first, sentences = result.models[0]["name"], []
    for one in result.models[1:]:
        if interval := one["rates"]["pr_auc"]["difference_interval"]:
            low, high = interval
            standing = "worse than" if high < 0 else "not clearly different from"
            standing = "better than" if low > 0 else standing
            sentences.append(f"In PR-AUC, {one['name']} is {standing} {first}.")
    return sentences


def write_comparison(folder: Path, result: Comparison, window_days: int | None) -> None:
    tables = captioned(result, window_days)
    markdown = [
        f"{_markdown(caption)}:\n\n{_markdown_table(rows)}" for caption, rows in tables.items()
    ]
    markdown += map(_markdown, summary(result) + result.notes)
    latex = [_latex_table(caption, rows) for caption, rows in tables.items()]
    texts = [
        "\n\n".join(markdown) + "\n",
        "\n".join(latex),
        *(_csv(frame) for frame in _frames(result)),
    ]
    for name, text in zip(FILES, texts, strict=True):
        write_whole(folder / name, text)


def _value(found: Estimate) -> str | None:
    if found["value"] is None:
        return None
    return f"{found['value']:.3f}" + ("" if found["sd"] is None else f" ± {found['sd']:.3f}")


def _difference(found: Estimate) -> str | None:
    if found["difference"] is None:
        return None
    ends = found["difference_interval"]
    return f"{found['difference']:+.3f}" + (f" [{ends[0]:+.3f}, {ends[1]:+.3f}]" if ends else "")


def _markdown(cell: str) -> str:
    return re.sub(r"([\\`*_<>|#&$~]|\](?=[(\[]))", r"\\\1", " ".join(cell.split()))


def _markdown_table(rows: Rows) -> str:
    cells = [
        [_markdown(cell) if isinstance(cell, str) else cell for cell in row.values()]
        for row in rows
    ]
    return tabulate(cells, [_markdown(name) for name in rows[0]], "pipe", floatfmt=".3f")


def _latex_table(caption: str, rows: Rows) -> str:
    cells = [
        [_latex(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows
    ]
    style = pd.DataFrame(cells, columns=[_latex(name) for name in rows[0]]).style.hide()
    return style.format(precision=3, na_rep="--").to_latex(hrules=True, caption=_latex(caption))


def _latex(text: str) -> str:
    rules = LATEX_ESCAPE_RULES | {"±": r"$\pm$", "|": r"\textbar{}"}
    return "".join(rules.get(char, char) for char in " ".join(text.split()))


def _frames(result: Comparison) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Unrounded: a row for each model and rate, and one for each model and step."""
    rates, steps = [], []
    for one in result.models:
        named = {"name": one["name"], "run": one["run"], "seeds": one["seeds"]}
        for rate, found in one["rates"].items():
            low, high = found["interval"] or (None, None)
            least, most = found["difference_interval"] or (None, None)
            own = {
                "metric": rate,
                "value": found["value"],
                "sd": found["sd"],
                "low": low,
                "high": high,
            }
            paired = {
                "difference": found["difference"],
                "difference_low": least,
                "difference_high": most,
            }
            rates.append({**named, **own, **paired})
        for part in one["per_step"]:
            steps.append(
                {
                    **named,
                    "step": part["step"],
                    "cases": part["cases"],
                    "illicit": part["illicit"],
                    **{str(rate): value for rate, value in part["rates"].items()},
                }
            )
    return pd.DataFrame(rates), pd.DataFrame(steps)


def _csv(frame: pd.DataFrame) -> str:
    texts = {column: as_text(frame[column]) for column in ("name", "run")}
    return frame.assign(**texts).to_csv(index=False, lineterminator="\n")
