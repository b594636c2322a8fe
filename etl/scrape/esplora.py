"""Esplora's HTTP API, as blockstream.info, mempool.space and electrs serve it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import Annotated
from urllib.parse import quote

import msgspec

from cypher.investigate.coins import Input, Output
from cypher.investigate.ledger import UNSPENT
from cypher.support.threads import each_step
from etl import chain
from etl.scrape.client import WORKERS, Client, Failure, NotFound, TemporaryFailure, WrongApi
from etl.scrape.resource import Resource, check_describes
from etl.scrape.server import ScrapeError

PAGE = 25  # transactions of a block, or of an address, in one reply
NO_HISTORIES = "the server has no index of addresses"
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class _Output(msgspec.Struct):
    value: int
    scriptpubkey: str | None = None
    scriptpubkey_address: chain.Address | None = None


class _Input(msgspec.Struct):
    txid: str | None = None  # for a coinbase, zeros from Esplora and empty from mempool
    vout: chain.Size | None = None
    is_coinbase: bool = False
    prevout: _Output | None = None


class _Status(msgspec.Struct):
    confirmed: bool
    block_time: int | None = None
    block_height: chain.Height | None = None


class _Transaction(msgspec.Struct):
    txid: chain.Hash
    vin: Annotated[list[_Input], msgspec.Meta(min_length=1)]
    vout: list[_Output]
    status: _Status | None = None  # absent within a block
    size: chain.Size | None = None


class _Block(msgspec.Struct):
    id: chain.Hash
    height: chain.Height
    timestamp: int
    tx_count: Annotated[int, msgspec.Meta(ge=1, le=100_000)]
    previousblockhash: chain.Hash | None = None


class _Stats(msgspec.Struct):
    tx_count: _Count
    funded_txo_count: _Count
    funded_txo_sum: _Count
    spent_txo_count: _Count
    spent_txo_sum: _Count


class _Address(msgspec.Struct):
    address: str
    chain_stats: _Stats
    mempool_stats: _Stats
    electrum: bool = (
        False  # set by a self-hosted mempool that gets its data from an Electrum server
    )


class _Spender(msgspec.Struct):
    spent: bool
    txid: chain.Hash | None = None


def _request(kind: str, client: Client, names: Sequence[str], part: str = "") -> list[bytes]:
    (name,) = names
    status, body = client.ask(f"/{kind}/{quote(name, safe='')}{part}")
    if status == HTTPStatus.OK:
        return [body]
    cause = f"HTTP {status} {client.quote(body)}"
    if kind == "address" and status == HTTPStatus.METHOD_NOT_ALLOWED:
        raise ScrapeError(
            f"{client.server} has no address index ({cause}); ask an Esplora that has one, "
            "or leave out --totals"
        )
    # Any other error, such as a 404 that speaks of no transaction, comes from a plain web server.
    is_about_the_item = (
        status in (HTTPStatus.BAD_REQUEST, HTTPStatus.CONTENT_TOO_LARGE)
        or body.startswith(b"Invalid")
        or b"transaction" in body[:80].lower()
    )
    raise (NotFound if is_about_the_item else WrongApi)(cause)


def _transaction(hash: str, reply: bytes) -> chain.Transaction:
    return _confirmed(_even_unconfirmed(hash, reply))


def _even_unconfirmed(hash: str, reply: bytes) -> chain.Transaction:
    tx = msgspec.json.decode(reply, type=_Transaction)
    check_describes(hash, tx.txid)
    return _by_status(tx)


def _by_status(tx: _Transaction) -> chain.Transaction:
    if tx.status is None:
        raise WrongApi("the reply is not what was asked for (it has no `status`)")
    if not tx.status.confirmed or tx.status.block_time is None:
        return chain.Unconfirmed(*_row(tx, int(time.time()), None))
    return _row(tx, tx.status.block_time, tx.status.block_height)


def _confirmed(tx: chain.Transaction) -> chain.Transaction:
    if isinstance(tx, chain.Unconfirmed):
        raise NotFound("not confirmed yet")
    return tx


def _row(tx: _Transaction, time: int, height: int | None) -> chain.Transaction:
    inputs = []
    for coin in tx.vin:
        if not coin.is_coinbase:
            if coin.prevout is None or not coin.txid:
                raise ValueError(
                    "an input has no `prevout`" if coin.txid else "an input has no `txid`"
                )
            inputs.append(Input(*_output(coin.prevout), coin.txid, coin.vout))
    return chain.transaction(tx.txid, time, tx.size, inputs, [*map(_output, tx.vout)], height)


def _output(output: _Output) -> Output:
    addresses = [output.scriptpubkey_address or ""]
    return Output(chain.real_address(None, addresses, output.scriptpubkey), output.value)


def _totals(address: str, reply: bytes) -> dict[str, int]:
    """The eight features that the HBTBD paper took from BTC.com, under that site's names."""
    found = msgspec.json.decode(reply, type=_Address)
    check_describes(address, found.address)
    if found.electrum:
        raise Failure(
            "this mempool gets its data from an Electrum server, which knows balances but not "
            "lifetime totals; ask an Esplora"
        )
    confirmed, unconfirmed = found.chain_stats, found.mempool_stats
    _check_totals(confirmed, unconfirmed)
    return {
        "received": confirmed.funded_txo_sum,
        "sent": confirmed.spent_txo_sum,
        "balance": confirmed.funded_txo_sum - confirmed.spent_txo_sum,
        "tx_count": confirmed.tx_count,
        "unconfirmed_tx_count": unconfirmed.tx_count,
        "unconfirmed_received": unconfirmed.funded_txo_sum,
        "unconfirmed_sent": unconfirmed.spent_txo_sum,
        "unspent_tx_count": confirmed.funded_txo_count - confirmed.spent_txo_count,
    }


