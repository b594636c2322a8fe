"""Keeps the graph level with a server's best chain: new blocks go in, and orphaned ones come out.

A block is marked before it is loaded or taken out, so that either resumes after a kill.
"""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Protocol

import msgspec

from cypher.dates import DAY, is_number, step_on
from cypher.derive import create_indexes, derive
from cypher.errors import TxsiftError
from cypher.graph import Graph, Rows
from cypher.support.words import counted
from etl import chain
from etl.load import load, orphans
from etl.load.dated_writing import BATCH
from etl.options import LoadOptions
from etl.scrape.bitcoin_core import NodeBlocks
from etl.scrape.cache import ReplyCache
from etl.scrape.client import Client, Failure, TemporaryFailure
from etl.scrape.esplora import EsploraBlocks
from etl.scrape.server import ScrapeError
from etl.tables import staged

log = logging.getLogger(__name__)

MAX_REORGANISATION = 100  # blocks; past that, the server is taken to follow another chain
MAX_CATCH_UP = 30 * 144  # blocks between an export and the tip that are loaded unasked


class Blocks(Protocol):
    def tip(self) -> int: ...
    def hash_at(self, height: int) -> str: ...
    def header(self, hash: str) -> chain.Header: ...
    def transactions(self, header: chain.Header) -> list[chain.Transaction]: ...


@dataclass(frozen=True)
class Follower:
    """`withdraw` gets the `id`, `hash`, `step`, `block` and `height` of orphaned transactions,
    before they go. After a kill it may get the same ones again.
    """

    graph: Graph
    client: Client
    cache_folder: Path
    scratch: Path
    withdraw: Callable[[Rows], None]
    window_days: int | None = None

    @property
    def blocks(self) -> Blocks:
        return (NodeBlocks if self.client.server.kind == "core" else EsploraBlocks)(self.client)

    def first_height(self, start: str | None) -> int:
        """Where to begin: at a height or date, or else after the last block that was loaded."""
        if self.graph.steps() and not self.graph.window_days:
            raise TxsiftError("This graph has numbered steps; follow in another TXSIFT_WORKSPACE.")
        blocks = self.blocks
        with self._explained():
            tip = blocks.tip()
            if start is None:
                return self._resumed(tip)
            if is_number(start):
                height = int(start)
            else:
                time = step_on(start, window_days=1) * DAY
                height = bisect_left(
                    range(tip + 1), time, key=lambda at: blocks.header(blocks.hash_at(at)).time
                )
        if height > tip + 1:
            raise TxsiftError(f"{self.client.server} has blocks only up to {tip:,}; start earlier.")
        return height

    def _resumed(self, tip: int) -> int:
        if (height := self.graph.read("blocks/next")[0]["height"]) is not None:
            return int(height)
        for newest in self.graph.read("blocks/newest_loaded") if self.graph.window_days else ():
            if tip - MAX_CATCH_UP <= newest["height"] <= tip:
                return int(newest["height"])  # again, as an export may end within a block
        log.info("Starting at the newest block, %d; --from names an earlier one", tip)
        return tip

    def advance(self, height: int) -> tuple[int, chain.Header | None, int]:
        """Undo any reorganisation, then load the first block from `height` on that is lacking.

        Returns the height to go on from, the block unless none was left, and how many were undone.
        """
        with self._explained(), self.graph.writer():
            create_indexes(self.graph, dated=True)
            derive(self.graph)
            tip = self.blocks.tip()
            orphaned = self._undo(tip)
            height = min([height, *orphaned])
            while self.graph.read("blocks/at", height=height):
                height += 1
            if height > tip:
                return height, None, len(orphaned)
            header = self.blocks.header(self.blocks.hash_at(height))
            for parent in self.graph.read("blocks/at", height=height - 1):
                if parent["hash"] != header.previous:
                    raise TemporaryFailure("its chain changed while it was read")
            self._load(header)
        return height + 1, header, len(orphaned)

    def _load(self, header: chain.Header) -> None:
        txs = self.blocks.transactions(header)
        marker = {"height": header.height, "hash": header.hash, "time": header.time}
        self.graph.write("blocks/mark", **marker, state="loading")
        with staged(self.scratch) as tables:
            chain.stage(tables, f"block {header.height}", chain.batches(enumerate(txs, 1)))
            load(self.graph, tables, LoadOptions(self.window_days, keep=True))
        self.graph.write("blocks/mark", **marker, state="loaded")

    def _undo(self, tip: int) -> list[int]:
        """Take out the blocks that the server's chain lacks, and return their heights.

        A server that is merely behind has not orphaned the blocks above its tip.
        """
        markers = self.graph.read("blocks/newest", tip=tip, most=MAX_REORGANISATION + 1)
        fork = None
        for count, marker in enumerate(markers):
            if marker["hash"] == self.blocks.hash_at(marker["height"]):
                break
            if count == MAX_REORGANISATION:
                raise ScrapeError(
                    f"{self.client.server} has none of the graph's last {count} blocks, so nothing "
                    "was changed; check that it follows the same network"
                )
            fork = marker["height"]
        orphaned = self.graph.write("blocks/orphan", fork=fork)
        if orphaned:
            blocks = counted(len(orphaned), "orphaned block")
            log.warning("A reorganisation: taking out %s from %s", blocks, orphaned[-1]["height"])
        for marker in orphaned:
            self._take_out(marker)
        return [marker["height"] for marker in orphaned]

    def _take_out(self, marker: dict[str, object]) -> None:
        txs = self.graph.read("blocks/transactions", **marker)
        self.withdraw(txs)
        with closing(ReplyCache(self.cache_folder)) as cache:
            cache.forget({tx["hash"] for tx in txs})
        for some in batched(txs, BATCH, strict=False):
            ids = [tx["id"] for tx in some]
            self.graph.atomically(partial(orphans.take_out, some[0]["step"], ids))
        self.graph.write("blocks/mark", **marker | {"hash": None}, state="wanted")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (Failure, msgspec.DecodeError, ValueError, RecursionError) as error:
            temporary = isinstance(error, TemporaryFailure)
            cause = f"Cannot read blocks from {self.client.server}: {error}"
            raise ScrapeError(cause, temporary) from error
