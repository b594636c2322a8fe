"""Bitcoin Core's JSON-RPC, in batches. It needs version 25 or later, run with -txindex."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Annotated

import msgspec

from etl import chain
from etl.scrape.client import Client, Failure, NotFound, TooLarge, WrongApi
from etl.scrape.resource import Resource, check_describes
from etl.scrape.server import ScrapeError

BATCH = 100
WORKERS = 4  # by default, a node has at least this many RPC threads
_NOT_FOUND, _WARMING_UP, _NO_METHOD = -5, -28, -32601
_WITH_PREVOUTS = 2


class _Script(msgspec.Struct):
    type: str | None = None
    hex: str | None = None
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
    vin: Annotated[list[_Input], msgspec.Meta(min_length=1)]
    vout: list[_Output]
    size: chain.Size | None = None
    blocktime: int | None = None  # absent unless its block is in the best chain


class _ChainInfo(msgspec.Struct):
    pruned: bool


class _Error(msgspec.Struct):
    code: int
    message: str


class _Answer(msgspec.Struct):
    id: int | str | None = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: _Error | None = None


def _call(
    client: Client, method: str, arguments: Sequence[Sequence[object]]
) -> list[_Answer | None]:
    """Call `method` once with each list of arguments, in one batch."""
    calls = [
        {"jsonrpc": "2.0", "id": at, "method": method, "params": params}
        for at, params in enumerate(arguments)
    ]
    status, body = client.ask(body=msgspec.json.encode(calls))
    try:
        answers = {str(one.id): one for one in msgspec.json.decode(body, type=list[_Answer])}
    except msgspec.DecodeError, ValueError, RecursionError:
        text = client.quote(body[:2000].decode(errors="replace"))
        raise WrongApi(f"HTTP {status} {text} is not a JSON-RPC batch") from None
    return [answers.get(str(at)) for at in range(len(calls))]


def _request(client: Client, hashes: Sequence[str]) -> list[bytes | Failure]:
    try:
        answers = _call(client, "getrawtransaction", [(hash, _WITH_PREVOUTS) for hash in hashes])
    except TooLarge as failure:
        if len(hashes) == 1:
            return [failure]
        half = len(hashes) // 2
        return _request(client, hashes[:half]) + _request(client, hashes[half:])
    return [_result(client, answer) for answer in answers]


def _result(client: Client, answer: _Answer | None) -> bytes | Failure:
    if answer is None:
        return Failure("the node's reply to the batch left it out")
    if answer.error is None:
        return bytes(answer.result)
    code, message = answer.error.code, answer.error.message
    cause = f"error {code} {client.quote(message)}"
    # An unknown hash, a missing index and an unfinished one all have the same code.
    if "-txindex" in message or "pruned" in message:
        raise _no_index(client, "pruned" in message or _is_pruned(client))
    if code == _WARMING_UP or "being indexed" in message:
        advice = "run the same command later"
        raise ScrapeError(f"{client.server} is not ready ({cause}); {advice}", temporary=True)
    if code == _NO_METHOD:
        raise ScrapeError(f"{client.server} does not offer getrawtransaction; use a full node")
    return NotFound(cause) if code == _NOT_FOUND else Failure(cause)


def _is_pruned(client: Client) -> bool | None:
    """None if the node does not tell, as when its rpcwhitelist forbids the call."""
    with suppress(Failure, ScrapeError, msgspec.DecodeError):
        [answer] = _call(client, "getblockchaininfo", [()])
        if answer is not None:
            return msgspec.json.decode(answer.result, type=_ChainInfo).pruned
    return None


def _no_index(client: Client, pruned: bool | None) -> ScrapeError:
    """A pruned node also advises -txindex, but refuses to start with it."""
    if pruned:
        return ScrapeError(
            f"{client.server} is pruned, so it cannot look up transactions by hash; "
            "use a node that keeps every block, or an Esplora"
        )
    unless = " (a pruned node cannot have one)" if pruned is None else ""
    return ScrapeError(
        f"{client.server} has no index of transactions; start it with -txindex{unless}"
    )


def _transaction(hash: str, reply: bytes) -> chain.Transaction:
    tx = msgspec.json.decode(reply, type=_Transaction)
    check_describes(hash, tx.txid)
    if not tx.blocktime:
        raise NotFound("not confirmed yet")
    parents = [coin.txid for coin in tx.vin if coin.txid]
    spent = [_address_and_satoshis(coin.prevout) for coin in tx.vin if coin.prevout]
    if len(spent) < len(parents):
        raise Failure("the node gives no `prevout`: it needs version 25 or later, and no pruning")
    outputs = [_address_and_satoshis(coin) for coin in tx.vout]
    return chain.transaction(hash, tx.blocktime, tx.size, parents, spent, outputs)


def _address_and_satoshis(output: _Output) -> chain.AddressAndSatoshis:
    script = output.scriptPubKey
    addresses = [script.address] if script.address else script.addresses
    if not abs(output.value) <= chain.SUPPLY:
        raise ValueError("an amount is not a possible number of BTC")
    return chain.real_address(script.type, addresses, script.hex), round(output.value * chain.COIN)


TRANSACTIONS = Resource("core/tx", "transactions", _request, _transaction, BATCH, WORKERS)
