"""One exported transaction: its fields, what they mean, and what can be wrong with them."""

import re
from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from cypher.errors import InputError
from cypher.investigate.coins import Input, Output
from etl import chain
from etl.files.entries import Entry

# pandas saves times in milliseconds. A time in seconds is always far below this.
_MILLISECONDS = 1000 * chain.GENESIS


@dataclass
class HashFilter:
    """Keeps the transactions whose hashes are `wanted`, and counts the others."""

    wanted: Container[str]
    left_out: int = 0

    def keeps(self, hash: str) -> bool:
        is_wanted = hash.lower() in self.wanted
        self.left_out += not is_wanted
        return is_wanted


class ExportedCoin(msgspec.Struct, gc=False):
    """An input or an output."""

    value: int | float | None = None
    type: str | None = None
    addresses: list[chain.Address] | None = None
    address: chain.Address | None = None  # in AWS's layout
    index: chain.Size | None = None
    spent_transaction_hash: str | None = None
    spent_output_index: chain.Size | None = None
    script_hex: str | None = None  # on an input, the unlocking script, which names no address


class ExportedTransaction(msgspec.Struct, gc=False):
    hash: chain.Hash
    block_timestamp: Any
    outputs: list[ExportedCoin]
    inputs: list[ExportedCoin] | None = None
    is_coinbase: bool | None = None
    size: chain.Size | None = None
    block_number: chain.Height | None = None


def input_error(entry: Entry, line: int | None, error: Exception) -> InputError:
    cause = " ".join(str(error).split())
    if isinstance(error, msgspec.ValidationError):
        cause = (
            f"is not an exported transaction ({cause}); see docs/reference/files.md for the fields"
        )
    elif isinstance(error, msgspec.DecodeError):
        cause = f"is not valid JSON, or is cut short ({cause}); export or download it again"
    elif type(error) is not ValueError:
        cause = f"is damaged or cut short ({cause}); export or download it again"
    return InputError(entry.name, line, cause)


def transaction(tx: ExportedTransaction, aws: bool) -> chain.Transaction:
    # With no `is_coinbase`, an empty list of inputs is taken to mean a coinbase.
    if (tx.inputs is None and not tx.is_coinbase) or (not tx.inputs and tx.is_coinbase is False):
        raise ValueError("the transaction has no `inputs`; export it again with them")
    inputs = [] if tx.is_coinbase else tx.inputs or []
    return chain.transaction(
        tx.hash,
        seconds(tx.block_timestamp),
        tx.size,
        [
            Input(*_output(coin, aws, None), coin.spent_transaction_hash, coin.spent_output_index)
            for coin in inputs
        ],
        [
            _output(coin, aws, coin.script_hex)
            for coin in sorted(tx.outputs, key=lambda coin: coin.index or 0)
        ],
        tx.block_number,
    )


def refuse_amounts_in_btc(tx: ExportedTransaction) -> None:
    """In AWS's data saved as JSON, an amount like 50.0 is in BTC though it is a whole number."""
    for coin in (*(tx.inputs or ()), *tx.outputs):
        if coin.addresses is None and isinstance(coin.value, float) and coin.value:
            raise _not_in_satoshis(coin)


def _not_in_satoshis(coin: ExportedCoin) -> ValueError:
    return ValueError(
        f"the amount {coin.value} is not in bitcoin-etl's layout (whole satoshis, beside a "
        "list of `addresses`); load AWS's data from its own Parquet files"
    )


def _output(coin: ExportedCoin, aws: bool, script_hex: str | None) -> Output:
    """AWS gives one address and an amount in BTC; the others give a list, and satoshis."""
    if coin.value is None:
        raise ValueError(
            "an input or output has no amount, as in an export that is not enriched; "
            "run `bitcoinetl enrich_transactions` on it"
        )
    if aws and 0 <= coin.value <= chain.SUPPLY:
        address = chain.real_address(coin.type, [coin.address] if coin.address else [], script_hex)
        return Output(address, round(coin.value * chain.COIN))
    if coin.address or not coin.value.is_integer():
        raise _not_in_satoshis(coin)
    return Output(chain.real_address(coin.type, coin.addresses or (), script_hex), int(coin.value))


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
