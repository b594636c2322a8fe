"""The desk's JSON API. docs/reference/api.md describes it."""

from dataclasses import dataclass
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field, StringConstraints

from cypher import TRACE_HOPS
from cypher.investigate.reviews import Action, Review
from etl import addresses
from etl.files.subjects import subject
from etl.options import MOST_TRACE_HOPS
from flows.desk.desk import Desk
from flows.desk.queue import Filters, Page
from flows.investigation import trace_files
from flows.investigation.case import Case
from flows.investigation.screening import Screened
from flows.investigation.wallet import Wallet, wallet_of

MOST_SUBJECTS = 1_000


def _desk(request: Request) -> Desk:
    return cast(Desk, request.app.state.desk)


TheDesk = Annotated[Desk, Depends(_desk)]
Hops = Annotated[int, Field(ge=1, le=MOST_TRACE_HOPS)]
Key = Annotated[str, StringConstraints(min_length=1, max_length=2_000)]

router = APIRouter(prefix="/api")


class NewDecision(BaseModel, extra="forbid", str_strip_whitespace=True):
    transaction: Annotated[Key, Field(description="An id, a hash or an explorer's link.")]
    decision: Action
    note: Annotated[str, Field(max_length=10_000)] | None = None
    category: Annotated[str, Field(max_length=100)] | None = None


class Deposits(BaseModel, extra="forbid"):
    subjects: Annotated[
        list[Key],
        Field(min_length=1, max_length=MOST_SUBJECTS, description="Hashes, addresses or links."),
    ]
    hops: Hops = TRACE_HOPS


@dataclass(frozen=True)
class Screenings:
    results: list[Screened]


@router.get("/alerts")
def alerts(desk: TheDesk, filters: Annotated[Filters, Query()]) -> Page:
    """A page of the queue."""
    return cast(Page, desk.queue.page(filters))


@router.get("/transactions/{id:path}")
def transaction(desk: TheDesk, id: Key) -> Case:
    """The evidence on a loaded transaction, and its decisions."""
    return desk.case(id)[0]


@router.post("/decisions", status_code=201)
def decide(desk: TheDesk, request: Request, given: NewDecision) -> Review:
    """Record a verdict, or put an alert off. The author is the login's user name."""
    facts = request.state.author, given.note or None, given.category or None
    return desk.decide(given.transaction, given.decision, *facts)


@router.delete("/decisions/{key}")
def undo(desk: TheDesk, request: Request, key: Key) -> Review:
    """Take a decision back. It stays in the history."""
    return desk.undo(key, request.state.author)


@router.post("/screen")
def screen(desk: TheDesk, given: Deposits) -> Screenings:
    """Decide on deposits, as `txsift screen` does. `alert` is null where nothing is known."""
    starts = [*map(subject, given.subjects)]
    return Screenings([desk.screen(start, given.hops) for start in starts])


@router.get("/trace")
def trace(desk: TheDesk, q: Key, back: bool = False, hops: Hops = TRACE_HOPS) -> dict[str, Any]:
    """Follow the money of a hash, HASH:N or an address, as `txsift trace` does."""
    return trace_files.as_json(desk.trace(subject(q), back, hops)[1])


@router.get("/wallets/{address:path}")
def wallet(desk: TheDesk, address: Key) -> Wallet:
    """The addresses that were spent together with this one, their tags and their totals."""
    return wallet_of(desk.graph, addresses.bare(address))
