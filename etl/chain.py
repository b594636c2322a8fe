"""A transaction as the chain has it. Every explorer and export is reduced to this one row."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Annotated, NamedTuple

import msgspec
import pyarrow as pa

from etl.tables import SCHEMAS, Tables

COIN = 10**8
SUPPLY = 21_000_000 * COIN
GENESIS, YEAR_2106 = 1_231_006_505, 2**32
BATCH = 2_000

Hash = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]{64}\Z")]
Address = Annotated[str, msgspec.Meta(max_length=200)]
Size = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Payment = tuple[str | None, int]  # address, satoshis

# Old nodes make up an address for a bare key, and bitcoin-etl one for any script that has none.
_NO_ADDRESS = frozenset(("pubkey", "multisig", "nulldata", "nonstandard"))


class Transaction(NamedTuple):
    """A row of the table `chain`."""

    hash: str
    time: int
    value: int
    fee: int
    size: int | None
    input_count: int
    output_count: int
    spends: list[str]
    inputs: list[tuple[str, int]]
    outputs: list[tuple[str, int]]


def sole_address(script_type: str | None, addresses: Sequence[str]) -> str | None:
    """The address that a script really pays to, if it has one."""
    if len(addresses) != 1 or script_type in _NO_ADDRESS or addresses[0].startswith("nonstandard"):
        return None
    return addresses[0]


def transaction(
    hash: str,
    time: int,
    size: int | None,
    spends: Iterable[str],
    inputs: Sequence[Payment],
    outputs: Sequence[Payment],
) -> Transaction:
    """A coinbase has no `inputs`. Raises ValueError for what no block could hold."""
    if not GENESIS <= time < YEAR_2106:
        raise ValueError(f"the block time {time} is not a Bitcoin date in Unix seconds")
    if not outputs:
        raise ValueError("the transaction has no outputs")
    spent, senders = _by_address(inputs)
    paid, receivers = _by_address(outputs)
    if inputs and paid > spent:
        raise ValueError(f"the outputs ({paid} satoshis) exceed the inputs ({spent})")
    fee = spent - paid if inputs else 0
    parents = list(dict.fromkeys(map(str.lower, spends)))
    counts = len(inputs), len(outputs)
    return Transaction(hash.lower(), time, paid, fee, size, *counts, parents, senders, receivers)


def _by_address(payments: Sequence[Payment]) -> tuple[int, list[tuple[str, int]]]:
    total = 0
    sums: dict[str, int] = {}
    for address, value in payments:
        total += value
        if value < 0 or total > SUPPLY:
            raise ValueError(f"the amount {value} is negative or passes all the satoshis there are")
        if address:
            sums[address] = sums.get(address, 0) + value
    return total, list(sums.items())


def stage(tables: Tables, file: str, rows: Iterable[tuple[int, Transaction]]) -> None:
    """Add transactions, each with its place in `file`, a batch at a time."""
    types, remaining = SCHEMAS["chain"], iter(rows)
    while True:
        batch = list(islice(remaining, BATCH))
        columns = {
            name: pa.array([tx[at] for _, tx in batch], types[name])
            for at, name in enumerate(Transaction._fields)
        }
        tables.add("chain", file, pa.table({**columns, "line": [line for line, _ in batch]}))
        if len(batch) < BATCH:
            return
