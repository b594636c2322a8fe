"""Esplora's HTTP API, as blockstream.info, mempool.space and electrs serve it."""

from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from typing import Annotated
from urllib.parse import quote

import msgspec

from etl import chain
from etl.scrape.client import WORKERS, Absent, Client, Failure
from etl.scrape.resource import Resource, check_subject

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class _Output(msgspec.Struct):
    value: int
    scriptpubkey_address: chain.Address | None = None


class _Input(msgspec.Struct):
    txid: chain.Hash
    is_coinbase: bool = False
    prevout: _Output | None = None


class _Status(msgspec.Struct):
    confirmed: bool
    block_time: int | None = None


class _Transaction(msgspec.Struct):
    txid: chain.Hash
    vin: list[_Input]
    vout: list[_Output]
    status: _Status
    size: chain.Size | None = None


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


def _request(kind: str, client: Client, names: Sequence[str]) -> list[bytes]:
    (name,) = names
    status, body = client.ask(f"/{kind}/{quote(name, safe='')}")
    if status == HTTPStatus.OK:
        return [body]
    said = body[:2000].decode(errors="replace")
    # A 404 in any other words comes from a web server: the URL is not an Esplora's.
    is_esplora = status == HTTPStatus.BAD_REQUEST or "transaction" in said[:80].lower()
    raise (Absent if is_esplora else Failure)(f"HTTP {status} {client.quote(said)}")


def _transaction(hash: str, reply: bytes) -> chain.Transaction:
    tx = msgspec.json.decode(reply, type=_Transaction)
    check_subject(hash, tx.txid)
    if not tx.status.confirmed or tx.status.block_time is None:
        raise Absent("not confirmed yet")
    inputs = [coin for coin in tx.vin if not coin.is_coinbase]
    spent = [coin.prevout for coin in inputs if coin.prevout]
    if len(spent) < len(inputs):
        raise ValueError("an input has no `prevout`")
    return chain.transaction(
        hash,
        tx.status.block_time,
        tx.size,
        [coin.txid for coin in inputs],
        [(coin.scriptpubkey_address, coin.value) for coin in spent],
        [(coin.scriptpubkey_address, coin.value) for coin in tx.vout],
    )


def _totals(address: str, reply: bytes) -> dict[str, int]:
    """The eight features that the HBTBD paper took from BTC.com, under that site's names."""
    found = msgspec.json.decode(reply, type=_Address)
    check_subject(address, found.address)
    confirmed, waiting = found.chain_stats, found.mempool_stats
    return {
        "received": confirmed.funded_txo_sum,
        "sent": confirmed.spent_txo_sum,
        "balance": confirmed.funded_txo_sum - confirmed.spent_txo_sum,
        "tx_count": confirmed.tx_count,
        "unconfirmed_tx_count": waiting.tx_count,
        "unconfirmed_received": waiting.funded_txo_sum,
        "unconfirmed_sent": waiting.spent_txo_sum,
        "unspent_tx_count": confirmed.funded_txo_count - confirmed.spent_txo_count,
    }


TRANSACTIONS = Resource(
    "esplora/tx", "transactions", partial(_request, "tx"), _transaction, 1, WORKERS
)
TOTALS = Resource("esplora/address", "addresses", partial(_request, "address"), _totals, 1, WORKERS)
