"""The wallet of an address, for the command, the desk and its API."""

from dataclasses import dataclass

from cypher.dates import day_of
from cypher.errors import UnknownError
from cypher.graph import Graph
from cypher.investigate.ledger import require_amounts
from cypher.support.words import btc, counted
from etl.addresses import is_bitcoin


@dataclass(frozen=True)
class WalletTag:
    address: str
    name: str
    category: str
    source: str
    inferred: bool


@dataclass(frozen=True)
class Wallet:
    """Times are in Unix seconds, and amounts in satoshis. None is for no loaded transaction."""

    addresses: list[str]
    transactions: int
    first: int | None
    last: int | None
    received: int | None
    sent: int | None
    tags: list[WalletTag]

    def in_words(self, address: str) -> list[str]:
        size = f"{len(self.addresses):,} addresses" if self.addresses[1:] else "no other address"
        said = [f"The wallet of {address} has {size}, as far as the loaded transactions show."]
        if self.first is not None and self.last is not None:
            said.append(
                f"In {counted(self.transactions, 'transaction')} from "
                f"{day_of(self.first)} to {day_of(self.last)}, it received "
                f"{btc(self.received or 0)} and sent {btc(self.sent or 0)}, change apart."
            )
        return said


def wallet_of(graph: Graph, address: str) -> Wallet:
    require_amounts(graph)
    [found] = graph.read("wallets/one", address=address)
    if not (found["transactions"] or found["tags"] or found["addresses"][1:]):
        cure = "`txsift scrape` fetches its history"
        if not is_bitcoin(address):
            cure = "it is no Bitcoin address, so check it for a typing error"
        raise UnknownError(f"No loaded transaction or tag has {address[:100]!r}; {cure}.")
    found["tags"] = [WalletTag(**tag, inferred=tag["address"] != address) for tag in found["tags"]]
    return Wallet(**found if found["transactions"] else found | {"received": None, "sent": None})
