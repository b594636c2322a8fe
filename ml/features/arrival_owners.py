"""Features of wallets and tags, as a transaction's context showed them when it arrived.

They read no stored wallet, so a later merge cannot change them, and a tag counts only from the
time when it became known. A nearness is 1 over the hops, and 0 where there is none.
"""

from collections.abc import Callable, Iterator, Mapping
from math import inf, nan

import numpy as np

from cypher import HOPS, context
from cypher.citations import Witnesses
from cypher.context import Context, Payments, Stored
from cypher.investigate.categories import ILLICIT, SERVICES
from ml.features.walks import Values

_KINDS = {"illicit": frozenset(ILLICIT), "service": frozenset(SERVICES)}
_OF_WALLET = ("coinjoin", "coinjoin_nearness", "wallet_addresses", "wallet_ancestors")
_OF_TAGS = [f"{kind}_tag_{part}" for kind in _KINDS for part in ("inputs", "outputs", "nearness")]
WITH_WITNESSES = (*_OF_WALLET[1:], *_OF_TAGS)

type Tags = Mapping[str, list[tuple[str, int]]]


def owner_features(found: Context) -> dict[str, Values]:
    senders = {hash: {address for address, _ in tx.inputs} for hash, tx in found.known.items()}
    parents = {hash: context.parents(tx, found.known) for hash, tx in found.known.items()}
    tagged = {hash for hash in senders if not found.tags.keys().isdisjoint(senders[hash])}
    rows = []
    for tx in found.txs:
        earlier = list(_ancestors(tx, lambda one: parents[one.hash]))
        row = _of_wallet(tx, earlier, senders)
        near = [(hop, one) for hop, one in earlier if one.hash in tagged]
        for kind in _KINDS.values():
            hops = (hop for hop, one in near if _share(one.inputs, found.tags, kind, tx.time))
            shares = (_share(side, found.tags, kind, tx.time) for side in (tx.inputs, tx.outputs))
            row += [*shares, 1 / next(hops, inf)]
        rows.append(row)
    columns = np.array(rows, np.float64).reshape(-1, len(_OF_WALLET) + len(_OF_TAGS)).T
    return dict(zip([*_OF_WALLET, *_OF_TAGS], columns, strict=True))


def _ancestors(
    tx: Stored, parents: Callable[[Stored], list[Stored]]
) -> Iterator[tuple[int, Stored]]:
    """Those of its context, each with its hop, the nearest first."""
    for hop in range(1, HOPS + 1):
        if not (level := parents(tx)):
            return
        yield from ((hop, parent) for parent in level)
        tx = context.youngest(level)


def _of_wallet(
    tx: Stored, earlier: list[tuple[int, Stored]], senders: Mapping[str, set[str]]
) -> list[float]:
    mixed = 1 / next((hop for hop, one in earlier if one.coinjoin), inf)
    if tx.coinjoin:
        return [1, mixed, nan, nan]
    return [0, mixed, *map(len, _wallet(tx, [one for _, one in earlier], senders))]


def _wallet(
    tx: Stored, earlier: list[Stored], senders: Mapping[str, set[str]]
) -> tuple[set[str], set[str]]:
    """Its addresses, and the hashes of the ancestors that it sent."""
    wallet, own = senders[tx.hash], set()
    for one in earlier:
        if not (one.coinjoin or wallet.isdisjoint(senders[one.hash])):
            wallet = wallet | senders[one.hash]
            own.add(one.hash)
    return wallet, own


def _share(payments: Payments, tags: Tags, kind: frozenset[str], time: int) -> float:
    """Of these satoshis, the share at addresses that had a tag of this kind at the `time`."""
    if not tags:
        return 0
    tagged = sum(
        value
        for address, value in payments
        if any(category in kind and known < time for category, known in tags.get(address, ()))
    )
    return tagged and tagged / sum(value for _, value in payments)


def owner_witnesses(found: Context, tx: Stored, feature: str) -> Witnesses:
    """The ancestors or the addresses behind one of these features."""
    earlier = [one for _, one in _ancestors(tx, lambda one: context.parents(one, found.known))]
    kind, _, part = feature.partition("_tag_")
    if part:
        sides = {"inputs": [tx.inputs], "outputs": [tx.outputs]}
        names = [
            address
            for side in sides.get(part) or [one.inputs for one in earlier]
            for address, _ in side
            if _share([(address, 1)], found.tags, _KINDS[kind], tx.time)
        ]
    elif feature == "coinjoin_nearness":
        names = [one.id for one in earlier if one.coinjoin]
    else:
        senders = {one.hash: {address for address, _ in one.inputs} for one in (tx, *earlier)}
        own = _wallet(tx, earlier, senders)[1]
        names = [one.id for one in earlier if one.hash in own]
    names = list(dict.fromkeys(names))
    return Witnesses(bool(part), names, len(names))