def _check_totals(confirmed: _Stats, unconfirmed: _Stats) -> None:
    """Raise ValueError for totals that no history of transactions can give."""
    balance = outputs = 0
    # Unconfirmed transactions can spend confirmed outputs, but not the reverse.
    for stats in (confirmed, unconfirmed):
        funded, spent = stats.funded_txo_count, stats.spent_txo_count
        balance += stats.funded_txo_sum - stats.spent_txo_sum
        outputs += funded - spent
        if balance < 0 or outputs < 0:
            raise ValueError("the address has spent more than it has received")
        if balance > chain.SUPPLY:
            raise ValueError("the balance is over 21 million BTC")
        sums = ((stats.funded_txo_sum, funded), (stats.spent_txo_sum, spent), (balance, outputs))
        if any(satoshis and not count for satoshis, count in sums):
            raise ValueError("it gives an amount, but no output that holds it")
        if not bool(funded + spent) <= stats.tx_count <= funded + spent:
            raise ValueError("the number of transactions does not fit the number of outputs")


TRANSACTIONS = Resource(
    "esplora/tx", "transactions", partial(_request, "tx"), _transaction, 1, WORKERS
)
EVEN_UNCONFIRMED = replace(TRANSACTIONS, parse=_even_unconfirmed, is_final=chain.is_confirmed)
TOTALS = Resource("esplora/address", "addresses", partial(_request, "address"), _totals, 1, WORKERS)


def _spenders(hash: str, reply: bytes) -> list[str | None]:
    """For each output: its spender's hash, UNSPENT, or None if the server does not name it."""
    found = msgspec.json.decode(reply, type=list[_Spender])
    return [one.txid if one.spent else UNSPENT for one in found]


SPENDERS = Resource(
    "esplora/outspends",
    "transactions",
    partial(_request, "tx", part="/outspends"),
    _spenders,
    1,
    WORKERS,
    is_final=lambda hash, spenders: False,
)


def history_name(address: str, before: str) -> str:
    """Names the page of an address's transactions before the one with this hash, or its newest."""
    return f"{before}/{address}"


def _request_page(part: str, client: Client, names: Sequence[str]) -> list[bytes]:
    before, _, address = names[0].partition("/")
    status, body = client.ask(f"/address/{quote(address, safe='')}/txs/{part}/{before}".rstrip("/"))
    if status == HTTPStatus.OK:
        return [body]
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
        raise NotFound(NO_HISTORIES)
    raise Failure(f"HTTP {status} {client.quote(body)}")


def _page(name: str, reply: bytes) -> list[chain.Transaction]:
    return [*map(_by_status, msgspec.json.decode(reply, type=list[_Transaction]))]


HISTORIES = Resource(
    "esplora/history",
    "pages",
    partial(_request_page, "chain"),
    lambda name, reply: [*map(_confirmed, _page(name, reply))],
    1,
    WORKERS,
    is_final=lambda name, page: not name.startswith("/"),
)
MEMPOOL = replace(
    HISTORIES, prefix="esplora/mempool", request=partial(_request_page, "mempool"), parse=_page
)


@dataclass(frozen=True)
class EsploraBlocks:
    client: Client

    def tip(self) -> int:
        return msgspec.json.decode(self._ask("/blocks/tip/height"), type=int)

    def hash_at(self, height: int) -> str:
        text = self._ask(f"/block-height/{height}").decode().strip()
        return str(msgspec.convert(text, chain.Hash))

    def header(self, hash: str) -> chain.Header:
        found = msgspec.json.decode(self._ask(f"/block/{hash}"), type=_Block)
        check_describes(hash, found.id)
        previous = found.previousblockhash
        return chain.Header(hash, found.height, found.timestamp, previous, found.tx_count)

    def transactions(self, header: chain.Header) -> list[chain.Transaction]:
        def page(start: int) -> list[chain.Transaction]:
            reply = self._ask(f"/block/{header.hash}/txs/{start}")
            txs = msgspec.json.decode(reply, type=list[_Transaction])
            return [_row(tx, header.time, header.height) for tx in txs]

        starts = range(0, header.transaction_count or 0, PAGE)
        rows = {tx.hash: tx for txs in each_step(page, starts, threads=8) for tx in txs}
        if len(rows) != header.transaction_count:
            raise ValueError(f"it gives {len(rows):,} of {header.transaction_count:,} transactions")
        return list(rows.values())

    def _ask(self, path: str) -> bytes:
        status, body = self.client.ask(path)
        if status == HTTPStatus.OK:
            return body
        cause = f"HTTP {status} {self.client.quote(body)}"
        # A block that was there a moment ago has left the chain.
        raise (TemporaryFailure if body.startswith(b"Block not found") else WrongApi)(cause)
