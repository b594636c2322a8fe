"""What a trace or a screening lacks in the graph: from the cache of replies, and from a server."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cypher.investigate.ledger import Remote, Tx
from etl import chain
from etl.scrape import cache, esplora
from etl.scrape.scraper import ANY_TRANSACTION, Scraper
from etl.scrape.server import Server

_NO_INDEX = "A node has no index of addresses or spenders, so those come from the graph alone."


@contextmanager
def open_remote(server: Server | None, folder: Path, budget: int) -> Iterator[Remote | None]:
    if server:
        with closing(Scraper(server, folder, unconfirmed=True)) as scraper:
            scraper.budget = budget
            yield FromServer(scraper)
    elif (folder / cache.FILE).exists():
        with closing(cache.ReplyCache(folder)) as replies:
            yield FromCache(replies)
    else:
        yield None


@dataclass
class FromCache:
    replies: cache.ReplyCache
    notes: list[str] = field(default_factory=list)

    def transactions(self, hashes: Sequence[str]) -> dict[str, Tx]:
        return {hash: _tx(row) for hash, row, _ in self.replies.rows(hashes, ANY_TRANSACTION)}

    def spenders(self, hashes: Sequence[str]) -> dict[str, list[str | None]]:
        return {}

    def history(self, address: str, most: int) -> tuple[list[Tx], bool]:
        return [], False


@dataclass
class FromServer:
    scraper: Scraper
    notes: list[str] = field(default_factory=list)

    def renew(self, budget: int) -> None:
        """For a new question, much later: a server that failed is tried again."""
        self.scraper.budget, self.scraper.stopped, self.notes = budget, None, []
        self.scraper.cache.drop_changing()

    def transactions(self, hashes: Sequence[str]) -> dict[str, Tx]:
        rows, failed = self.scraper.ancestors(list(hashes))
        self._note("transactions", failed)
        return {hash: _tx(row) for hash, row in rows.items()}

    def spenders(self, hashes: Sequence[str]) -> dict[str, list[str | None]]:
        if not (hashes and self._has_indexes()):
            return {}
        rows, failed = self.scraper.within_budget(esplora.SPENDERS, list(hashes))
        self._note("spenders", failed)
        return rows

    def history(self, address: str, most: int) -> tuple[list[Tx], bool]:
        if not self._has_indexes():
            return [], False
        # The mempool first, so that a transaction that is mined in between is not missed.
        waiting, unasked = self.scraper.within_budget(
            esplora.MEMPOOL, [esplora.history_name(address, "")]
        )
        rows, failed = self.scraper.histories([address], most)
        self._note("unconfirmed transactions", unasked)
        self._note("transactions of an address", failed)
        rows = {row.hash: row for page in waiting.values() for row in page} | rows
        return [*map(_tx, rows.values())], not failed

    def _has_indexes(self) -> bool:
        self.notes += [_NO_INDEX] * (self.scraper.server.kind == "core")
        return self.scraper.server.kind == "esplora"

    def _note(self, what: str, failed: Mapping[str, str]) -> None:
        if failed:
            cause = self.scraper.stopped or next(iter(failed.values()))
            self.notes.append(f"Some {what} could not be had from {self.scraper.server}: {cause}.")


def _tx(row: chain.Transaction) -> Tx:
    return Tx.of(row.hash, row.inputs, row.outputs, not isinstance(row, chain.Unconfirmed))
