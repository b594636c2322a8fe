"""Bitcoin Core's JSON-RPC, in batches. It needs version 25 or later, and for scraping -txindex."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

from etl import chain, core_json
from etl.scrape.client import Client, Failure, NotFound, TemporaryFailure, TooLarge, WrongApi
from etl.scrape.resource import Resource, check_describes
from etl.scrape.server import ScrapeError

BATCH = 100
WORKERS = 4  # by default, a node has at least this many RPC threads
_NOT_FOUND, _OUT_OF_RANGE, _WARMING_UP, _NO_METHOD = -5, -8, -28, -32601
_WITH_PREVOUTS, _BLOCK_WITH_PREVOUTS = 2, 3
_NO_PREVOUT = "the node gives no `prevout`: it needs version 25 or later, and no pruning"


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
        raise WrongApi(f"HTTP {status} {client.quote(body)} is not a JSON-RPC batch") from None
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


def _transaction(hash: str, reply: bytes, unconfirmed: bool = False) -> chain.Transaction:
    tx = msgspec.json.decode(reply, type=core_json.Transaction)
    check_describes(hash, tx.txid)
    if not (tx.blocktime or unconfirmed):
        raise NotFound("not confirmed yet")
    try:
        return (
            tx.row(tx.blocktime) if tx.blocktime else chain.Unconfirmed(*tx.row(int(time.time())))
        )
    except core_json.NoPrevout:
        raise Failure(_NO_PREVOUT) from None


def _request_with_prevouts(client: Client, hashes: Sequence[str]) -> list[bytes | Failure]:
    replies = _request(client, hashes)
    return [r if isinstance(r, Failure) else _with_prevouts(client, r) for r in replies]


def _with_prevouts(client: Client, reply: bytes) -> bytes | Failure:
    """A node gives none for an unconfirmed transaction, so take them from its parents."""
    decode = msgspec.json.Decoder(core_json.Transaction).decode
    try:
        tx = decode(reply)
        lacking = [coin for coin in tx.vin if coin.txid and coin.prevout is None]
        if tx.blocktime or not lacking:
            return reply
        hashes = sorted({coin.txid for coin in lacking if coin.txid})
        outputs: dict[tuple[str, int], Any] = {}
        for hash, parent in zip(hashes, _request(client, hashes), strict=True):
            if isinstance(parent, Failure):
                return parent
            outputs |= {(hash, at): coin for at, coin in enumerate(decode(parent).vout)}
    except msgspec.DecodeError, RecursionError:
        return reply  # which is refused when it is read
    for coin in lacking:
        coin.prevout = outputs.get((coin.txid or "", -1 if coin.vout is None else coin.vout))
    return msgspec.json.encode(tx)


TRANSACTIONS = Resource("core/tx", "transactions", _request, _transaction, BATCH, WORKERS)
EVEN_UNCONFIRMED = replace(
    TRANSACTIONS,
    request=_request_with_prevouts,
    parse=partial(_transaction, unconfirmed=True),
    is_final=chain.is_confirmed,
)


@dataclass(frozen=True)
class NodeBlocks:
    """These calls need no index, and a pruned node answers them for the blocks that it keeps."""

    client: Client

    def tip(self) -> int:
        return self._ask(int, "getblockcount")

    def hash_at(self, height: int) -> str:
        return self._ask(str, "getblockhash", height)

    def header(self, hash: str) -> chain.Header:
        found = self._ask(core_json.Header, "getblockheader", hash)
        check_describes(hash, found.hash)
        return chain.Header(hash, found.height, found.time, found.previousblockhash, found.nTx)

    def transactions(self, header: chain.Header) -> list[chain.Transaction]:
        block = self._ask(core_json.Block, "getblock", header.hash, _BLOCK_WITH_PREVOUTS)
        check_describes(header.hash, block.hash)
        try:
            return block.rows()
        except core_json.NoPrevout:
            raise Failure(_NO_PREVOUT) from None

    def _ask[Result](self, kind: type[Result], method: str, *arguments: object) -> Result:
        client = self.client
        [answer] = _call(client, method, [arguments])
        if answer is None:
            raise WrongApi(f"the node's reply leaves out {method}")
        if answer.error is None:
            return msgspec.json.decode(answer.result, type=kind)
        code, cause = answer.error.code, f"{method} gave {client.quote(answer.error.message)}"
        if "pruned" in answer.error.message:
            raise Failure(f"{cause}; start from a block that the node still has")
        # The last two mean that the chain changed between two calls.
        raise (TemporaryFailure if code in (_WARMING_UP, _NOT_FOUND, _OUT_OF_RANGE) else Failure)(
            cause
        )
