"""Fetches the context, as cypher.context defines it, of transactions that came singly."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any

from cypher import context
from cypher.context import PAST_DAYS, PAST_EDGES, Depth, Stored
from cypher.dates import DAY
from cypher.graph import Graph, Run
from cypher.investigate.coinjoins import coinjoin_kind
from cypher.investigate.coins import Input, Output
from etl import chain
from etl.load import load
from etl.load.removed import absent
from etl.options import LoadOptions
from etl.scrape import esplora
from etl.scrape.download import log_estimate
from etl.scrape.scraper import Scraper
from etl.tables import staged

log = logging.getLogger(__name__)

CASES_AT_ONCE = 300
USUAL_PARENTS, USUAL_PAGES = 2, 3  # for each case: transactions a hop, and pages of histories


def reachable(scraper: Scraper, hops: int) -> Depth:
    """A node has no index of addresses, and so cannot give their past."""
    return Depth(hops, history=hops > 0 and scraper.server.kind == "esplora")


def lacking(graph: Graph, depth: Depth, **which: object) -> list[str]:
    """The hashes with less context than `depth`, newest first."""
    asked = {"steps": None, "unscored": False, "hops": depth.hops, "history": depth.history} | which
    return [row["hash"] for row in graph.read("context/lacking", **asked)]


def announce(scraper: Scraper, count: int, depth: Depth) -> None:
    parents, pages = count * depth.hops * USUAL_PARENTS, count * depth.history * USUAL_PAGES
    if requests := min(math.ceil(parents / scraper.batch) + pages, scraper.budget):
        what = (
            f"the context of {count:,} transactions ({depth}): about {requests:,} requests, and "
            f"at most {scraper.budget:,}"
        )
        log_estimate(scraper.client, what, min(parents + pages, requests * scraper.batch), requests)


def fetch(
    graph: Graph, scraper: Scraper, hashes: Sequence[str], depth: Depth, scratch: Path | None
) -> int:
    """Load the context of these stored transactions. Returns the number that it added.

    Those whose context stays incomplete are listed among the scraper's failures.
    """
    added, failed = 0, dict[str, str]()
    for some in batched(hashes, CASES_AT_ONCE, strict=False):
        found = _Fetch(graph, scraper, context.stored(graph, some, whole=True))
        found.ancestors(depth.hops)
        if depth.history and not found.histories():
            log.warning("%s has no index of addresses, so their past is left out", scraper.server)
            depth = depth._replace(history=False)
        added += found.store(depth, scratch)
        failed |= found.failed
    scraper.write_failures(scraper.folder / "failed-context.csv", "hash", failed)
    return added


def without_loading(
    graph: Graph, scraper: Scraper, hash: str, depth: Depth
) -> tuple[list[Stored], str | None]:
    """What the graph lacks of a transaction and its context, and why that is not all, if so."""
    cases = context.stored(graph, [hash], whole=True)
    own, failed = ({}, {}) if cases else scraper.ancestors([hash])
    if failed:
        return [], failed[hash]
    found = _Fetch(graph, scraper, cases or [_as_stored(own[hash])], dict(own))
    found.ancestors(depth.hops)
    if depth.history and not (scraper.server.kind == "esplora" and found.histories()):
        return [], esplora.NO_HISTORIES
    loaded = {tx.hash for tx in context.stored(graph, list(found.new))}
    return [_as_stored(tx) for tx in found.new.values() if tx.hash not in loaded], found.failed.get(
        hash
    )


def _as_stored(tx: chain.Transaction) -> Stored:
    def by_address(coins: Sequence[Input | Output]) -> context.Payments:
        totals = Counter[str]()
        for coin in coins:
            if coin.address:
                totals[coin.address] += coin.value
        return list(totals.items())

    facts: dict[str, Any] = {
        name: fact for name, fact in tx._asdict().items() if name in Stored._fields
    } | {
        "spends": context.chosen_parents(tx),
        "inputs": by_address(tx.inputs),
        "outputs": by_address(tx.outputs),
    }
    return Stored(
        **facts,
        id=tx.hash,
        step=0,
        parent_count=len(set(tx.spends)),
        features=None,
        label=-1,
        corrected=False,
        hops=None,
        history=False,
        coinjoin=coinjoin_kind(tx.inputs, tx.outputs) is not None,
    )


@dataclass
class _Fetch:
    graph: Graph
    scraper: Scraper
    cases: list[Stored]
    new: dict[str, chain.Transaction] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # by a case's hash, the cause

    def ancestors(self, hops: int) -> None:
        causes: dict[str, str] = {}

        def get(hashes: list[str]) -> list[context.Spender]:
            stored = context.stored(self.graph, hashes)
            got, failed = self.scraper.ancestors(sorted(set(hashes) - {tx.hash for tx in stored}))
            self.new |= got
            causes.update(failed)
            return [*stored, *got.values()]

        cases: Sequence[context.Spender] = self.cases
        known = context.ancestors(cases, get, hops)
        for case in cases if causes else ():
            line = context.ancestors(
                [case], lambda hashes: filter(None, map(known.get, hashes)), hops
            )
            for parent in {hash for tx in line.values() for hash in tx.spends} & causes.keys():
                self.failed[case.hash] = f"its ancestor {parent}: {causes[parent]}"

    def histories(self) -> bool:
        """Page back from each case until enough is known. False if the server cannot do that."""
        unconfirmed = {hash for hash, tx in self.new.items() if isinstance(tx, chain.Unconfirmed)}
        wanted = [
            (case, address, "" if case.hash in unconfirmed else case.hash, 0)
            for case in self.cases
            for address in dict.fromkeys(
                context.main_addresses(*context.senders_and_receivers(case.inputs, case.outputs))
            )
            if address
        ]
        while wanted:
            names = [esplora.history_name(address, before) for _, address, before, _ in wanted]
            pages, causes = self.scraper.pages(list(dict.fromkeys(names)))
            if esplora.NO_HISTORIES in causes.values():
                return False
            asked, wanted = wanted, []
            for (case, address, _, count), name in zip(asked, names, strict=True):
                if (page := pages.get(name)) is None:
                    self.failed[case.hash] = f"the past of {address}: {causes[name]}"
                    continue
                since, moment = case.time - PAST_DAYS * DAY, (case.time, case.height)
                past = [
                    tx
                    for tx in page
                    if tx.time >= since and context.is_earlier(tx.time, tx.height, moment)
                ][: PAST_EDGES + 1 - count]
                self.new |= {tx.hash: tx for tx in past}
                count += len(past)
                if len(page) >= esplora.PAGE and page[-1].time >= since and count <= PAST_EDGES:
                    wanted.append((case, address, page[-1].hash, count))
        return True

    def store(self, depth: Depth, scratch: Path | None) -> int:
        complete = [case.id for case in self.cases if case.hash not in self.failed]

        def record(run: Run) -> None:
            run("context/record", ids=complete, hops=depth.hops, history=depth.history)
            run("scores/clear", ids=complete)

        with self.graph.writer(), staged(scratch) as tables:
            if new := [self.new[hash] for hash in absent(self.graph, self.new)]:
                tables.context.add(file := "context")
                chain.stage(tables, file, chain.batches(enumerate(new, 1)))
                load(self.graph, tables, LoadOptions())
            self.graph.atomically(record)
        return len(new)
