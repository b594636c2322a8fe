"""The transactions that a trace reads: from the graph and, for what that lacks, from a server."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from cypher.errors import TxsiftError
from cypher.graph import Graph, Run
from cypher.investigate.coinjoins import coinjoin_kind
from cypher.investigate.coins import Input, Output, unpack
from cypher.investigate.owners import Owner, of_wallet, owners

UNSPENT = ""  # in place of the hash of an output's spender
MOST_CHILDREN = 50_000  # of one hop
MOST_OF_ADDRESS = 2_000  # transactions
READ_AHEAD = 100  # ancestors


class Tx(NamedTuple):
    """Unless it is `exact`, its coins are those of its edges: summed by address, with no number."""

    hash: str
    inputs: list[Input]
    outputs: list[Output]
    coinjoin: str | None = None
    label: str | None = None
    height: int | None = None
    exact: bool = True
    confirmed: bool = True

    @property
    def addresses(self) -> list[str | None]:
        return [coin.address for side in (self.inputs, self.outputs) for coin in side]

    @classmethod
    def of(
        cls, hash: str, inputs: list[Input], outputs: list[Output], confirmed: bool = True
    ) -> Tx:
        return cls(hash, inputs, outputs, coinjoin_kind(inputs, outputs), confirmed=confirmed)


class Remote(Protocol):
    """What is left out of a result could not be got, and `notes` says why."""

    notes: list[str]

    def transactions(self, hashes: Sequence[str]) -> dict[str, Tx]: ...

    def spenders(self, hashes: Sequence[str]) -> dict[str, list[str | None]]:
        """For each output: its spender's hash, UNSPENT, or None if that is not known."""
        ...

    def history(self, address: str, most: int) -> tuple[list[Tx], bool]:
        """Its newest transactions, and whether those are all."""
        ...


@dataclass
class Ledger:
    """Keeps what it has read, so use a new one after the graph changes."""

    read: Run
    remote: Remote | None = None
    exposed_only: bool = False  # read only transactions that are illicit or exposed to that
    txs: dict[str, Tx | None] = field(default_factory=dict)
    _loaded: dict[str, Tx | None] = field(default_factory=dict)
    _any_tag: bool = True
    _owners: dict[str, Owner | None] = field(default_factory=dict)
    _histories: dict[str, tuple[list[Tx], str | None]] = field(default_factory=dict)

    @classmethod
    def of(cls, graph: Graph, remote: Remote | None = None) -> Ledger:
        require_amounts(graph)
        return cls(graph.read, remote)

    def get(self, hashes: Collection[str]) -> dict[str, Tx]:
        """Those that can be found."""
        if wanted := [hash for hash in hashes if hash not in self.txs]:
            self._read(wanted)
            stored = {hash: tx for hash in wanted if (tx := self._loaded[hash])}
            self.txs |= dict.fromkeys(wanted) | stored
            lacking = [hash for hash in wanted if hash not in stored or not stored[hash].exact]
            for hash, tx in self.remote.transactions(lacking).items() if self.remote else ():
                self.txs[hash] = tx._replace(label=stored[hash].label) if hash in stored else tx
        return {hash: found for hash in hashes if (found := self.txs[hash])}

    def read_ancestors(self, hash: str, hops: int) -> None:
        """Read in two queries what a short backward trace would ask for hop by hop."""
        if not (found := self._read([hash], hops)):
            return
        if len(found) <= READ_AHEAD:  # these are all, so any other parent is not loaded
            level = {hash}
            for _ in range(hops):
                txs = filter(None, map(self._loaded.get, level))
                level = {coin.parent for tx in txs for coin in tx.inputs if coin.parent}
                self._loaded = dict.fromkeys(level) | self._loaded
        addresses = [coin.address for tx in found for coin in tx.inputs]
        if len(addresses) <= 10 * READ_AHEAD:
            self.look_up(addresses)

    def _read(self, hashes: Sequence[str], hops: int = 0) -> list[Tx]:
        if not (wanted := [hash for hash in hashes if hash not in self._loaded]):
            return []
        asked = {"hashes": wanted, "hops": hops, "most": READ_AHEAD, "exposed": self.exposed_only}
        [result] = self.read("trace/transactions", **asked)
        found, self._any_tag = [_stored(*row) for row in result["rows"]], result["any_tag"]
        self._loaded |= dict.fromkeys(wanted) | {tx.hash: tx for tx in found}
        return found

    def owner(self, address: str | None) -> Owner | None:
        """Of an address that has been looked up."""
        return self._owners.get(address or "")

    def look_up(self, addresses: Iterable[str | None]) -> None:
        if self._any_tag:
            wanted = {address for address in addresses if address and address not in self._owners}
            self._owners |= dict.fromkeys(wanted) | owners(self.read, wanted)

    def senders(self, tx: Tx) -> list[Owner | None]:
        """Each input's owner. Those without one share the others', unless it is a CoinJoin."""
        found = [self.owner(coin.address) for coin in tx.inputs]
        if tx.coinjoin or not any(found):
            return found
        shared = of_wallet(filter(None, found))
        return [shared if owner is None or owner.inferred else owner for owner in found]

    def spenders(self, txs: Collection[Tx]) -> dict[str, list[str | None]]:
        """For each output: its spender's hash, UNSPENT, or None if that is not known."""
        [found] = self.read("trace/children", hashes=[tx.hash for tx in txs], most=MOST_CHILDREN)
        children = self.get(found["children"])
        has_all = len(children) < MOST_CHILDREN and all(tx.exact for tx in children.values())
        spends = defaultdict[str | None, list[tuple[Input, str]]](list)
        for child in children.values():
            for coin in child.inputs:
                spends[coin.parent].append((coin, child.hash))
        result, complete = {}, None
        for tx in txs:
            result[tx.hash] = _matched(tx.outputs, spends[tx.hash])
            if None in result[tx.hash] and has_all and tx.exact and tx.height is not None:
                complete = complete or self._complete_from()
                if tx.height >= complete:
                    result[tx.hash] = [spender or UNSPENT for spender in result[tx.hash]]
        if self.remote:
            open_ = [tx.hash for tx in txs if tx.exact and not all(result[tx.hash])]
            for hash, given in self.remote.spenders(open_).items():
                if len(given) == len(result[hash]):
                    result[hash] = [a or b for a, b in zip(result[hash], given, strict=True)]
        return result

    def history(self, address: str) -> tuple[list[Tx], str | None]:
        """The address's transactions, and why they may not be all."""
        if address not in self._histories:
            self._histories[address] = self._history(address)
        return self._histories[address]

    def _history(self, address: str) -> tuple[list[Tx], str | None]:
        [found] = self.read("trace/of_address", address=address, most=MOST_OF_ADDRESS + 1)
        txs = self.get(found["hashes"][:MOST_OF_ADDRESS])
        fetched, complete = (
            self.remote.history(address, MOST_OF_ADDRESS) if self.remote else ([], False)
        )
        for tx in fetched:
            txs.setdefault(tx.hash, tx)
        self.txs |= txs
        caveat = f"{address} may have more transactions than the {len(txs):,} that could be read."
        is_all = complete and len(found["hashes"]) <= MOST_OF_ADDRESS
        return list(txs.values()), None if is_all else caveat

    def _complete_from(self) -> float:
        """The height from which the graph has every block, as far as `follow` has come."""
        height: int | None = self.read("trace/complete_from")[0]["height"]
        return float("inf") if height is None else height


