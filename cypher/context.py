"""A transaction's context: the part of its past that a score on arrival may read.

That is some of its ancestors, and the recent past of its main addresses. Both are bounded, and
neither can be changed by a later block. The features read exactly this, `scrape` fetches it, and
`remove --before` keeps it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cypher import HOPS
from cypher.dates import DAY
from cypher.derive.addresses import BUSY
from cypher.graph import Graph
from cypher.support.words import counted

PARENTS = 4  # of one transaction; it takes those with the lowest hashes
PAST_EDGES = 20  # of one address
PAST_DAYS = 90

type Payments = Sequence[tuple[str, int]]  # addresses and their satoshis


class Depth(NamedTuple):
    """How much context there is: `hops` of ancestors, the addresses' `history`, whole `blocks`."""

    hops: int = HOPS
    history: bool = True
    blocks: bool = False

    def __str__(self) -> str:
        if self.blocks:
            return "whole blocks"
        parents = f"{counted(self.hops, 'hop')} of parents"
        return parents + " and the addresses' past" * self.history


class Spender(Protocol):
    @property
    def hash(self) -> str: ...
    @property
    def time(self) -> int: ...
    @property
    def spends(self) -> Sequence[str]: ...


def parents[Tx: Spender](tx: Tx, known: Mapping[str, Tx]) -> list[Tx]:
    """Those of its chosen parents that are `known`."""
    return [known[hash] for hash in chosen_parents(tx) if hash in known]


def chosen_parents(tx: Spender) -> list[str]:
    return sorted(set(tx.spends))[:PARENTS]


def youngest[Tx: Spender](txs: Iterable[Tx]) -> Tx:
    return max(txs, key=lambda tx: (tx.time, tx.hash))


def ancestors[Tx: Spender](
    txs: Sequence[Tx], fetch: Callable[[list[str]], Iterable[Tx]], hops: int = HOPS
) -> dict[str, Tx]:
    """`txs` by hash, with their parents, the youngest parent's parents, and so on."""
    known = {tx.hash: tx for tx in txs}
    asked, level = set(known), txs
    for _ in range(hops):
        wanted = {hash for tx in level for hash in chosen_parents(tx)} - asked
        asked |= wanted
        known |= {tx.hash: tx for tx in (fetch(sorted(wanted)) if wanted else ())}
        line = (youngest(loaded) for tx in level if (loaded := parents(tx, known)))
        level = list({tx.hash: tx for tx in line}.values())
    return known


def ranked(payments: Payments) -> list[str]:
    """The addresses, from the largest amount to the smallest."""
    if len(payments) == 1:
        return [payments[0][0]]
    totals = defaultdict[str, int](int)
    for address, value in payments:
        totals[address] += value
    return sorted(totals, key=lambda address: (-totals[address], address))


def senders_and_receivers(inputs: Payments, outputs: Payments) -> tuple[list[str], list[str]]:
    """Both `ranked`. An address that gets its change back is not a receiver."""
    senders = ranked(inputs)
    own = set(senders)
    return senders, [address for address in ranked(outputs) if address not in own]


def main_addresses(senders: list[str], receivers: list[str]) -> list[str | None]:
    """Those whose past is read: the main sender, the largest receiver and the smallest."""
    sender = senders[0] if senders else None
    return [sender, receivers[0], receivers[-1]] if receivers else [sender, None, None]


def is_earlier(time: int, height: int | None, than: tuple[int, int | None]) -> bool:
    """A block's time can be before that of the block it follows, so heights count too."""
    return time < than[0] and (height is None or than[1] is None or height < than[1])


class Stored(NamedTuple):
    """A transaction in the graph. `spends` has only its chosen parents.

    `outputs` and `features` are not read of an ancestor. `hops` is None if it came with its block.
    """

    id: str
    hash: str
    step: int
    time: int
    height: int | None
    value: int
    fee: int
    size: int | None
    input_count: int
    output_count: int
    parent_count: int
    spends: list[str]
    inputs: Payments
    outputs: Payments
    features: list[float] | None
    label: int
    corrected: bool
    hops: int | None
    history: bool
    coinjoin: bool


class PastEdge(NamedTuple):
    """One use of an address, with the facts of the transaction that made it."""

    time: int
    height: int | None
    spends: bool
    value: int
    fee: int
    size: int | None
    input_count: int
    output_count: int
    id: str | None


