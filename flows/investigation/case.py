"""All that is known of one transaction, for the desk's page of it and for `txsift case`."""

from dataclasses import dataclass, field, replace
from typing import Any

from cypher.citations import separated
from cypher.dates import moment, span
from cypher.errors import UnknownError
from cypher.graph import Graph
from cypher.investigate.exposure import LABELLED_ILLICIT, Exposure, assess
from cypher.investigate.ledger import Ledger, has_amounts
from cypher.investigate.reviews import Entry, State, decisions
from cypher.investigate.tracing import Start, Trace, Tracer
from flows.investigation.screening import UNCONFIRMED, Screener

SHOWN = 50  # addresses of one side, and tags


@dataclass(frozen=True)
class Payment:
    address: str | None
    satoshis: int | None
    owner: str | None


@dataclass(frozen=True)
class Tag:
    """`inferred` is for a tag on another address of a wallet. Times are in Unix seconds."""

    address: str
    name: str
    category: str
    source: str
    reference: str | None
    known: int | None
    recorded: int | None
    inferred: bool


@dataclass(frozen=True)
class Case:
    """`exposure` is None where the graph has no amounts. `when` is its time or step in words."""

    id: str
    hash: str | None
    loaded: bool
    when: str | None = None
    step: int | None = None
    time: int | None = None
    height: int | None = None
    block: str | None = None
    satoshis: int | None = None
    fee: int | None = None
    state: State = "open"
    rules: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    score: float | None = None
    model_alert: bool = False
    run: str | None = None
    reasons: list[str] = field(default_factory=list)  # of the score, or why there is none
    exposure: list[Exposure] | None = None
    unknown_share: float = 1
    inputs: list[Payment] = field(default_factory=list)
    outputs: list[Payment] = field(default_factory=list)
    input_count: int = 0
    output_count: int = 0
    tags: list[Tag] = field(default_factory=list)
    history: list[Entry] = field(default_factory=list)


def case_of(screener: Screener, key: str) -> tuple[Case, dict[bool, Trace]]:
    """For an id or a hash. Also gives its traces, by whether they go back, if it has amounts."""
    graph, found = screener.graph, screener.graph.read("scores/find", id=key)
    if not ((can_trace := has_amounts(graph)) or found):
        raise UnknownError(f"The graph has no transaction {key[:100]!r}.")
    case = _loaded(graph, found[0]["id"]) if found else Case(key, key, loaded=False)
    if not (can_trace and case.hash):
        return case, {}
    ledger, start = Ledger(graph.read, screener.remote), Start(case.hash)
    assessed, tx = assess(ledger, start, screener.hops), ledger.get([case.hash])[case.hash]
    traces = {back: Tracer(ledger, back, screener.hops).trace(start) for back in (True, False)}
    senders = dict(zip((coin.address for coin in tx.inputs), ledger.senders(tx), strict=True))
    if not case.loaded:
        case = replace(
            case,
            satoshis=assessed.satoshis,
            inputs=[Payment(*coin[:2], None) for coin in tx.inputs[:SHOWN]],
            outputs=[Payment(*coin, None) for coin in tx.outputs[:SHOWN]],
            input_count=len(tx.inputs),
            output_count=len(tx.outputs),
        )
    if screener.model and not case.reasons:
        scored = screener.model(tx.hash)
        if scored.score is not None or case.score is None:
            score, alert, reasons, run = scored
            case = replace(case, score=score, model_alert=alert, reasons=reasons, run=run)

    def owned(payments: list[Payment]) -> list[Payment]:
        owners = (senders.get(one.address) or ledger.owner(one.address) for one in payments)
        return [
            replace(one, owner=f"{owner}" if owner else None)
            for one, owner in zip(payments, owners, strict=True)
        ]

    ends = [end.address for trace in traces.values() for end in trace.ends if end.owner]
    tagged = {one for one in [*tx.addresses, *ends] if one and ledger.owner(one)}
    tags = graph.read("case/tags", addresses=sorted(tagged), most=SHOWN) if tagged else []
    return replace(
        case,
        rules=[words for words in assessed.alerts if words != LABELLED_ILLICIT],
        remarks=[UNCONFIRMED] * (not tx.confirmed) + assessed.remarks + screener.notes(),
        exposure=assessed.exposure,
        unknown_share=assessed.unknown_share,
        inputs=owned(case.inputs),
        outputs=owned(case.outputs),
        tags=[Tag(**row["tag"]) for row in tags],
    ), traces


def when(step: int, time: float | None, window_days: int | None) -> str:
    return moment(time) if time and window_days else span([step], window_days)


def _loaded(graph: Graph, id: str) -> Case:
    [row], decided = graph.read("case/transaction", id=id, most=SHOWN), decisions(graph, [id])[id]
    tx: dict[str, Any] = row["tx"]
    return Case(
        **{
            name: tx[name]
            for name in ("id", "hash", "step", "time", "height", "fee", "score", "run")
        },
        loaded=True,
        when=when(tx["step"], tx["time"], graph.window_days),
        block=row["block"],
        satoshis=tx["value"],
        state=decided.state,
        model_alert=bool(tx["alert"]),
        reasons=separated(tx["reasons"]),
        inputs=[Payment(address, value, None) for address, value in row["inputs"]],
        outputs=[Payment(address, value, None) for address, value in row["outputs"]],
        input_count=row["counts"][0],
        output_count=row["counts"][1],
        history=decided.history(),
    )
