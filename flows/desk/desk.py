"""What the desk's pages and its API both call."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cypher import TRACE_HOPS
from cypher.errors import GraphError, TxsiftError
from cypher.graph import Graph
from cypher.investigate import reviews
from cypher.investigate.ledger import Remote, require_amounts
from cypher.investigate.reviews import Action, Review
from cypher.investigate.tracing import Start, Trace
from etl.files.cells import key_of
from etl.options import TRACE_BUDGET
from etl.scrape.remote import FromServer
from etl.verdicts import record_pending
from flows.desk.queue import Queue
from flows.investigation.case import Case, case_of
from flows.investigation.screening import ModelScore, Screened, Screener
from flows.investigation.tracing import follow_money
from flows.settings import Settings

log = logging.getLogger(__name__)

RETRY_SECONDS = 30
HEAD_START = 1  # seconds that the next page gets, before a verdict is recorded


class Desk:
    """`model` names the code that the current run may import."""

    def __init__(
        self, settings: Settings, graph: Graph, remote: Remote | None, model: str | None
    ) -> None:
        self.settings, self.graph, self.queue = settings, graph, Queue(graph)
        self.trouble: str | None = None  # why verdicts cannot be made labels at present
        self._remote, self._model, self._server_turn = remote, model, threading.Lock()
        self._decided, self._closing = threading.Event(), threading.Event()
        self._recorder = threading.Thread(target=self._record, daemon=True)
        self._recorder.start()

    def close(self, seconds: float) -> None:
        """What is not recorded in this time stays pending in the graph."""
        self._closing.set()
        self._decided.set()
        self._recorder.join(seconds)

    def decide(
        self, tx: str, decision: Action, author: str, note: str | None, category: str | None
    ) -> Review:
        review = reviews.add(self.graph, key_of(tx), decision, author, note, category)
        self._decided.set()
        return review

    def undo(self, key: str, author: str) -> Review:
        review = reviews.undo(self.graph, key, author)
        self._decided.set()
        return review

    def case(self, tx: str) -> tuple[Case, dict[bool, Trace]]:
        """From the graph alone, so that a slow server holds up no review."""
        return case_of(self._screener(None), key_of(tx))

    def screen(self, start: Start, hops: int = TRACE_HOPS) -> Screened:
        require_amounts(self.graph)
        with self._server() as remote:
            return replace(self._screener(remote), hops=hops).screen(start)

    def trace(self, start: Start, back: bool, hops: int) -> tuple[str, Trace]:
        with self._server() as remote:
            return follow_money(self.graph, remote, start, back, hops)

    def _screener(self, remote: Remote | None) -> Screener:
        """A run that cannot be used is a reason for no score, and stops nothing else."""
        try:
            return Screener.of(self.settings, self.graph, remote, self._model)
        except GraphError:
            raise
        except TxsiftError as error:
            unscored = ModelScore(None, False, [f"The current run cannot be used: {error}"])
            return Screener(self.graph, remote, lambda hash: unscored)

    @contextmanager
    def _server(self) -> Iterator[Remote | None]:
        """Requests take turns, since they share its rate limit. Each has a budget of its own."""
        if not isinstance(self._remote, FromServer):
            yield self._remote
            return
        with self._server_turn:
            self._remote.renew(TRACE_BUDGET)
            yield self._remote

    def _record(self) -> None:
        while True:
            self._decided.clear()
            is_last = self._closing.is_set()
            try:
                record_pending(self.graph, self.settings.scratch)
                self.trouble = None
            except Exception as error:  # whatever it is, say so on every page and try again
                if self.trouble != (cause := f"{error}"):
                    log.warning("Verdicts are kept, but are not labels yet: %s", cause)
                self.trouble = cause
            if is_last:
                return
            self._decided.wait(RETRY_SECONDS)
            self._closing.wait(HEAD_START)
