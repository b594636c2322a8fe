"""Filling the cache: requests side by side, each reply kept as soon as it proves good."""

import logging
import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from etl.scrape.cache import Replies
from etl.scrape.client import Absent, Client, Failure
from etl.scrape.rate_limiter import Stopped
from etl.scrape.resource import Resource
from etl.scrape.server import ScrapeError

log = logging.getLogger(__name__)

MAX_JUNK = 20  # requests in a row that bring nothing of sense
LONG = 3600
_QUICKER = (
    "Quicker routes: Elliptic++'s address lists (`txsift fetch`), a BigQuery or AWS export "
    "(`txsift load`), your own node (--node), or labelled transactions only (--labelled)."
)


@dataclass
class Harvest:
    """`failed` has the cause for each name that was asked in vain; `stopped`, why asking ended."""

    fetched: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    stopped: ScrapeError | None = None


def harvest(
    client: Client, resource: Resource[Any], names: Sequence[str], replies: Replies
) -> Harvest:
    """Ask for `names`. On an interrupt, the replies under way are still kept."""
    if not names:
        return Harvest()
    _announce(client, resource, len(names))
    with (
        tqdm(total=len(names), unit=f" {resource.noun}", disable=None, leave=False) as bar,
        ThreadPoolExecutor(resource.workers) as pool,
    ):
        work = _Work(client, resource, names, replies, bar)
        try:
            # One request goes first, so that a wrong URL or password is tried only once.
            pool.submit(work.run, once=True).result()
            for worker in [pool.submit(work.run) for _ in range(resource.workers)]:
                worker.result()
        except BaseException:
            client.pace.stop()
            raise
    return work.harvest


class _Work:
    def __init__(
        self,
        client: Client,
        resource: Resource[Any],
        names: Sequence[str],
        replies: Replies,
        bar: tqdm[Any],
    ) -> None:
        self.client, self.resource, self.replies, self.bar = client, resource, replies, bar
        size = resource.batch
        self.batches = (names[at : at + size] for at in range(0, len(names), size))
        self.harvest, self.junk, self.lock = Harvest(), 0, threading.Lock()

    def run(self, once: bool = False) -> None:
        try:
            with suppress(Stopped):
                while batch := self._take():
                    self._fetch(batch)
                    if once:
                        return
        except BaseException as error:
            self.client.pace.stop()
            if not isinstance(error, ScrapeError):
                raise
            self.harvest.stopped = self.harvest.stopped or error

    def _take(self) -> Sequence[str] | None:
        with self.lock:
            return next(self.batches, None)

    def _fetch(self, batch: Sequence[str]) -> None:
        try:
            replies = self.resource.request(self.client, batch)
        except Failure as failure:
            replies = [failure] * len(batch)
        failures = {}
        for name, reply in zip(batch, replies, strict=True):
            if problem := reply if isinstance(reply, Failure) else self._keep(name, reply):
                failures[name] = problem
        junk = [failure for failure in failures.values() if not isinstance(failure, Absent)]
        with self.lock:
            self.harvest.fetched += len(batch) - len(failures)
            self.harvest.failed |= {name: str(failure) for name, failure in failures.items()}
            self.bar.update(len(batch))
            self.junk = self.junk + 1 if len(junk) == len(batch) else 0
            if self.junk >= MAX_JUNK:
                raise ScrapeError(
                    f"{self.client.server} gave {MAX_JUNK} useless replies in a row (the last: "
                    f"{junk[-1]}); check the URL, which for a public Esplora ends in /api"
                )

    def _keep(self, name: str, reply: bytes) -> Failure | None:
        try:
            self.resource.read(name, reply)
        except Failure as failure:
            return failure
        self.replies.keep(self.resource.key(name), reply)
        return None


def _announce(client: Client, resource: Resource[Any], count: int) -> None:
    requests, rate = math.ceil(count / resource.batch), client.pace.rate
    asking = f"Asking {client.server} for {count:,} {resource.noun}"
    if rate:
        seconds = requests * client.pace.least_gap
        log.info("%s. At its limit of %s, that takes about %s.", asking, rate, _spoken(seconds))
    else:
        seconds = count / 500
        log.info("%s, with no rate limit: about %s at 500 a second.", asking, _spoken(seconds))
    if seconds > LONG:
        log.info("You can stop it and resume. %s", _QUICKER)


def _spoken(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{math.ceil(seconds)} s"
