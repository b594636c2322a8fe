"""A transaction as the chain has it. Every explorer and export is reduced to this one row."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, NamedTuple

import msgspec
import pyarrow as pa

from etl.tables import SCHEMAS, Tables

COIN = 10**8
SUPPLY = 21_000_000 * COIN
GENESIS, YEAR_2106 = 1_231_006_505, 2**32
BATCH = 5_000
MAX_ADDRESS = 200
HASH = r"^[0-9a-fA-F]{64}$"

Hash = Annotated[str, msgspec.Meta(pattern=HASH, max_length=64)]
Address = Annotated[str, msgspec.Meta(max_length=MAX_ADDRESS)]
Size = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
type Payment = tuple[str | None, int]  # address, satoshis

# Old nodes make up an address for a bare key, and bitcoin-etl one for any script that has none.
NO_ADDRESS = frozenset(("pubkey", "multisig", "nulldata", "nonstandard"))
MADE_UP = "nonstandard"


class Transaction(NamedTuple):
    """A row of the table `chain`. A parent or an address may repeat; the loader sums them."""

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
    if len(addresses) != 1 or script_type in NO_ADDRESS or addresses[0].startswith(MADE_UP):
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
    if any(value < 0 for _, value in (*inputs, *outputs)):
        raise ValueError("an amount is negative")
    spent, paid = (sum(value for _, value in side) for side in (inputs, outputs))
    if max(spent, paid) > SUPPLY:
        raise ValueError("the amounts come to more than all the satoshis there are")
    if inputs and paid > spent:
        raise ValueError(f"the outputs ({paid} satoshis) exceed the inputs ({spent})")
    return Transaction(
        hash=hash.lower(),
        time=time,
        value=paid,
        fee=spent - paid if inputs else 0,
        size=size,
        input_count=len(inputs),
        output_count=len(outputs),
        spends=[parent.lower() for parent in spends],
        inputs=[(address, value) for address, value in inputs if address],
        outputs=[(address, value) for address, value in outputs if address],
    )


def batches(rows: Iterable[tuple[int, Transaction]]) -> Iterator[pa.Table]:
    """Transactions, each with its place in its file, as columns."""
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH)):
        columns = {
            name: pa.array([tx[at] for _, tx in batch], SCHEMAS["chain"][name])
            for at, name in enumerate(Transaction._fields)
        }
        yield pa.table({**columns, "line": [line for line, _ in batch]})


def stage(tables: Tables, file: str, rows: Iterable[pa.Table]) -> None:
    """Add batches of transactions, in memory that does not follow their number."""
    tables.given.setdefault("chain", file)
    [(usual,)] = tables.sql.execute("SELECT current_setting('memory_limit')").fetchall()
    recent = most = 0.0  # bytes in about the last BATCH rows, and the most that they have been
    tables.sql.begin()  # as one transaction, rows go to their place without a log
    try:
        for batch in rows:
            recent = recent * max(0, 1 - len(batch) / BATCH) + batch.nbytes
            # DuckDB holds on to what it has written until it meets its limit, and yet it needs
            # room for some thousand rows at once, however large they are.
            if recent > most:
                most = recent
                tables.sql.execute("SET memory_limit = ?", [f"{32 + 12 * most / 2**20:.0f}MiB"])
            tables.add("chain", file, batch)
    except BaseException:
        tables.sql.rollback()
        raise
    else:
        tables.sql.commit()
    finally:
        tables.sql.execute("SET memory_limit = ?", [usual])
