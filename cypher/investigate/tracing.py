"""Following money by haircut: a transaction that spends s traced satoshis among inputs of I passes
s/I of each output on. Backward is the mirror image.

All paths of one length are followed at once, so the cost follows the transactions, not the paths.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cypher import TRACE_HOPS
from cypher.errors import TxsiftError, UnknownError
from cypher.investigate.ledger import UNSPENT, Ledger, Tx
from cypher.investigate.owners import Owner

WIDTH = 5_000  # transactions a hop; past that, the smallest amounts end as dust
DUST = 546  # satoshis, or a ten-thousandth of the trace if that is less

type Reason = Literal[
    "service", "mixer", "coinjoin", "unspent", "fee", "hops", "dust", "not_loaded", "illicit"
]
MINED = Owner("newly mined coins", "miner")
LABELLED = Owner("transactions labelled illicit", "illicit")


class Start(NamedTuple):
    """A transaction, one of its outputs, or an address."""

    key: str
    is_address: bool = False
    output: int | None = None

    def __str__(self) -> str:
        return self.key + ("" if self.output is None else f":{self.output}")


class End(NamedTuple):
    """Where money stopped: at the transaction `hash` of this `hop`, or one of its addresses."""

    reason: Reason
    hop: int
    hash: str
    address: str | None = None
    owner: Owner | None = None


@dataclass
class Trace:
    """`flows` has the satoshis from one transaction to the next, by the hop of the first."""

    satoshis: int
    transactions: dict[str, tuple[int, int]]  # by hash, its first hop and its traced satoshis
    ends: dict[End, int]
    flows: dict[tuple[int, str, str], float]
    passed: dict[Owner, int]  # the illicit owners that it went through, and their first hop
    notes: list[str]


@dataclass
class Tracer:
    """With `to_illicit`, money also stops at an illicit owner or transaction, as in an exposure."""

    ledger: Ledger
    back: bool = False
    hops: int = TRACE_HOPS
    width: int = WIDTH
    dust: float = DUST
    to_illicit: bool = False

    def trace(self, start: Start) -> Trace:
        return _Walk(self, start).run()


@dataclass
class _Walk:
    settings: Tracer
    start: Start
    total: float = 0
    ends: dict[End, float] = field(default_factory=lambda: defaultdict(float))
    flows: dict[tuple[int, str, str], float] = field(default_factory=lambda: defaultdict(float))
    reached: dict[str, tuple[int, float]] = field(default_factory=dict)
    passed: dict[Owner, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def run(self) -> Trace:
        settings, level = self.settings, self._first_level()
        self.total = sum(amount for _, amount in level)
        dust = min(settings.dust, self.total / 10_000)
        for hop in range(settings.hops + 1):
            for tx, amount in level:
                first, before = self.reached.get(tx.hash, (hop, 0))
                self.reached[tx.hash] = first, before + amount
            level = [(tx, amount) for tx, amount in level if not self._stops_at(tx, amount, hop)]
            onward = self._back(level, hop) if settings.back else self._forward(level, hop)
            if not (level := self._next_level(onward, hop, dust)):
                break
        if inexact := sum(not tx.exact for tx in settings.ledger.get(self.reached).values()):
            self.notes.append(
                f"{inexact:,} of these transactions were loaded by release 0.1.0, which did not "
                "keep which input spends which output. Where that matters, the money ends as not "
                "loaded. Load their export again, or name a server."
            )
        total = round(self.total)
        transactions = {hash: (hop, round(amount)) for hash, (hop, amount) in self.reached.items()}
        return Trace(
            total, transactions, _whole(self.ends, total), self.flows, self.passed, self.notes
        )

    def _first_level(self) -> list[tuple[Tx, float]]:
        ledger, (key, is_address, number) = self.settings.ledger, self.start
        if self.settings.back and not is_address:
            ledger.read_ancestors(key, min(self.settings.hops, TRACE_HOPS))
        if is_address:
            txs, caveat = ledger.history(key)
            self.notes += filter(None, [caveat])
        elif not (txs := [*ledger.get([key]).values()]):
            raise NotFound(key)
        elif number is not None and not (txs[0].exact and number < len(txs[0].outputs)):
            cause = (
                f"has only {len(txs[0].outputs)} outputs, numbered from 0"
                if txs[0].exact
                else "was loaded without its outputs' numbers; load it again"
            )
            raise TxsiftError(f"{key} {cause}")
        amounts = [sum(tx.outputs[at].value for at in self._chosen(tx)) for tx in txs]
        return [
            (tx, amount)
            for tx, amount in zip(txs, amounts, strict=True)
            if amount or not is_address
        ]

    def _chosen(self, tx: Tx) -> list[int]:
        """The outputs that the trace starts with."""
        key, is_address, number = self.start
        if is_address:
            return [at for at, coin in enumerate(tx.outputs) if coin.address == key]
        return [*range(len(tx.outputs))] if number is None else [number]

    def _stops_at(self, tx: Tx, amount: float, hop: int) -> bool:
        is_start = hop == 0 and not (self.start.is_address and self.settings.back)
        if self.settings.to_illicit and tx.label == "illicit" and not is_start:
            end = End("illicit", hop, tx.hash, owner=LABELLED)
        elif tx.coinjoin and not is_start:
            end = End("coinjoin", hop, tx.hash, owner=Owner(f"{tx.coinjoin} CoinJoin", "coinjoin"))
        elif self.settings.back and not tx.inputs:
            end = End("service", hop, tx.hash, owner=MINED)
        else:
            return False
        self.ends[end] += amount
        return True

    def _back(self, level: list[tuple[Tx, float]], hop: int) -> list[tuple[End, str, float]]:
        ledger, onward = self.settings.ledger, []
        ledger.look_up(coin.address for tx, _ in level for coin in tx.inputs)
        for tx, amount in level:
            spent = sum(coin.value for coin in tx.inputs)
            for coin, owner in zip(tx.inputs, ledger.senders(tx), strict=True):
                place = End("not_loaded", hop, tx.hash, coin.address, owner)
                part = amount * coin.value / spent if spent else amount / len(tx.inputs)
                onward += self._step(place, coin.parent, part, may_stop=True)
        return onward

    def _forward(self, level: list[tuple[Tx, float]], hop: int) -> list[tuple[End, str, float]]:
        ledger, onward = self.settings.ledger, []
        ledger.look_up(coin.address for tx, _ in level for coin in tx.outputs)
        spenders = ledger.spenders([tx for tx, _ in level]) if level else {}
        for tx, amount in level:
            spent, paid = (sum(coin.value for coin in side) for side in (tx.inputs, tx.outputs))
            share = amount / max(spent, paid, 1) if hop else 1
            if hop and spent > paid:
                self.ends[End("fee", hop, tx.hash)] += share * (spent - paid)
            for at in range(len(tx.outputs)) if hop else self._chosen(tx):
                address, value = tx.outputs[at]
                place = End("not_loaded", hop, tx.hash, address, ledger.owner(address))
                may_stop = hop > 0 or not self.start.is_address
                onward += self._step(place, spenders[tx.hash][at], share * value, may_stop)
        return onward

    def _step(
        self, place: End, next: str | None, amount: float, may_stop: bool
    ) -> list[tuple[End, str, float]]:
        """One input or output: it ends at `place`, or goes on to the transaction `next`."""
        owner = place.owner if may_stop else None
        if may_stop and self.start.is_address and place.address == self.start.key:
            self.total -= amount  # the address's own change, which is traced as a start of its own
        elif owner and (self.settings.to_illicit or not owner.is_illicit):
            reason: Reason = "mixer" if owner.category == "mixer" else "service"
            self.ends[place._replace(reason="illicit" if owner.is_illicit else reason)] += amount
        else:
            if owner and amount:
                self.passed.setdefault(owner, place.hop)
            if next and place.hop < self.settings.hops:
                return [(place, next, amount)]
            reason = "hops" if next else "unspent" if next == UNSPENT else "not_loaded"
            self.ends[place._replace(reason=reason)] += amount
        return []

    def _next_level(
        self, onward: list[tuple[End, str, float]], hop: int, dust: float
    ) -> list[tuple[Tx, float]]:
        amounts = defaultdict[str, float](float)
        for _, next, amount in onward:
            amounts[next] += amount
        large = sorted(
            (hash for hash in amounts if amounts[hash] >= dust),
            key=lambda hash: (-amounts[hash], hash),
        )
        # An exposure reads every parent, since direct contact counts however small its share.
        width = len(amounts) if self.settings.to_illicit and not hop else self.settings.width
        if len(large) > width:
            self.notes.append(
                f"Hop {hop + 1} has {len(large):,} transactions. The {len(large) - width:,} with "
                "the smallest amounts were cut, and end as dust."
            )
        kept = set(amounts if self.settings.to_illicit and not hop else large[:width])
        found = self.settings.ledger.get(sorted(kept))
        for place, next, amount in onward:
            if next in found:
                self.flows[hop, place.hash, next] += amount
            else:
                self.ends[place if next in kept else place._replace(reason="dust")] += amount
        return [(tx, amounts[hash]) for hash, tx in found.items()]


class NotFound(UnknownError):
    def __str__(self) -> str:
        return (
            f"{self.args[0]} is not loaded, and no server gave it; load it, or name a server with "
            "--esplora or --node"
        )


def _whole[Key: Hashable](amounts: Mapping[Key, float], total: int) -> dict[Key, int]:
    """Whole satoshis that add up to `total`, by largest remainder. Amounts of 0 are left out."""
    whole = {key: int(amount) for key, amount in amounts.items()}
    order = sorted(whole, key=lambda key: whole[key] - amounts[key])
    short = total - sum(whole.values())
    for key in order[: max(short, 0)]:
        whole[key] += 1
    if whole:  # what float error leaves, in the very largest amounts
        whole[max(whole, key=whole.__getitem__)] += total - sum(whole.values())
    return {key: amount for key, amount in whole.items() if amount}