def has_amounts(graph: Graph) -> bool:
    """Whether it is dated, or still empty."""
    return bool(graph.window_days) or not graph.steps()


def require_amounts(graph: Graph) -> None:
    if not has_amounts(graph):
        raise TxsiftError(
            "This graph has numbered steps, whose payments have no amounts. Use another "
            "TXSIFT_WORKSPACE for transactions from the chain."
        )


def _stored(
    hash: str,
    coins: str | None,
    spends: list[str],
    coinjoin: str | None,
    label: str | None,
    height: int | None,
    edges: tuple[int, int, list[tuple[str, int]], list[tuple[str, int]]] | None,
) -> Tx:
    if coins or not edges:
        return Tx(hash, *unpack(coins or "", spends), coinjoin, label, height)
    value, fee, spent, paid = edges
    parent = spends[0] if len(spends) == 1 else None
    inputs, outputs = [Input(*coin, parent) for coin in spent], [*map(Output._make, paid)]
    # What has no address has no edge.
    if spends and (rest := value + fee - sum(coin.value for coin in inputs)) > 0:
        inputs.append(Input(None, rest, parent))
    if (rest := value - sum(coin.value for coin in outputs)) > 0:
        outputs.append(Output(None, rest))
    return Tx(hash, inputs, outputs, coinjoin, label, height, exact=False)


def _matched(outputs: list[Output], spends: list[tuple[Input, str]]) -> list[str | None]:
    """An input spends the output of its number or, lacking one, any of its address and amount."""
    spenders: list[str | None] = [None] * len(outputs)
    alike = defaultdict[tuple[str | None, int], list[str]](list)
    for coin, child in spends:
        if coin.number is not None and outputs[coin.number : coin.number + 1] == [coin[:2]]:
            spenders[coin.number] = child
        else:
            alike[coin[:2]].append(child)
    for number, output in enumerate(outputs if alike else ()):
        if spenders[number] is None and alike[output]:
            spenders[number] = alike[output].pop()
    return spenders
