"""The Add nodes of a dated graph: their types, totals and NEXT edges, kept up as edges come.

Each node holds what it sent and received, so a change costs the same however busy its address is.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import add as plus
from typing import NamedTuple

from cypher.graph import Run

BUSY = 64  # edges in one step, above which an address's edges are indexed by time
HISTORY = (
    *("earlier_steps", "earlier_in", "earlier_out", "earlier_sent", "earlier_received"),
    *("age", "idle"),
)


class Activity(NamedTuple):
    """An address's edges in one step. `change` counts the transactions that are on both sides."""

    spends: int = 0
    receipts: int = 0
    change: int = 0
    sent: int = 0
    received: int = 0

    @property
    def degree(self) -> int:
        return self.spends + self.receipts

    @property
    def type(self) -> str | None:
        if self.spends:
            return "C" if self.receipts else "B"
        return "A" if self.receipts else None

    @property
    def metapaths(self) -> int:
        return (self.degree - self.change) ** 2


@dataclass(slots=True)
class _Add:
    address: str
    step: int
    activity: Activity
    node: str | None = None  # its element id, once it is stored
    history: Sequence[int] | None = None  # the values of HISTORY, unless the address is new

    def follow(self, last: _Add | None) -> None:
        if last is None:
            self.history = None
            return
        steps, spends, receipts, sent, received, age, _ = last.history or [0] * len(HISTORY)
        then, idle = last.activity, self.step - last.step
        self.history = (
            *(steps + 1, spends + then.spends, receipts + then.receipts),
            *(sent + then.sent, received + then.received, age + idle, idle),
        )

    def totals(self) -> dict[str, object]:
        activity = self.activity
        return {
            "sent": activity.sent if activity.spends else None,
            "received": activity.received if activity.receipts else None,
            "change": activity.change or None,
            # Only the few with several edges store their degree, so that its index is small.
            "degree": activity.degree if activity.degree >= 3 else None,
        }

    def properties(self) -> dict[str, object]:
        history: Sequence[int | None] = self.history or [None] * len(HISTORY)
        return self.totals() | dict(zip(HISTORY, history, strict=True))


@dataclass
class Updated:
    """`nodes` has the element id of each address in the step, and `metapaths` the change by type.

    `reindexed` are the nodes that became `busy`, or ceased to be.
    """

    nodes: dict[str, str] = field(default_factory=dict)
    metapaths: Counter[str | None] = field(default_factory=Counter)
    busy: set[str] = field(default_factory=set)
    reindexed: list[str] = field(default_factory=list)


def update(run: Run, step: int, changes: Mapping[str, Activity]) -> Updated:
    """Prepare the nodes for edges that are about to be added to a step, or deleted from it."""
    stored = _by_address(run("addresses/read", addresses=list(changes), step=step)[0]["rows"])
    writes, result, current = _Writes(), Updated(), []
    for address, change in changes.items():
        chain = stored.get(address, [])
        last = chain.pop(0) if chain and chain[0].step < step else None
        if chain and chain[0].step == step:
            add = chain.pop(0)
            was, add.activity = (
                add.activity,
                Activity(*map(plus, add.activity, change, strict=True)),
            )
            result.metapaths[was.type] -= was.metapaths
            if (was.degree > BUSY) != (add.activity.degree > BUSY):
                result.reindexed.append(f"{add.node}")
        else:
            add = _Add(address, step, change)
        result.metapaths[add.activity.type] += add.activity.metapaths
        if add.node and add.activity.type and not chain:  # its history and NEXT stay as they are
            writes.updates.append([add.node, add.activity.type, add.totals()])
        else:
            writes.chain(last, [add, *chain])
        current.append(add)
    writes.send(run)
    result.nodes = {add.address: add.node for add in current if add.node}
    result.busy = {add.address for add in current if add.activity.degree > BUSY}
    return result


def rebuild(run: Run, addresses: Sequence[str]) -> Counter[tuple[int, str | None]]:
    """Derive all nodes of these addresses from their edges. Counts metapaths by step and type."""
    writes, metapaths = _Writes(), Counter[tuple[int, str | None]]()
    chains = _by_address(run("addresses/recount", addresses=list(addresses))[0]["rows"]).values()
    for chain in chains:
        writes.chain(None, chain)
        for add in chain:
            metapaths[add.step, add.activity.type] += add.activity.metapaths
    writes.send(run)
    index_edges(run, [f"{add.node}" for chain in chains for add in chain if add.activity.type], [])
    return metapaths


def index_edges(run: Run, nodes: Sequence[str], transactions: Sequence[str]) -> None:
    if nodes or transactions:
        run("addresses/index_edges", nodes=nodes, ids=transactions, busy=BUSY)


def _by_address(rows: list[tuple[str, int, str, list[int], list[int]]]) -> dict[str, list[_Add]]:
    chains = defaultdict(list)
    for address, step, node, activity, history in sorted(rows, key=lambda row: row[1]):
        chains[address].append(_Add(address, step, Activity(*activity), node, history))
    return chains


@dataclass
class _Writes:
    new: dict[str, list[_Add]] = field(default_factory=lambda: {"A": [], "B": [], "C": []})
    updates: list[list[object]] = field(default_factory=list)
    links: list[tuple[_Add, _Add | None]] = field(default_factory=list)

    def chain(self, last: _Add | None, adds: Sequence[_Add]) -> None:
        """Write the nodes of one address that come after `last`, and delete those with no edge."""
        for add in adds:
            add.follow(last)
            kind = add.activity.type
            if add.node:
                self.updates.append([add.node, kind, add.properties()])
            elif kind:
                self.new[kind].append(add)
            if kind:
                if last or add.node:
                    self.links.append((add, last))
                last = add

    def send(self, run: Run) -> None:
        def given(add: _Add) -> dict[str, object]:
            known = add.properties() if add.history else add.totals()
            present = {name: value for name, value in known.items() if value is not None}
            return {"address": add.address, "step": add.step, **present}

        if any(self.new.values()):
            rows = {kind: [given(add) for add in adds] for kind, adds in self.new.items()}
            [nodes] = run("addresses/create", **rows)
            for kind, adds in self.new.items():
                for add, node in zip(adds, nodes[kind], strict=True):
                    add.node = node
        if self.updates:
            run("addresses/update", rows=self.updates)
        if self.links:
            run("addresses/link", rows=[[add.node, last and last.node] for add, last in self.links])
