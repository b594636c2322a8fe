"""The pieces of a self-contained HTML page. Text is escaped; only Markup passes as it is."""

import base64
import hashlib
import re
from collections.abc import Mapping
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path

import pandas as pd
from markupsafe import Markup, escape

from cypher.support.files import whole

_PAGE = Markup("""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;
 style-src 'unsafe-inline'; script-src 'sha256-{digest}'">
<title>{title}</title><style>{style}</style></head>
<body><header><h1>{title}</h1><p>{subtitle}</p></header>
<main>{body}</main><script>{script}</script></body></html>
""")


def write_page(path: Path, title: str, subtitle: str, *pieces: str) -> None:
    style, script = (
        Markup(files("ml.report").joinpath(name).read_text("utf-8"))
        for name in ("page.css", "sort.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    html = _PAGE.format(
        title=title,
        subtitle=subtitle,
        body=join(*pieces),
        style=style,
        script=script,
        digest=digest,
    )
    with whole(path) as draft:
        draft.write_text(html, "utf-8", newline="\n")


def join(*pieces: str) -> Markup:
    return Markup("\n").join(pieces)


def section(title: str, *pieces: str) -> Markup:
    return Markup("<section><h2>{}</h2>{}</section>").format(title, join(*pieces))


def paragraph(*text: str) -> Markup:
    return Markup("<p>{}</p>").format(_with_code(join(*text)))


def note(text: str, kind: str = "info") -> Markup:
    """`kind` is "info", "warning" or "good"."""
    return Markup('<p class="note {}">{}</p>').format(kind, _with_code(text))


def _with_code(text: str) -> Markup:
    """Messages that also go to a terminal mark their commands with backticks."""
    return Markup(re.sub(r"`([^`<>]+)`", r"<code>\1</code>", str(escape(text))))


def link(text: str, url: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(url, text)


def bullets(*items: str) -> Markup:
    return Markup("<ul>{}</ul>").format(join(*map(Markup("<li>{}</li>").format, items)))


def row(*pieces: str) -> Markup:
    """Side by side, where the window is wide enough."""
    cells = (Markup("<div>{}</div>").format(piece) for piece in pieces if piece)
    return Markup('<div class="row">{}</div>').format(join(*cells))


def details(summary: str, *pieces: str) -> Markup:
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, join(*pieces))


def tiles(values: Mapping[str, object]) -> Markup:
    tile = Markup("<div><b>{}</b>{}</div>")
    cells = (tile.format(show(value), label) for label, value in values.items())
    return Markup('<div class="tiles">{}</div>').format(join(*cells))


def table(frame: pd.DataFrame, caption: str = "", sortable: bool = False) -> Markup:
    """The frame's columns, without its index. Numbers are rounded for the eye, and sort exactly."""
    heading = Markup('<th scope="col" class="{}">{}</th>')
    label = Markup("<button>{}</button>" if sortable else "{}")
    head = (
        heading.format("number" * any(isinstance(v, Real) for v in cells), label.format(name))
        for name, cells in frame.items()
    )
    body = (
        Markup("<tr>{}</tr>").format(Markup().join(map(_cell, cells)))
        for cells in frame.itertuples(index=False)
    )
    return Markup(
        '<div class="scroll"><table class="{}">{}<thead><tr>{}</tr></thead>'
        "<tbody>{}</tbody></table></div>"
    ).format(
        "sortable" * sortable,
        Markup("<caption>{}</caption>").format(caption) if caption else "",
        join(*head),
        join(*body),
    )


def _cell(value: object) -> Markup:
    if isinstance(value, Real) and value == value:
        return Markup('<td class="number" data-value="{}">{}</td>').format(
            float(value), show(value)
        )
    blank = Markup(' class="number"' * (value is None or isinstance(value, Real)))
    return Markup("<td{}>{}</td>").format(blank, show(value))


def show(value: object) -> Markup:
    """A value as the page prints it. What is unknown is a dash, never a zero."""
    if value is None or value is pd.NA or value != value:
        return Markup("&ndash;")
    if isinstance(value, bool):
        return Markup("yes" if value else "no")
    if isinstance(value, Integral):
        return Markup(f"{int(value):,}")
    return Markup(f"{float(value):,.3f}") if isinstance(value, Real) else escape(value)
