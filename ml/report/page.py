"""Rendering a Jinja template to a self-contained HTML page. All text is escaped."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cypher.citations import cited, short
from cypher.dates import span
from cypher.support.files import write_whole
from ml.evaluation import auditing
from ml.evaluation.metrics import ENOUGH_CASES
from ml.report import charts, metric_tables


def write_page(path: Path, template: str, title: str, **values: object) -> None:
    """`template` is a path within the package `ml`, and extends report/templates/page.html."""
    html = ENVIRONMENT.get_template(template).render(title=title, **values)
    write_whole(path, html)


def _is_blank(value: object) -> bool:
    return value is None or value is pd.NA or value != value


def _is_numeric_column(rows: Sequence[Mapping[str, object]], heading: str) -> bool:
    return any(isinstance(row[heading], Real) and not _is_blank(row[heading]) for row in rows)


def _show(value: object) -> object:
    """A value as the page prints it. What is unknown is a dash, never a zero."""
    if _is_blank(value):
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return f"{float(value):,.3f}" if isinstance(value, Real) else value


_SCRIPT = files("ml.report").joinpath("templates/sort.js").read_text("utf-8")

ENVIRONMENT = Environment(
    loader=PackageLoader("ml", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters["show"] = _show
ENVIRONMENT.tests["blank"] = _is_blank
ENVIRONMENT.globals.update(
    ENOUGH_CASES=ENOUGH_CASES,
    auditing=auditing,
    charts=charts,
    tables=metric_tables,
    span=span,
    cited=cited,
    short=short,
    is_numeric_column=_is_numeric_column,
    script=Markup(_SCRIPT),
    script_digest=base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
)
