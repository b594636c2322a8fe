"""The desk's pages. They only read: the script sends decisions to the API."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse

from cypher import TRACE_HOPS
from cypher.browser import link_to
from cypher.errors import UnknownError
from cypher.investigate.ledger import has_amounts
from cypher.investigate.reviews import Review, decisions
from etl import addresses
from etl.files.cells import key_of
from etl.files.subjects import subject
from flows.desk.api import Hops, Key, TheDesk
from flows.desk.desk import Desk
from flows.desk.queue import KINDS, Filters
from flows.investigation.case import when
from flows.investigation.neighbours import neighbours
from flows.investigation.pages import case_page, render, url
from flows.investigation.wallet import wallet_of

router = APIRouter(include_in_schema=False)

FIRST_PATIENCE = 2  # seconds, after which the queue says that it is still being read
SHOWN = 50  # of an address's transactions
# A report and a case carry a policy of their own, which allows their style.
_OWN_POLICY = {"Content-Security-Policy": "frame-ancestors 'none'"}

Expanded = Annotated[list[str], Query(default_factory=list)]


@dataclass(frozen=True)
class _Decided:
    """The decision that led to this page, and other reviewers' on the same transaction."""

    id: str
    review: Review
    others: list[Review]


def page(request: Request, name: str, title: str, status: int = 200, **values: object) -> Response:
    """Every page passes the queue's filters on, so that the next alert is one of that queue."""
    query = request.query_params
    kept = {name: query[name] for name in Filters.model_fields if query.get(name)}
    frame = {
        "on_desk": True,
        "title": title,
        "kept": kept | {"page": None},
        "q": query.get("q", ""),
    }
    frame |= {"author": request.state.author, "trouble": request.app.state.desk.trouble}
    html = render(f"desk/templates/{name}.html", **frame | {"decided": None} | values)
    return HTMLResponse(html, status)


@router.get("/")
def queue(desk: TheDesk, request: Request, filters: Annotated[Filters, Query()]) -> Response:
    return page(
        request,
        "queue",
        "Alerts",
        found=desk.queue.page(filters, FIRST_PATIENCE),
        filters=filters,
        kinds=KINDS,
        dated=bool(desk.graph.window_days),
        is_empty=not desk.graph.steps(),
        decided=_decided(desk, request),
    )


@router.get("/next")
def next_alert(desk: TheDesk, request: Request, filters: Annotated[Filters, Query()]) -> Response:
    kept = dict(request.query_params)
    id = desk.queue.first(filters, kept.pop("after", None))
    return RedirectResponse(url("/transaction", **kept | {"id": id}) if id else url("/", **kept))


@router.get("/transaction")
def transaction(desk: TheDesk, request: Request, id: Key, expand: Expanded) -> Response:
    case, traces = desk.case(id)
    return page(
        request,
        "transaction",
        f"Transaction {case.id}",
        case=case,
        alert=None if case.step is None else desk.queue.place_of(case.id, case.step),
        can_trace=bool(traces),
        picture=neighbours(desk.graph, case.id, expand),
        expanded=expand,
        browser=link_to(desk.graph.browser, case.id),
        decided=_decided(desk, request),
    )


@router.get("/picture")
def picture(desk: TheDesk, request: Request, id: Key, expand: Expanded) -> Response:
    drawn = neighbours(desk.graph, id, expand)
    return page(request, "picture", "", picture=drawn, expanded=expand)


@router.get("/case")
def case(desk: TheDesk, id: Key) -> Response:
    return HTMLResponse(case_page(desk.graph, *desk.case(id)), headers=_OWN_POLICY)


@router.get("/search")
def search(desk: TheDesk, q: Annotated[str, Query(max_length=2_000)] = "") -> Response:
    if not q.strip():
        return RedirectResponse("/")
    if found := desk.graph.read("scores/find", id=key_of(q)):
        return RedirectResponse(url("/transaction", id=found[0]["id"]))
    if desk.graph.read("case/of_address", address=(bare := addresses.bare(q)), most=1):
        return RedirectResponse(url("/address", address=bare))
    if not has_amounts(desk.graph):
        raise UnknownError(f"The graph has no transaction or address {q.strip()[:100]!r}.")
    return RedirectResponse(url("/screen", q=f"{subject(q)}"))


@router.get("/screen")
def screen(desk: TheDesk, request: Request, q: Key, hops: Hops = TRACE_HOPS) -> Response:
    found = desk.screen(start := subject(q), hops)
    return page(request, "screen", f"Screening {start}", found=found, start=start, hops=hops)


@router.get("/trace")
def trace(
    desk: TheDesk, request: Request, q: Key, back: bool = False, hops: Hops = TRACE_HOPS
) -> Response:
    title, found = desk.trace(subject(q), back, hops)
    return page(request, "trace", title, found=found, back=back, hops=hops)


@router.get("/address")
def address(desk: TheDesk, request: Request, address: Key) -> Response:
    graph, address, wallet = desk.graph, addresses.bare(address), None
    days, txs = graph.window_days, graph.read("case/of_address", address=address, most=SHOWN)
    if can_trace := has_amounts(graph):
        with suppress(UnknownError):
            wallet = wallet_of(graph, address)
    if not (txs or wallet or addresses.is_bitcoin(address)):
        raise UnknownError(f"The graph has no address {address[:100]!r}.")
    rows = [tx | {"when": when(tx["step"], tx["time"], days)} for tx in txs]
    values = {"address": address, "wallet": wallet, "txs": rows, "most": SHOWN}
    can_screen = addresses.is_bitcoin(address) and can_trace
    return page(request, "address", f"Address {address}", 200, can_screen=can_screen, **values)


@router.get("/report")
def report(desk: TheDesk, run: str | None = None) -> Response:
    from ml.runs import Run, saved_runs  # slow to import

    if run is not None and run not in saved_runs(desk.settings.runs):
        raise UnknownError(f"There is no run {run[:100]!r}.")
    if not (path := Run.open(desk.settings.runs, run).folder / "report.html").exists():
        raise UnknownError("This run has no report yet; write it with `txsift ml report`.")
    return FileResponse(path, headers=_OWN_POLICY)


def _decided(desk: Desk, request: Request) -> _Decided | None:
    key = request.query_params.get("decided")
    keys = [row["tx"] for row in desk.graph.read("reviews/one", key=key)] if key else []
    for id, found in decisions(desk.graph, keys).items() if keys else ():
        review = next(one for one in found.reviews if one.key == key)
        others = [one for one in found.reviews if one.author != review.author and not one.undone_by]
        return _Decided(id, review, others)
    return None
