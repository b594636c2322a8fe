"""The transactions and addresses that a feature describes, which a reason names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Protocol

import numpy as np

from cypher import HOPS, context
from cypher.citations import CITED, Witnesses
from cypher.context import Context, Stored
from ml.features import arrival_labels, labels
from ml.features.arrival import ADDRESSES, QUICK, address_keys
from ml.features.arrival_catalogue import ROLES
from ml.features.arrival_owners import WITH_WITNESSES, owner_witnesses
from ml.features.labels import LABELS_OF
from ml.features.neighbourhoods import NEIGHBOURHOODS
from ml.features.walks import Hops, Walk
from ml.models.detector.memory import LabelMemory
from ml.subgraph import Subgraph

SEARCHED = 200  # nodes of one hop, and of one walk
NONE = Witnesses(False, [], 0)


class Finder(Protocol):
    def __call__(self, row: int, about: str) -> Witnesses: ...


@dataclass(frozen=True)
class InStep:
    """For the transactions at `positions` of a whole step. The nearest are named first."""

    subgraph: Subgraph
    positions: list[int]
    memory: LabelMemory | None

    def __call__(self, row: int, about: str) -> Witnesses:
        tx = self.positions[row]
        if about.startswith(LABELS_OF):
            return self._labelled(tx, about.removeprefix(LABELS_OF))
        if about in ("senders", "receivers", "addresses"):
            found = sorted(self._along(about, [tx]), key=lambda at: -self._hops.counts["users"][at])
            names = [self._addresses[at] for at in found[:CITED]]
            return Witnesses(True, names, int(self._hops.counts[about][tx]))
        if about == "earlier_parents":
            parents = self.subgraph.parents
            oldest = parents[parents["tx"] == tx].sort_values("parent_step", kind="stable")
            return Witnesses(False, oldest["parent_id"].tolist(), len(oldest))
        if about not in NEIGHBOURHOODS:
            return NONE
        walk = NEIGHBOURHOODS[about].walk
        most = CITED + 1 if walk.rounds else SEARCHED - 1
        others = list(islice((at for at in self._reached(walk, tx) if at != tx), most))
        names = [self._ids[at] for at in others[:CITED]]
        return Witnesses(False, names, len(others) if len(others) < most else None)

    def _labelled(self, tx: int, name: str) -> Witnesses:
        """The addresses at which it collects illicit labels."""
        if not self.memory or not (lookup := labels.LOOKUPS.get(name)):
            return NONE
        evidence, walk = self._evidence[lookup.spread], labels.ROUTES[lookup.collect]
        reached = self._along(walk.end, list(islice(self._reached(walk, tx), SEARCHED)))
        found = [at for at in reached if evidence[at] > 0]
        found.sort(key=lambda at: -evidence[at])
        return Witnesses(True, [self._addresses[at] for at in found[:CITED]], len(found[:CITED]))

    def _reached(self, walk: Walk, tx: int) -> Iterator[int]:
        level = self._along(walk.start, [tx])
        seen = set(level)
        yield from level
        for _ in range(walk.rounds):
            level = [at for at in self._along(walk.loop, level) if at not in seen]
            seen.update(level)
            yield from level

    def _along(self, path: str, nodes: list[int]) -> list[int]:
        for hop in path.split():
            starts, ends = self._hops.links[hop].indptr, self._hops.links[hop].indices
            found: dict[int, None] = {}
            for node in nodes:
                found |= dict.fromkeys(ends[starts[node] : starts[node + 1]][:SEARCHED].tolist())
                if len(found) >= SEARCHED:
                    break
            nodes = list(found)
        return nodes

    @cached_property
    def _hops(self) -> Hops:
        return Hops(self.subgraph)

    @cached_property
    def _ids(self) -> list[str]:
        return self.subgraph.txs["id"].tolist()

    @cached_property
    def _addresses(self) -> list[str]:
        return self.subgraph.adds["address"].tolist()

    @cached_property
    def _evidence(self) -> dict[str, list[float]]:
        found = self.memory.illicit_evidence(self.subgraph) if self.memory else {}
        return {route: values.tolist() for route, values in found.items()}


@dataclass(frozen=True)
class OnArrival:
    """For the transactions at `positions` of a context. `counts` are the model's labels."""

    found: Context
    positions: list[int]
    counts: dict[str, arrival_labels.Counts]

    def __call__(self, row: int, about: str) -> Witnesses:
        tx, sides = self.found.txs[self.positions[row]], self.found.sides[self.positions[row]]
        if about in WITH_WITNESSES:
            return owner_witnesses(self.found, tx, about)
        parents, line = context.parents(tx, self.found.known), self._line(tx)
        addresses = {
            "senders": sides[0],
            "receivers": sides[1],
            "parent_senders": [sender for one in parents for sender in _main_sender(one)],
            "upstream_senders": [sender for one in line for sender in _main_sender(one)],
        }
        for role, address in zip(ROLES, context.main_addresses(*sides), strict=True):
            addresses[role] = [address] if address else []
        if about.startswith(LABELS_OF):
            lookup = arrival_labels.LOOKUPS[about.removeprefix(LABELS_OF)]
            names = addresses[lookup.collect][: None if "_" in lookup.collect else ADDRESSES]
            counts = self.counts[lookup.spread].at(address_keys(names)[None], np.array([tx.time]))
            illicit = [name for name, (count, _) in zip(names, counts[0], strict=True) if count]
            return Witnesses(True, [*dict.fromkeys(illicit)], len(set(illicit)))
        if about in addresses:
            return Witnesses(True, addresses[about], len(addresses[about]))
        if about == "parents":
            return Witnesses(False, [one.id for one in parents], tx.parent_count)
        if about.startswith("hop"):
            line = line[int(about.removeprefix("hop")) - 1 :][:1]
        elif about == "chain":
            waits = -np.diff([one.time for one in (tx, *line)])
            line = line[: max(int(np.cumprod(waits <= QUICK).sum()), 1)]
        else:
            return NONE
        return Witnesses(False, [one.id for one in line], len(line))

    def _line(self, tx: Stored) -> list[Stored]:
        line: list[Stored] = []
        while len(line) < HOPS and (parents := context.parents(tx, self.found.known)):
            line.append(tx := context.youngest(parents))
        return line


def _main_sender(tx: Stored) -> list[str]:
    return context.ranked(tx.inputs)[:1]
