"""Rows from the cache where it has them, and from the server where it has not."""

import csv
import re
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from cypher.support.files import whole
from etl import chain
from etl.scrape import bitcoin_core, esplora
from etl.scrape.cache import Replies
from etl.scrape.client import Client
from etl.scrape.download import harvest
from etl.scrape.resource import Resource
from etl.scrape.server import ScrapeError, Server
from etl.tables import Tables

_TRANSACTIONS = {"esplora": esplora.TRANSACTIONS, "core": bitcoin_core.TRANSACTIONS}


class Scraper:
    """One scrape's connection, cache and counts. It needs no graph."""

    def __init__(self, server: Server, folder: Path) -> None:
        self.server, self.folder = server, folder
        self.client, self.replies = Client(server), Replies(folder)
        self.fetched = self.cached = self.failed = 0
        self.lists: list[Path] = []
        self.stopped: ScrapeError | None = None

    def close(self) -> None:
        self.client.close()
        self.replies.close()

    def transactions(self, hashes: Sequence[str], tables: Tables) -> int:
        """Stage the transactions that can be had, and return their number."""
        before, kind = self.failed, _TRANSACTIONS[self.server.kind]
        found = self._get(kind, hashes, "hash", list(_TRANSACTIONS.values()))
        rows = ((at, tx) for at, (_, tx, _) in enumerate(found, 1))
        chain.stage(tables, f"the replies of {self.server}", chain.batches(rows))
        return len(hashes) - (self.failed - before)

    def totals(self, addresses: Sequence[str]) -> Iterator[dict[str, object]]:
        """Each address's lifetime totals, with the day on which they were fetched."""
        for address, row, day in self._get(esplora.TOTALS, addresses, "address", [esplora.TOTALS]):
            yield {"address": address, "fetched": day, **row}

    def outcome(self) -> dict[str, object]:
        return {
            "fetched": self.fetched,
            "cached": self.cached,
            "failed": self.failed,
            "failed_file": " and ".join(map(str, self.lists)) or None,
            "stopped": self.stopped and str(self.stopped),
        }

    def _get[Row](
        self, kind: Resource[Row], names: Sequence[str], heading: str, alike: list[Resource[Row]]
    ) -> Iterator[tuple[str, Row, date]]:
        """`alike` are the kinds of reply in the cache that will do."""
        kept = self.replies.keys()
        lacking = [name for name in names if not any(one.key(name) in kept for one in alike)]
        self.cached += len(names) - len(lacking)
        result = harvest(self.client, kind, [] if self.stopped else lacking, self.replies)
        self.fetched += result.fetched
        self.stopped = self.stopped or result.stopped
        failed = {}
        for name in names:
            for one in alike:
                if (reply := self.replies.get(one.key(name))) is not None:
                    yield name, one.read(name, reply.content), reply.created_at.date()
                    break
            else:
                failed[name] = result.failed.get(name, "not fetched before the scrape stopped")
        self._list(self.folder / f"failed-{kind.noun}.csv", heading, failed)
        if self.stopped and not self.fetched + self.cached:
            raise self.stopped

    def _list(self, path: Path, heading: str, failed: dict[str, str]) -> None:
        if not failed:
            path.unlink(missing_ok=True)
            return
        self.failed += len(failed)
        self.lists.append(path)
        with whole(path) as draft, draft.open("w", newline="", encoding="utf-8") as out:
            # An address is a user's text, which a spreadsheet must not run as a formula.
            rows = [(re.sub(r"^(?=[-=+@])", "'", name), cause) for name, cause in failed.items()]
            csv.writer(out).writerows([(heading, "cause"), *rows])
