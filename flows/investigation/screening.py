"""A decision on one transaction or address, from the rules and from the model if there is one."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cypher import TRACE_HOPS
from cypher.citations import joined
from cypher.errors import GraphError, TxsiftError
from cypher.graph import Graph
from cypher.investigate.exposure import Assessment, Exposure, assess, percent
from cypher.investigate.ledger import Ledger, Remote, has_amounts, require_amounts
from cypher.investigate.tracing import Start
from etl.load_result import describe
from etl.options import LoadOptions
from etl.scrape.remote import FromServer
from etl.scrape.server import Server
from flows.investigation import open_sources
from flows.settings import Settings
from flows.workspace import loading

log = logging.getLogger(__name__)

NO_TAGS = "No list of illicit addresses is loaded; name one with --list, or `txsift load` it"
_BY_MODEL = "The model scores it"
UNCONFIRMED = "It is unconfirmed, so it may yet be replaced or dropped"


class ModelScore(NamedTuple):
    """`reasons` are what raises the score most or, if there is no score, why not."""

    score: float | None
    alert: bool
    reasons: list[str]
    run: str | None = None


@dataclass(frozen=True)
class Screened:
    """`alert` is None where nothing could be found out. docs/how-to/screen.md has the keys."""

    id: str
    alert: bool | None
    decision: str
    reasons: list[str]
    remarks: list[str] = field(default_factory=list)
    score: float | None = None
    score_reasons: list[str] = field(default_factory=list)
    satoshis: int | None = None
    unknown_share: float = 1
    exposure: list[Exposure] = field(default_factory=list)
    confirmed: bool | None = None

    @property
    def rules(self) -> list[str]:
        """The `reasons` but the model's."""
        return [reason for reason in self.reasons if not reason.startswith(_BY_MODEL)]


@dataclass
class Screener:
    graph: Graph
    remote: Remote | None = None
    model: Callable[[str], ModelScore] | None = None  # from a hash
    hops: int = TRACE_HOPS

    @classmethod
    def of(
        cls, settings: Settings, graph: Graph, remote: Remote | None, model: str | None = None
    ) -> Screener:
        """With the workspace's current run, if it has one and the graph has amounts."""
        # Not `saved_runs`, so that screening by rules imports no model.
        if not (has_amounts(graph) and any(settings.runs.glob("*/"))):
            return cls(graph, remote)
        from flows.investigation.scoring import current_model

        return cls(graph, remote, current_model(settings, graph, remote, model))

    def screen(self, start: Start) -> Screened:
        ledger = Ledger(self.graph.read, self.remote)
        try:
            found = assess(ledger, start, self.hops)
        except GraphError:
            raise
        except TxsiftError as error:
            return Screened(str(start), None, "Unknown", [str(error)], self.notes())
        tx = None if start.is_address else ledger.txs[start.key]
        scored = self.model(tx.hash) if self.model and tx else ModelScore(None, False, [])
        reasons, remarks = list(found.alerts), [*found.remarks, *self.notes()]
        if scored.alert and tx and tx.label != "licit":
            reasons.append(f"{_BY_MODEL} {scored.score:.2f}: {joined(scored.reasons)}")
        history, caveat = ledger.history(start.key) if start.is_address else ([], None)
        if tx and not tx.confirmed:
            remarks.insert(0, UNCONFIRMED)
        elif not all(one.confirmed for one in history):
            remarks.insert(0, "Some of its transactions are unconfirmed")
        is_unknown = caveat is not None and not (reasons or history or ledger.owner(start.key))
        return Screened(
            id=str(start),
            alert=None if is_unknown else bool(reasons),
            decision="Unknown" if is_unknown else _decision(found, bool(reasons)),
            reasons=reasons,
            remarks=remarks,
            score=scored.score,
            score_reasons=scored.reasons,
            satoshis=None if is_unknown else found.satoshis,
            unknown_share=found.unknown_share,
            exposure=found.exposure,
            confirmed=tx.confirmed if tx else None,
        )

    def notes(self) -> list[str]:
        """What the server could not give since the last call, and whether there is no list."""
        notes = list(dict.fromkeys(self.remote.notes)) if self.remote else []
        if self.remote:
            self.remote.notes = []
        return notes + [NO_TAGS] * (not self.graph.read("tags/any_illicit")[0]["found"])


def _decision(found: Assessment, is_alert: bool) -> str:
    if is_alert:
        return "Alert"
    if not found.satoshis:
        return "No alert, but no money of it is known"
    if found.unknown_share:
        return f"No alert, but {percent(found.unknown_share)} of its money is of unknown origin"
    return "No alert"


def screen_all(
    settings: Settings,
    starts: Sequence[Start],
    server: Server | None,
    hops: int,
    budget: int,
    model: str | None = None,
    lists: Sequence[Path] = (),
    options: LoadOptions | None = None,
) -> Iterator[Screened]:
    """`lists` are loaded first, with `options`. Each screening may make `budget` requests."""
    with open_sources(settings, server, budget) as (graph, remote):
        if lists:
            loaded = loading.load(settings, lists, options or LoadOptions(kind="tags"))
            log.info("%s", "\n".join(describe(loaded)))
        require_amounts(graph)
        screener = replace(Screener.of(settings, graph, remote, model), hops=hops)
        for start in starts:
            if isinstance(remote, FromServer):
                remote.scraper.budget = budget
            yield screener.screen(start)
