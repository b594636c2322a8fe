"""Scraping a local server that answers after 20 ms, with no limit and with one."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import batched
from multiprocessing.connection import Connection
from pathlib import Path

import requests_cache
from requests.adapters import HTTPAdapter

from benchmarks.data import Data
from benchmarks.measure import Row, Timing, agree, in_turn, timed
from etl.scrape import bitcoin_core, client
from etl.scrape.scraper import Scraper
from etl.scrape.server import Server
from etl.simulate.timeline import chain
from etl.tables import staged
from tests.etl.explorer import Explorer

LATENCY, COUNT = 0.02, 1500
LIMITS = {50: 10}  # requests a second: for how many seconds


def run(data: Data) -> Iterator[Row]:
    hashes = [tx.hash for tx in chain(0, 4, 500)][:COUNT]
    with _serving() as (url, _):
        for kind, title, theirs in (
            ("esplora", "an Esplora", _from_esplora),
            ("core", "a node, in batches", _from_node),
        ):
            sides = (partial(_scrape, kind), theirs)
            ours, other = in_turn(
                data.repeats,
                *(lambda f=f: timed(partial(f, url, hashes, data.new_folder())) for f in sides),
            )
            agree(ours.result, other.result, "the amounts")
            work = f"Scrape {len(hashes):,} simulated transactions from {title}, 20 ms away"
            yield Row(work, ours, "requests-cache, with as many threads", other, "2")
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


def _session(folder: Path) -> requests_cache.CachedSession:
    session = requests_cache.CachedSession(
        folder / "c", wal=True, allowable_methods=("GET", "POST")
    )
    session.mount("http://", HTTPAdapter(pool_maxsize=client.WORKERS))
    return session


def _from_esplora(url: str, hashes: list[str], folder: Path) -> dict[str, int]:
    with _session(folder) as session, ThreadPoolExecutor(client.WORKERS) as pool:
        found = pool.map(lambda hash: session.get(f"{url}/tx/{hash}").json(), hashes)
        return {tx["txid"]: sum(output["value"] for output in tx["vout"]) for tx in found}


def _from_node(url: str, hashes: list[str], folder: Path) -> dict[str, int]:
    def ask(some: tuple[str, ...]) -> list[dict]:
        calls = [
            {"id": at, "method": "getrawtransaction", "params": [hash, 2]}
            for at, hash in enumerate(some)
        ]
        return [reply["result"] for reply in session.post(url, json=calls).json()]

    with _session(folder) as session, ThreadPoolExecutor(bitcoin_core.WORKERS) as pool:
        found = pool.map(ask, batched(hashes, bitcoin_core.BATCH, strict=False))
        return {
            tx["txid"]: sum(round(output["value"] * 1e8) for output in tx["vout"])
            for txs in found
            for tx in txs
        }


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


def _serve(parent: Connection, limit: int | None) -> None:
    def refuse_excess(request: object) -> tuple[int, bytes] | None:
        over = limit and site.arrivals[limit:] and time.monotonic() - site.arrivals[-limit - 1] < 1
        return (429, b"") if over else None

    with Explorer(chain(0, 4, 500), LATENCY) as site:
        site.intercept = refuse_excess
        parent.send(site.url)
        parent.recv()
        parent.send((len(site.requests), site.busiest(1)))
