"""Where a transaction's or an address's money came from, and the rules that make that an alert."""

from collections import defaultdict
from dataclasses import dataclass

from cypher import TRACE_HOPS
from cypher.investigate.ledger import Ledger, Tx
from cypher.investigate.owners import Owner
from cypher.investigate.tracing import LABELLED, End, Start, Trace, Tracer
from cypher.support.words import btc

ALERT_SHARE = 0.1  # of indirect exposure
UNASKED_DUST = 1_000  # satoshis
WIDTH = 200  # transactions a hop, after the first
LABELLED_ILLICIT = "It is labelled illicit"
_UNKNOWN = ("hops", "dust", "not_loaded", "coinjoin")


@dataclass(frozen=True)
class Exposure:
    """Money from one source. `hops` is 1 for direct contact."""

    name: str
    category: str
    satoshis: int
    share: float
    hops: int
    inferred: bool
    illicit: bool


@dataclass(frozen=True)
class Assessment:
    """`alerts` are the rules that hold, in words, and `remarks` what is shown but is no alert."""

    satoshis: int
    exposure: list[Exposure]
    unknown_share: float
    alerts: list[str]
    remarks: list[str]

    @property
    def illicit_share(self) -> float:
        return sum(one.share for one in self.exposure if one.illicit)


def percent(share: float) -> str:
    """Never 0% for something, or 100% for less than all."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def assess(ledger: Ledger, start: Start, hops: int = TRACE_HOPS) -> Assessment:
    """Raises NotFound for a transaction that neither the graph nor the server has."""
    trace = Tracer(ledger, back=True, hops=hops, width=WIDTH, to_illicit=True).trace(start)
    sources = [(end, _hops(end), amount) for end, amount in trace.ends.items() if end.owner]
    sources = [one for one in sources if one[1] <= hops]
    exposure = _summed(sources, trace.satoshis)
    alerts, remarks = (_address if start.is_address else _transaction)(ledger, start, trace)
    indirect = [one for one in exposure if one.illicit and one.hops > 1]
    amount = sum(one.satoshis for one in indirect)
    if indirect:
        names = ", ".join(
            dict.fromkeys(_named(Owner(e.name, e.category, e.inferred)) for e in indirect[:3])
        )
        words = (
            f"{percent(amount / trace.satoshis)} of its money ({btc(amount)}) comes from {names}, "
            f"as near as {min(one.hops for one in indirect)} hops"
        )
        is_alert = amount >= ALERT_SHARE * trace.satoshis and amount > UNASKED_DUST
        below = "only dust" if amount <= UNASKED_DUST else f"under the limit of {ALERT_SHARE:.0%}"
        (alerts if is_alert else remarks).append(
            words if is_alert else f"{words}, which is {below}"
        )
    known = sum(amount for end, _, amount in sources if end.reason not in _UNKNOWN)
    unknown = 1 - known / trace.satoshis if trace.satoshis else 1
    return Assessment(trace.satoshis, exposure, unknown, alerts, remarks + trace.notes)


def _named(owner: Owner) -> str:
    return owner.name if owner == LABELLED else str(owner)


def _hops(end: End) -> int:
    """An input's owner is one hop beyond the transaction that spends it."""
    return max(end.hop + (end.address is not None), 1)


def _summed(sources: list[tuple[End, int, int]], total: int) -> list[Exposure]:
    """By owner, with direct contact apart from indirect. Illicit ones first, then the largest."""
    groups = defaultdict[tuple[Owner, bool], list[tuple[int, int]]](list)
    for end, hops, amount in sources:
        if end.owner:
            groups[end.owner, hops == 1].append((hops, amount))
    found = [
        Exposure(
            owner.name,
            owner.category,
            amount,
            amount / total,
            min(parts)[0],
            owner.inferred,
            owner.is_illicit,
        )
        for (owner, _), parts in groups.items()
        for amount in [sum(part for _, part in parts)]
    ]
    return sorted(found, key=lambda one: (not one.illicit, -one.satoshis, one.name))


