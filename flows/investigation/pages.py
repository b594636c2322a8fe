"""Rendering the pages of traces, cases and the desk. All text is escaped."""

import time
from importlib.metadata import version
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from cypher.citations import cited, short
from cypher.dates import day_of, moment
from cypher.graph import Graph
from cypher.investigate.exposure import percent
from cypher.investigate.tracing import Trace
from cypher.support.words import btc
from flows.investigation import neighbours, trace_files
from flows.investigation.case import Case


def url(path: str, /, **values: object) -> str:
    given = {name: value for name, value in values.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


_ENVIRONMENT = Environment(
    loader=PackageLoader("flows", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(btc=btc, percent=percent, short=short, day=day_of, moment=moment)
_ENVIRONMENT.globals.update(url=url, cited=cited, traces=trace_files, sizes=neighbours)


def render(template: str, **values: object) -> str:
    """`template` is a path within the package `flows`."""
    return _ENVIRONMENT.get_template(template).render(**values)


def trace_page(trace: Trace, title: str, back: bool) -> str:
    return render("investigation/templates/trace.html", trace=trace, title=title, back=back)


def case_page(graph: Graph, case: Case, traces: dict[bool, Trace]) -> str:
    """It opens offline."""
    newest = graph.read("arrivals/newest") if graph.window_days else []
    return render(
        "investigation/templates/case.html",
        title=f"Case {case.hash or case.id}",
        case=case,
        followed=traces,
        picture=None if traces else neighbours.neighbours(graph, case.id),
        newest=newest[0] if newest else None,
        written=time.time(),
        release=version("txsift"),
    )
