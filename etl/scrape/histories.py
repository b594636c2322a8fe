"""The transactions of the addresses that a scrape is given."""

import logging
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

from cypher.support.words import counted
from etl import addresses, chain
from etl.scrape.scraper import Scraper
from etl.scrape.server import ScrapeError
from etl.tables import PASSED_OVER, Tables

log = logging.getLogger(__name__)

ADDRESSES_AT_ONCE = 500


def typed(paths: Sequence[Path]) -> tuple[list[str], list[Path]]:
    """Tells the addresses among a command's arguments from the files."""
    found = {path: addresses.bare(str(path).replace(":/", "://", 1)) for path in paths}
    named = {p: one for p, one in found.items() if addresses.is_bitcoin(one) and not p.exists()}
    return [*named.values()], [path for path in paths if path not in named]


def take_listed(tables: Tables) -> list[str]:
    """The addresses of the staged lists, which then give no tags."""
    found = tables.column("SELECT address FROM tags GROUP BY address ORDER BY min(place)")
    tables.fetch("DELETE FROM tags")
    for report in map(tables.report, tables.lists):
        report.kind = PASSED_OVER
        report.notes.append("Its addresses are scraped. `txsift load` makes tags of them.")
    return found


def stage(scraper: Scraper, tables: Tables, wanted: Sequence[str]) -> set[str]:
    """Within the budget. Returns the hashes, and lists incomplete addresses among the failures."""
    if scraper.server.kind == "core":
        raise ScrapeError(
            "Bitcoin Core has no index of addresses; ask an Esplora for their history"
        )
    whose = wanted[0] if len(wanted) == 1 else f"{len(wanted):,} addresses"
    most = counted(scraper.budget, "request")
    log.info("Asking %s for the history of %s, in at most %s", scraper.server, whose, most)
    staged, failed, file = set[str](), dict[str, str](), "the addresses' histories"
    for some in batched(wanted, ADDRESSES_AT_ONCE, strict=False):
        found, causes = scraper.histories(some)
        failed |= causes
        if new := [tx for hash, tx in found.items() if hash not in staged]:
            chain.stage(tables, file, chain.batches(enumerate(new, len(staged) + 1)))
            tables.selections.add(file)
            staged.update(found)
    scraper.write_failures(scraper.folder / "failed-histories.csv", "address", failed)
    if scraper.stopped and not staged:
        raise scraper.stopped
    scraper.fetched += len(staged)
    return staged
