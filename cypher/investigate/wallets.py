"""Wallets: the addresses that have been spent together, CoinJoins apart.

Only a wallet of two addresses or more has nodes. When wallets merge, the smaller ones move.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import batched
from typing import NamedTuple

from cypher.graph import Run
from cypher.investigate.categories import ILLICIT
from cypher.investigate.owners import Owner, of_wallet

BATCH = 20_000


class Spent(NamedTuple):
    """Two or more addresses that one transaction spends from."""

    time: int
    addresses: Sequence[str]


class _Part(NamedTuple):
    """A stored wallet, or an address that is in none and so has no `node`."""

    size: int
    id: str
    node: str | None
    categories: frozenset[str]


def join(run: Run, spends: Sequence[Spent]) -> None:
    """Merge the wallets of addresses that were spent together. Doing so again changes nothing."""
    addresses = list(dict.fromkeys(address for one in spends for address in one.addresses))
    if not addresses:
        return
    [found] = run("wallets/read", addresses=addresses)
    tagged = {address: frozenset(categories) for address, categories in found["tagged"]}
    parts = {a: _Part(1, a, None, tagged.get(a, frozenset())) for a in addresses}
    since: dict[str, int] = {}
    for node, id, size, categories, members in found["wallets"]:
        parts |= dict.fromkeys(dict(members), _Part(size, id, node, frozenset(categories)))
        since |= members
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only loads need it

    sets = DisjointSet(parts.values())
    for _, (first, *others) in spends:
        for address in others:
            sets.merge(parts[first], parts[address])
    times = defaultdict[_Part, int](int)
    for time, spent in spends:
        root = sets[parts[spent[0]]]
        if len({parts[address] for address in spent}) > 1:
            times[root] = max(times[root], time, *(since.get(address, 0) for address in spent))
    _write(run, [(time, sorted(sets.subset(root), key=_by_size)) for root, time in times.items()])


def _by_size(part: _Part) -> tuple[int, str]:
    return -part.size, part.id


@cache
def _category(categories: frozenset[str]) -> str | None:
    """That of a wallet with such tags."""
    return of_wallet(Owner("", one) for one in categories).category if categories else None


def _write(run: Run, merges: Iterable[tuple[int, list[_Part]]]) -> None:
    new, grown, recheck = list[object](), list[object](), defaultdict[bool, list[_Part]](list)
    for time, parts in merges:
        lone = [part.id for part in parts if not part.node]
        row = {
            "id": min(part.id for part in parts),
            "size": sum(part.size for part in parts),
            "time": time,
            "addresses": lone,
            "tagged": [part.id for part in parts if part.categories and not part.node],
            "nodes": [part.node for part in parts if part.node],
        }
        (grown if parts[0].node else new).append(row)
        merged = _category(frozenset().union(*(part.categories for part in parts)))
        for part in parts:
            if _category(part.categories) != merged:
                recheck[merged in ILLICIT].append(part)
    for illicit, parts in recheck.items():  # before the merge, which mixes the members
        lone, nodes = [p.id for p in parts if not p.node], [p.node for p in parts if p.node]
        run("rules/queue_addresses", addresses=lone, wallets=nodes, illicit=illicit)
    run("wallets/merge", new=new, grown=grown)


def split(run: Run, addresses: Collection[str]) -> None:
    """After a transaction that spent these together has gone, build their wallets again."""
    [gone] = run("wallets/dissolve", addresses=list(addresses))
    for members in batched(gone["members"], BATCH, strict=False):
        join(run, [*map(Spent._make, run("wallets/spent_by", addresses=members)[0]["rows"])])
