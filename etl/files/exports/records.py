"""One exported transaction: its fields, what they mean, and what can be wrong with them."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from cypher.errors import InputError
from etl import chain
from etl.files.entries import Entry

_MILLISECONDS = 1000 * chain.GENESIS  # as pandas saves a time; no time in seconds comes near


class Coin(msgspec.Struct, gc=False):
    """An input or an output. A float holds every amount of satoshis exactly."""

    value: float | None = None
    type: str | None = None
    addresses: list[chain.Address] | None = None
    address: chain.Address | None = None  # in AWS's layout
    spent_transaction_hash: str | None = None


class Exported(msgspec.Struct, gc=False):
    hash: chain.Hash
    block_timestamp: Any
    outputs: list[Coin]
    inputs: list[Coin] | None = None
    is_coinbase: bool | None = None
    size: chain.Size | None = None


def unusable(entry: Entry, line: int | None, error: Exception) -> InputError:
    cause = " ".join(str(error).split())
    if isinstance(error, msgspec.ValidationError):
        cause = f"is not an exported transaction ({cause}); see docs/data.md for the fields"
    elif type(error) is not ValueError:
        cause = f"is damaged or cut short ({cause}); export or download it again"
    return InputError(entry.name, line, cause)


def transaction(tx: Exported, aws: bool) -> chain.Transaction:
    if tx.inputs is None and not tx.is_coinbase:
        raise ValueError("the transaction has no `inputs`; export it again with them")
    inputs = [] if tx.is_coinbase else tx.inputs or []
    return chain.transaction(
        tx.hash,
        seconds(tx.block_timestamp),
        tx.size,
        [coin.spent_transaction_hash for coin in inputs if coin.spent_transaction_hash],
        [_payment(coin, aws) for coin in inputs],
        [_payment(coin, aws) for coin in tx.outputs],
    )


def _payment(coin: Coin, aws: bool) -> chain.Payment:
    """AWS gives one address and an amount in BTC; the others give a list, and satoshis."""
    if coin.value is None:
        raise ValueError(
            "an input or output has no amount, as in an export that is not enriched; "
            "run `bitcoinetl enrich_transactions` on it"
        )
    if aws and 0 <= coin.value <= chain.SUPPLY:
        address = chain.sole_address(coin.type, [coin.address] if coin.address else [])
        return address, round(coin.value * chain.COIN)
    if coin.address or not coin.value.is_integer():
        raise ValueError(
            f"the amount {coin.value} is not in bitcoin-etl's layout (whole satoshis, beside a "
            "list of `addresses`); load AWS's data from its own Parquet files"
        )
    return chain.sole_address(coin.type, coin.addresses or ()), int(coin.value)


def seconds(time: object) -> int:
    """A block's time, from a number, a text or a timestamp. With no zone, it is in UTC."""
    if time is None:
        raise ValueError("`block_timestamp` is blank; export confirmed transactions only")
    if re.fullmatch(r"\d{1,15}(\.0+)?", text := str(time)):
        number = int(float(text))
        return number // 1000 if number > _MILLISECONDS else number
    try:
        moment = datetime.fromisoformat(text.removesuffix("UTC").strip())
    except ValueError:
        cause = f"the block time {text[:40]!r} is not like 2024-05-01 12:00:00 UTC"
        raise ValueError(cause) from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
