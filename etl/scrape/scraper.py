"""Gets transactions and address totals: from the cache if possible, or else from the server."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypedDict

from cypher.support.spreadsheets import write_rows
from etl import chain
from etl.scrape import bitcoin_core, esplora
from etl.scrape.cache import ReplyCache
from etl.scrape.client import Client
from etl.scrape.download import download, log_estimate
from etl.scrape.resource import Resource
from etl.scrape.server import ScrapeError, Server
from etl.tables import Tables

_TRANSACTIONS = {"esplora": esplora.TRANSACTIONS, "core": bitcoin_core.TRANSACTIONS}
_EVEN_UNCONFIRMED = {"esplora": esplora.EVEN_UNCONFIRMED, "core": bitcoin_core.EVEN_UNCONFIRMED}
ANY_TRANSACTION = list(_TRANSACTIONS.values())
OVER_BUDGET = "the budget of requests was used up"


class RequestCounts(TypedDict):
    fetched: int
    cached: int
    failed: int
    failed_file: str | None
    stopped: str | None  # the error that stopped the scrape
    temporary: bool  # whether that error may pass


class Scraper:
    """One scrape's connection, cache and counts. It needs no graph."""

    def __init__(self, server: Server, folder: Path, unconfirmed: bool = False) -> None:
        """With `unconfirmed`, `ancestors` gives those too."""
        self.server, self.folder = server, folder
        self._kinds = _EVEN_UNCONFIRMED if unconfirmed else _TRANSACTIONS
        self.client, self.cache = Client(server), ReplyCache(folder)
        self.fetched = self.cached = self.failed = 0
        self.budget = 0  # requests that are left for context and histories
        self.failure_lists: list[Path] = []
        self.stopped: ScrapeError | None = None

    def close(self) -> None:
        self.client.close()
        self.cache.close()

    def transactions(self, hashes: Sequence[str], tables: Tables) -> int:
        """Stage the transactions that can be fetched, and return their number."""
        before, kind = self.failed, _TRANSACTIONS[self.server.kind]
        found = self._get(kind, hashes, "hash", ANY_TRANSACTION)
        rows = ((at, tx) for at, (_, tx, _) in enumerate(found, 1))
        chain.stage(tables, file := f"the replies of {self.server}", chain.batches(rows))
        tables.selections.add(file)
        return len(hashes) - (self.failed - before)

    def totals(self, addresses: Sequence[str]) -> Iterator[dict[str, object]]:
        """Each address's lifetime totals, with the day on which they were fetched."""
        for address, row, day in self._get(esplora.TOTALS, addresses, "address", [esplora.TOTALS]):
            yield {"address": address, "fetched": day, **row}

    @property
    def batch(self) -> int:
        """How many transactions one request can get."""
        return _TRANSACTIONS[self.server.kind].batch

    def ancestors(self, hashes: list[str]) -> tuple[dict[str, chain.Transaction], dict[str, str]]:
        """Within the budget: the transactions by hash, and why each of the others failed."""
        return self.within_budget(self._kinds[self.server.kind], hashes, [*self._kinds.values()])

    def pages(self, names: list[str]) -> tuple[dict[str, list[chain.Transaction]], dict[str, str]]:
        """The same for pages of addresses' histories."""
        return self.within_budget(esplora.HISTORIES, names)

    def histories(
        self, addresses: Sequence[str], most: float = math.inf
    ) -> tuple[dict[str, chain.Transaction], dict[str, str]]:
        """Their confirmed transactions by hash, and for each address that has more, why.

        The addresses take turns, newest page first, so that a busy one cannot starve the others.
        """
        found, causes = dict[str, chain.Transaction](), dict[str, str]()
        wanted = dict.fromkeys(addresses, "")
        while wanted:
            names = {esplora.history_name(*pair): pair[0] for pair in wanted.items()}
            pages, failed = self.pages(list(names))
            causes |= {names[name]: cause for name, cause in failed.items()}
            wanted = {
                names[name]: page[-1].hash
                for name, page in pages.items()
                # A server that ignores the position would give the same page for ever.
                if len(page) >= esplora.PAGE and not name.startswith(page[-1].hash)
            }
            found |= {tx.hash: tx for page in pages.values() for tx in page}
            if len(found) >= most:
                return found, causes | dict.fromkeys(wanted, f"it has over {most:,} transactions")
        return found, causes

    def within_budget[Row](
        self, kind: Resource[Row], names: list[str], usable: Sequence[Resource[Row]] = ()
    ) -> tuple[dict[str, Row], dict[str, str]]:
        usable = usable or [kind]
        rows = {name: row for name, row, _ in self.cache.rows(names, usable)}
        missing = [name for name in names if name not in rows]
        asked = [] if self.stopped else missing[: self.budget * kind.batch]
        self.budget -= math.ceil(len(asked) / kind.batch)
        result = download(self.client, kind, asked, self.cache)
        self.stopped = self.stopped or result.stopped
        rows |= {name: row for name, row, _ in self.cache.rows(asked, usable)}
        otherwise = "not fetched before the scrape stopped" if self.stopped else OVER_BUDGET
        return rows, {n: result.failed.get(n, otherwise) for n in missing if n not in rows}

    def counts(self) -> RequestCounts:
        return {
            "fetched": self.fetched,
            "cached": self.cached,
            "failed": self.failed,
            "failed_file": " and ".join(map(str, self.failure_lists)) or None,
            "stopped": str(self.stopped) if self.stopped else None,
            "temporary": self.stopped is not None and self.stopped.temporary,
        }

    def _get[Row](
        self, kind: Resource[Row], names: Sequence[str], heading: str, usable: list[Resource[Row]]
    ) -> Iterator[tuple[str, Row, date]]:
        """Each name with its row and day of fetching. Any `usable` kind of cached reply serves."""
        keys = self.cache.keys
        missing = [name for name in names if not any(one.key(name) in keys for one in usable)]
        causes = self._download(kind, missing)
        unread = yield from self.cache.rows(names, usable)
        # An earlier release may have cached a reply that is now refused. Fetch those again.
        asked = set(missing)
        outdated = [name for name in unread if name not in asked]
        self.cached += len(names) - len(missing) - len(outdated)
        causes |= self._download(kind, outdated)
        unread = yield from self.cache.rows(unread, usable)
        failed = {
            name: causes.get(name, "not fetched before the scrape stopped") for name in unread
        }
        self.write_failures(self.folder / f"failed-{kind.noun}.csv", heading, failed)
        if self.stopped and not self.fetched + self.cached:
            raise self.stopped

    def _download(self, kind: Resource[Any], names: Sequence[str]) -> dict[str, str]:
        """Fetch `names` into the cache, and return the cause for each that failed."""
        if names and not self.stopped:
            count = len(names)
            log_estimate(
                self.client, f"{count:,} {kind.noun}", count, math.ceil(count / kind.batch)
            )
        result = download(self.client, kind, [] if self.stopped else names, self.cache)
        self.fetched += result.fetched
        self.stopped = self.stopped or result.stopped
        return result.failed

    def write_failures(self, path: Path, heading: str, failed: dict[str, str]) -> None:
        if not failed:
            path.unlink(missing_ok=True)
            return
        self.failed += len(failed)
        self.failure_lists.append(path)
        write_rows(path, (heading, "cause"), [[*failed.items()]])
