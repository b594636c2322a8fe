"""Scraping a local server that answers after 20 ms, with no limit and with one."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import requests_cache

from benchmarks.data import Data
from benchmarks.measure import Row, Timing, agree, timed
from etl.scrape.scraper import Scraper
from etl.scrape.server import Server
from etl.simulate.timeline import chain
from etl.tables import staged
from tests.etl.explorer import Explorer

LATENCY, COUNT = 0.02, 1500
LIMITS = {5: 15, 50: 10}  # requests a second: for how many seconds


def run(data: Data) -> Iterator[Row]:
    hashes = [tx.hash for tx in chain(0, 4, 500)][:COUNT]
    with _serving() as (url, _):
        loop = timed(lambda: _loop(url, hashes, data.new_folder()))
        for kind, title in (("esplora", "an Esplora"), ("core", "a node, in batches")):
            ours = timed(lambda k=kind: _scrape(k, url, hashes, data.new_folder()), data.repeats)
            agree(ours.result, loop.result, "the amounts")
            work = f"Scrape {len(hashes):,} simulated transactions from {title}, 20 ms away"
            yield Row(work, ours, "a sequential requests-cache loop", loop, "10")
    for limit, seconds in LIMITS.items():
        yield _limited(data, hashes[: limit * seconds], limit)


def _limited(data: Data, hashes: list[str], limit: int) -> Row:
    with _serving(limit) as (url, server):
        ours = timed(lambda: _scrape("esplora", url, hashes, data.new_folder(), f"{limit}/s"))
        server.send("report")
        asked, busiest = server.recv()
    agree((len(ours.result), asked), (len(hashes), len(hashes)), "the number of requests")
    share = len(hashes) / ours.seconds / limit
    return Row(
        f"Scrape {len(hashes)} transactions at a limit of {limit} a second",
        ours,
        "the limit itself",
        Timing(len(hashes) / limit),
        "0.9, and never over",
        f"{share:.0%} of the limit; {busiest} requests in the busiest second",
    )


def _scrape(
    kind: str, url: str, hashes: list[str], folder: Path, rate: str | None = None
) -> dict[str, int]:
    """From an empty cache to checked rows."""
    with closing(Scraper(Server(kind, url, rate), folder)) as scraper, staged(folder) as tables:
        scraper.transactions(hashes, tables)
        return dict(tables.sql.execute("SELECT hash, value FROM chain").fetchall())


def _loop(url: str, hashes: list[str], folder: Path) -> dict[str, int]:
    with requests_cache.CachedSession(folder / "cache") as session:
        found = (session.get(f"{url}/tx/{hash}").json() for hash in hashes)
        return {tx["txid"]: sum(output["value"] for output in tx["vout"]) for tx in found}


@contextmanager
def _serving(limit: int | None = None) -> Iterator[tuple[str, Connection]]:
    """In a process of its own, so that it does not share the client's interpreter lock."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=[theirs, limit])
    process.start()
    try:
        yield ours.recv(), ours
    finally:
        process.terminate()
        process.join()


def _serve(client: Connection, limit: int | None) -> None:
    def refuse_excess(request: object) -> tuple[int, bytes] | None:
        over = limit and site.arrivals[limit:] and time.monotonic() - site.arrivals[-limit - 1] < 1
        return (429, b"") if over else None

    with Explorer(chain(0, 4, 500), LATENCY) as site:
        site.intercept = refuse_excess
        client.send(site.url)
        client.recv()
        client.send((len(site.requests), site.busiest(1)))
