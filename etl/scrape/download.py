"""Fills the cache with concurrent requests. Each reply is stored as soon as it is checked."""

import logging
import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from etl.scrape.cache import ReplyCache
from etl.scrape.client import Client, Failure, NotFound, TemporaryFailure, WrongApi
from etl.scrape.rate_limiter import Stopped
from etl.scrape.resource import Resource
from etl.scrape.server import ScrapeError, Server

log = logging.getLogger(__name__)

MAX_FAILURES_IN_A_ROW = 20  # requests without one usable reply, after which the scrape stops
LONG_SECONDS = 3600  # a download that takes longer gets a hint about faster routes
_FASTER_ROUTES = (
    "Quicker routes: Elliptic++'s address lists (`txsift fetch`), a BigQuery or AWS export "
    "(`txsift load`), your own node (--node), or labelled transactions only (--labelled)."
)


@dataclass
class Download:
    """The result: how many names were fetched, why each other one failed, and what stopped it."""

    fetched: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    stopped: ScrapeError | None = None


def download(
    client: Client, resource: Resource[Any], names: Sequence[str], cache: ReplyCache
) -> Download:
    """Fetch `names` into the cache. On an interrupt, the requests in flight are still cached."""
    if not names:
        return Download()
    with (
        tqdm(total=len(names), unit=f" {resource.noun}", disable=None, leave=False) as bar,
        ThreadPoolExecutor(resource.workers) as pool,
    ):
        work = _Downloader(client, resource, names, cache, bar)
        try:
            # One request goes first, so that a wrong URL or password is tried only once.
            pool.submit(work.run, once=True).result()
            for worker in [pool.submit(work.run) for _ in range(resource.workers)]:
                worker.result()
        except BaseException:
            client.limiter.stop()
            raise
    return work.result


class _Downloader:
    def __init__(
        self,
        client: Client,
        resource: Resource[Any],
        names: Sequence[str],
        cache: ReplyCache,
        bar: tqdm[Any],
    ) -> None:
        self.client, self.resource, self.cache, self.bar = client, resource, cache, bar
        size = resource.batch
        self.batches = (names[at : at + size] for at in range(0, len(names), size))
        self.result, self.failures_in_a_row, self.lock = Download(), 0, threading.Lock()

    def run(self, once: bool = False) -> None:
        try:
            with suppress(Stopped):
                while batch := self._next_batch():
                    self._fetch(batch)
                    if once:
                        return
        except BaseException as error:
            self.client.limiter.stop()
            if not isinstance(error, ScrapeError):
                raise
            self.result.stopped = self.result.stopped or error

    def _next_batch(self) -> Sequence[str] | None:
        with self.lock:
            return next(self.batches, None)

    def _fetch(self, batch: Sequence[str]) -> None:
        try:
            replies = self.resource.request(self.client, batch)
        except Failure as failure:
            replies = [failure] * len(batch)
        failures = self._cache_valid(dict(zip(batch, replies, strict=True)))
        faults = [failure for failure in failures.values() if not isinstance(failure, NotFound)]
        with self.lock:
            self.result.fetched += len(batch) - len(failures)
            self.result.failed |= {name: str(failure) for name, failure in failures.items()}
            self.bar.update(len(batch))
            self.failures_in_a_row = self.failures_in_a_row + 1 if len(faults) == len(batch) else 0
            if self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise _too_many_failures(self.client.server, faults[-1])

    def _cache_valid(self, replies: dict[str, bytes | Failure]) -> dict[str, Failure]:
        """Returns the others."""
        failures, final, changing = {}, dict[str, bytes](), dict[str, bytes]()
        for name, reply in replies.items():
            try:
                if isinstance(reply, Failure):
                    raise reply
                is_final = self.resource.is_final(name, self.resource.read(name, reply))
                (final if is_final else changing)[self.resource.key(name)] = reply
            except Failure as failure:
                failures[name] = failure
        self.cache.store(final, changing)
        return failures


def _too_many_failures(server: Server, last: Failure) -> ScrapeError:
    message = f"{MAX_FAILURES_IN_A_ROW} requests in a row to {server} failed (the last: {last})"
    if isinstance(last, TemporaryFailure):
        return ScrapeError(f"{message}; run the same command later to resume", temporary=True)
    if isinstance(last, WrongApi):
        which = "for a public Esplora ends in /api"
        if server.kind == "core":
            which = "must have the node's RPC port (8332 by default)"
        return ScrapeError(f"{message}; check the URL, which {which}")
    return ScrapeError(message)


def log_estimate(client: Client, what: str, count: int, requests: int) -> None:
    """Say how long it takes to get `count` items in this many requests."""
    asking, rate = f"Asking {client.server} for {what}", client.limiter.rate
    if rate:
        seconds = requests * client.limiter.min_gap
        log.info("%s. At its limit of %s, that takes about %s.", asking, rate, _duration(seconds))
    else:
        seconds = count / 500
        log.info("%s, with no rate limit: about %s at 500 a second.", asking, _duration(seconds))
    if seconds > LONG_SECONDS:
        log.info("You can stop it and resume. %s", _FASTER_ROUTES)


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{math.ceil(seconds)} s"
