"""Bitcoin Core's JSON-RPC, in batches. It needs version 25 or later, run with -txindex."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec

from etl import chain
from etl.scrape.client import Absent, Client, Failure, TooLarge
from etl.scrape.resource import Resource, check_subject
from etl.scrape.server import ScrapeError

BATCH = 100
WORKERS = 4  # a node has as many threads for RPC by default, or more
_NOT_FOUND, _WARMING_UP, _NO_METHOD = -5, -28, -32601
_WITH_PREVOUTS = 2


class _Script(msgspec.Struct):
    type: str | None = None
    address: chain.Address | None = None
    addresses: list[chain.Address] = []  # before version 22


class _Output(msgspec.Struct):
    value: Decimal  # as a float, 0.29 BTC is a little under 29,000,000 satoshis
    scriptPubKey: _Script


class _Input(msgspec.Struct):
    txid: chain.Hash | None = None  # a coinbase has none
    prevout: _Output | None = None


class _Transaction(msgspec.Struct):
    txid: chain.Hash
    vin: list[_Input]
    vout: list[_Output]
    size: chain.Size | None = None
    blocktime: int | None = None  # absent unless its block is in the best chain


class _Error(msgspec.Struct):
    code: int
    message: str


class _Answer(msgspec.Struct):
    id: Any = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: _Error | None = None


def _request(client: Client, hashes: Sequence[str]) -> list[bytes | Failure]:
    calls = [
        {
            "jsonrpc": "2.0",
            "id": at,
            "method": "getrawtransaction",
            "params": [hash, _WITH_PREVOUTS],
        }
        for at, hash in enumerate(hashes)
    ]
    try:
        status, body = client.ask(body=msgspec.json.encode(calls))
    except TooLarge as failure:
        if len(hashes) == 1:
            return [failure]
        half = len(hashes) // 2
        return _request(client, hashes[:half]) + _request(client, hashes[half:])
    try:
        answers = {str(one.id): one for one in msgspec.json.decode(body, type=list[_Answer])}
    except msgspec.DecodeError, ValueError, RecursionError:
        said = client.quote(body[:2000].decode(errors="replace"))
        raise Failure(f"HTTP {status} {said} is not a JSON-RPC batch") from None
    return [_result(client, answers.get(str(at))) for at in range(len(hashes))]


def _result(client: Client, answer: _Answer | None) -> bytes | Failure:
    if answer is None:
        return Failure("the batch came back without it")
    if answer.error is None:
        return bytes(answer.result)
    code, message = answer.error.code, answer.error.message
    said = f"error {code} {client.quote(message)}"
    # An unknown hash, a missing index and an unfinished one all have the same code.
    if "-txindex" in message:
        raise ScrapeError(f"{client.server} has no index of transactions; start it with -txindex")
    if code == _WARMING_UP or "being indexed" in message:
        raise ScrapeError(f"{client.server} is not ready ({said}); run the same command later")
    if code == _NO_METHOD:
        raise ScrapeError(f"{client.server} does not offer getrawtransaction; use a full node")
    return Absent(said) if code == _NOT_FOUND else Failure(said)


def _transaction(hash: str, reply: bytes) -> chain.Transaction:
    tx = msgspec.json.decode(reply, type=_Transaction)
    check_subject(hash, tx.txid)
    if not tx.blocktime:
        raise Absent("not confirmed yet")
    parents = [coin.txid for coin in tx.vin if coin.txid]
    spent = [_payment(coin.prevout) for coin in tx.vin if coin.prevout]
    if len(spent) < len(parents):
        raise Failure("the node gives no `prevout`: it needs version 25 or later, and no pruning")
    outputs = [_payment(coin) for coin in tx.vout]
    return chain.transaction(hash, tx.blocktime, tx.size, parents, spent, outputs)


def _payment(output: _Output) -> chain.Payment:
    script = output.scriptPubKey
    addresses = [script.address] if script.address else script.addresses
    if not abs(output.value) <= chain.SUPPLY:
        raise ValueError("an amount is not one of bitcoins")
    return chain.sole_address(script.type, addresses), round(output.value * chain.COIN)


TRANSACTIONS = Resource("core/tx", "transactions", _request, _transaction, BATCH, WORKERS)