type Moment = tuple[str, int, int | None]  # an address, at a time and height


@dataclass(frozen=True)
class Context:
    """Of `txs`. `sides` has each one's senders and receivers, and `known` their ancestors too.

    `past` has the last PAST_EDGES + 1 edges of each main address, newest first. `tags` has the
    category of each tag on any of their addresses, and the time from which it counts.
    """

    txs: list[Stored]
    sides: list[tuple[list[str], list[str]]]
    known: dict[str, Stored]
    past: dict[Moment, list[PastEdge]]
    tags: dict[str, list[tuple[str, int]]]


def stored(graph: Graph, hashes: Sequence[str], whole: bool = False) -> list[Stored]:
    """Those of these transactions that are loaded, in order; if `whole`, with their outputs."""
    [found] = graph.read("context/transactions", hashes=list(hashes), whole=whole, parents=PARENTS)
    return list(map(Stored._make, found["rows"]))


def read(
    graph: Graph, hashes: Sequence[str], with_ids: bool = False, unloaded: Sequence[Stored] = ()
) -> Context:
    """`with_ids` names the transactions of the addresses' past too.

    The result is what it would be if the transactions `unloaded` were in the graph.
    """
    others = {tx.hash: tx for tx in unloaded}

    def get(hashes: Sequence[str], whole: bool = False) -> list[Stored]:
        return stored(graph, hashes, whole) + [others[hash] for hash in hashes if hash in others]

    txs = get(hashes, whole=True)
    sides = [senders_and_receivers(tx.inputs, tx.outputs) for tx in txs]
    moments = {
        (address, tx.time, tx.height)
        for tx, both in zip(txs, sides, strict=True)
        for address in main_addresses(*both)
        if address
    }
    known = ancestors(txs, get)
    past = _past(graph, moments, with_ids, unloaded)
    return Context(txs, sides, known, past, _tags(graph, known.values()))


def _tags(graph: Graph, txs: Iterable[Stored]) -> dict[str, list[tuple[str, int]]]:
    """A tag with only a day counts from the end of that day, and one without from its loading."""
    tags = defaultdict[str, list[tuple[str, int]]](list)
    if graph.read("tags/any")[0]["found"]:
        addresses = {address for tx in txs for address, _ in (*tx.inputs, *tx.outputs)}
        [found] = graph.read("tags/known", addresses=list(addresses))
        for address, category, known in found["rows"]:
            tags[address].append((category, known + DAY * (known % DAY == 0)))
    return dict(tags)


def _past(
    graph: Graph, moments: set[Moment], with_ids: bool, unloaded: Sequence[Stored]
) -> dict[Moment, list[PastEdge]]:
    spans: dict[str, tuple[int, int]] = {}
    for address, time, _ in moments:
        first, last = spans.get(address, (time, time))
        spans[address] = min(first, time), max(last, time)
    seconds = PAST_DAYS * DAY
    [quiet] = graph.read(
        "context/quiet_past",
        rows=[[address, first - seconds, last] for address, (first, last) in spans.items()],
        busy=BUSY,
        with_ids=with_ids,
    )
    edges = defaultdict[str, list[PastEdge]](list)
    for address, *edge in quiet["rows"]:
        edges[address].append(PastEdge._make(edge))
    for tx in unloaded:
        facts = tx.fee, tx.size, tx.input_count, tx.output_count, tx.id
        for spends, side in ((True, tx.inputs), (False, tx.outputs)):
            for address, value in side:
                edges[address].append(PastEdge(tx.time, tx.height, spends, value, *facts))
    past = {
        moment: [
            edge
            for edge in edges.get(moment[0], ())
            if edge.time >= moment[1] - seconds and is_earlier(edge.time, edge.height, moment[1:])
        ]
        for moment in moments
    }
    busy = set(quiet["busy"])
    if asked := [moment for moment in moments if moment[0] in busy]:
        parameters = {"seconds": seconds, "most": PAST_EDGES + 1, "with_ids": with_ids}
        for at, *edge in graph.read("context/busy_past", rows=asked, **parameters)[0]["rows"]:
            past[asked[at]].append(PastEdge._make(edge))
    for found in past.values():
        found.sort(key=lambda edge: -edge.time)
        del found[PAST_EDGES + 1 :]
    return past