def _transaction(ledger: Ledger, start: Start, trace: Trace) -> tuple[list[str], list[str]]:
    tx, contacts = ledger.get([start.key])[start.key], _Contacts()
    ledger.look_up(tx.addresses)
    senders = ledger.senders(tx)
    parents = ledger.get({coin.parent for coin in tx.inputs if coin.parent})
    own = {
        coin.address
        for coin, owner in zip(tx.inputs, senders, strict=True)
        if owner and owner.is_illicit
    }
    tagged = {owner for owner in senders if owner}
    sent = [
        coin.value
        for coin in tx.outputs
        if coin.address not in own and ledger.owner(coin.address) not in tagged
    ]
    only_dust = bool(sent) and max(sent) <= UNASKED_DUST
    for coin, owner in zip(tx.inputs, senders, strict=True):
        parent = parents.get(coin.parent or "")
        if owner and owner.is_illicit:
            contacts.add("It spends {} from {}", owner, coin.value, only_dust)
        elif parent and parent.label == "illicit" and not owner:
            contacts.add(
                "It spends {} straight from {}", LABELLED, coin.value, coin.value <= UNASKED_DUST
            )
    contacts.add_payments(ledger, tx, own)
    alerts, remarks = contacts.in_words()
    alerts += [LABELLED_ILLICIT] * (tx.label == "illicit")
    remarks += ["It is labelled licit"] * (tx.label == "licit")
    if tx.coinjoin:
        remarks.append(f"It is a CoinJoin ({tx.coinjoin}), so its inputs have several owners")
    return alerts, remarks


def _address(ledger: Ledger, start: Start, trace: Trace) -> tuple[list[str], list[str]]:
    contacts, address = _Contacts(), start.key
    for end, amount in trace.ends.items():
        if end.reason == "illicit" and end.owner and _hops(end) == 1:
            paid = sum(
                c.value for c in ledger.get([end.hash])[end.hash].outputs if c.address == address
            )
            contacts.add("It received {} from {}", end.owner, amount, paid <= UNASKED_DUST)
    spending = [
        tx
        for tx in ledger.history(address)[0]
        if not tx.coinjoin and any(coin.address == address for coin in tx.inputs)
    ]
    ledger.look_up([address, *(one for tx in spending for one in tx.addresses)])
    found = [ledger.owner(address)]
    for tx in spending:
        contacts.add_payments(ledger, tx, {coin.address for coin in tx.inputs})
        found += [
            owner
            for coin, owner in zip(tx.inputs, ledger.senders(tx), strict=True)
            if coin.address == address
        ]
    alerts, remarks = contacts.in_words()
    if count := sum(tx.label == "illicit" for tx in spending):
        verb = "is" if count == 1 else "are"
        alerts.append(f"{count:,} of the transactions that it sent {verb} labelled illicit")
    if owner := next(filter(None, found), None):
        (alerts if owner.is_illicit else remarks).insert(0, f"It belongs to {owner}")
    return alerts, remarks


class _Contacts:
    """Direct contact, summed by what is said of it."""

    def __init__(self) -> None:
        self.amounts = defaultdict[tuple[str, Owner, bool], int](int)

    def add(self, sentence: str, owner: Owner, amount: int, is_dust: bool) -> None:
        self.amounts[sentence, owner, is_dust] += amount

    def add_payments(self, ledger: Ledger, tx: Tx, change: set[str | None]) -> None:
        for coin in tx.outputs:
            if (
                (owner := ledger.owner(coin.address))
                and owner.is_illicit
                and coin.address not in change
                and owner not in ledger.senders(tx)
            ):
                self.add("It pays {} to {}", owner, coin.value, False)

    def in_words(self) -> tuple[list[str], list[str]]:
        alerts, remarks = [], []
        for (sentence, owner, is_dust), amount in self.amounts.items():
            words = sentence.format(btc(amount), _named(owner))
            if is_dust:
                remarks.append(f"{words}, but only as dust, which anyone can send unasked")
            else:
                alerts.append(words)
        return alerts, remarks
