"""The row to which every explorer's and export's transactions are converted, and its checks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, NamedTuple

import msgspec
import pyarrow as pa

from cypher.investigate.coins import Input, Output
from etl.tables import SCHEMAS, Tables

COIN = 10**8
SUPPLY = 21_000_000 * COIN
GENESIS, YEAR_2106 = 1_231_006_505, 2**32
BATCH = 5_000
MAX_ADDRESS = 200
# Inputs, or outputs, of one transaction. A block has room for 111,111 of the smallest outputs.
MAX_COINS = 120_000
TOO_MANY_COINS = f"the transaction is over the limit of {MAX_COINS:,} inputs or outputs"
HASH = r"^[0-9a-fA-F]{64}$"

Hash = Annotated[str, msgspec.Meta(pattern=HASH, max_length=64)]
Address = Annotated[str, msgspec.Meta(max_length=MAX_ADDRESS)]
Size = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Height = Size

# These scripts have no address, though old nodes derive one from a bare public key.
TYPES_WITHOUT_ADDRESS = frozenset(("pubkey", "multisig", "nulldata", "nonstandard"))
# bitcoin-etl gives a script without an address a placeholder that starts like this.
PLACEHOLDER = "nonstandard"
# P2PKH, P2SH, P2WPKH, P2WSH and P2TR, in hexadecimal.
SCRIPT_WITH_ADDRESS = r"(?i)^(76a914.{40}88ac|a914.{40}87|0014.{40}|(00|51)20.{64})$"

_is_hash = re.compile(HASH).fullmatch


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
    inputs: list[Input]
    outputs: list[Output]
    height: int | None


class Unconfirmed(Transaction):
    """It is in no block yet, so it is never loaded. Its `time` is when it was fetched."""

    __slots__ = ()


def is_confirmed(name: str, tx: Transaction) -> bool:
    return not isinstance(tx, Unconfirmed)


class Header(NamedTuple):
    """A block without its transactions."""

    hash: str
    height: int
    time: int
    previous: str | None
    transaction_count: int | None


def real_address(
    script_type: str | None, addresses: Sequence[str], script_hex: str | None
) -> str | None:
    """The address that an output script pays to, or None if that kind of script has none.

    Raises ValueError if the script has an address and the source left it out. Deriving it would
    not be enough: such a source omits the inputs' addresses too, and an export has no script to
    derive those from.
    """
    address = addresses[0] if len(addresses) == 1 else ""
    if address and script_type not in TYPES_WITHOUT_ADDRESS and not address.startswith(PLACEHOLDER):
        return address
    if script_hex and re.match(SCRIPT_WITH_ADDRESS, script_hex):
        raise ValueError(
            f"the address of the standard script {script_hex} is missing, as happens when an "
            "exporter or explorer is older than its node (bitcoin-etl before 1.5.2); "
            "get the data again from a newer version"
        )
    return None


def transaction(
    hash: str,
    time: int,
    size: int | None,
    inputs: Sequence[Input],
    outputs: Sequence[Output],
    height: int | None = None,
) -> Transaction:
    """Build a row. A coinbase has no `inputs`. Raises ValueError for an impossible transaction."""
    if not GENESIS <= time < YEAR_2106:
        raise ValueError(f"the block time {time} is not a Bitcoin date in Unix seconds")
    if not outputs:
        raise ValueError("the transaction has no outputs")
    if max(len(inputs), len(outputs)) > MAX_COINS:
        raise ValueError(TOO_MANY_COINS)
    spends = [coin.parent for coin in inputs if coin.parent]
    for parent in spends:
        if not _is_hash(parent):
            raise ValueError(
                f"an input spends from {parent[:70]!r} ({len(parent):,} characters), "
                "which is not a hash of 64 hexadecimal digits"
            )
    if any(coin.value < 0 for side in (inputs, outputs) for coin in side):
        raise ValueError("an amount is negative")
    spent, paid = (sum(coin.value for coin in side) for side in (inputs, outputs))
    if max(spent, paid) > SUPPLY:
        raise ValueError("the amounts add up to more than 21 million BTC")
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
        inputs=[
            coin._replace(parent=coin.parent.lower() if coin.parent else None) for coin in inputs
        ],
        outputs=list(outputs),
        height=height,
    )


def batches(rows: Iterable[tuple[int, Transaction]]) -> Iterator[pa.Table]:
    """Turn pairs of a row number and a transaction into Arrow tables of BATCH rows."""
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH)):
        columns = {
            name: pa.array([tx[at] for _, tx in batch], SCHEMAS["chain"][name])
            for at, name in enumerate(Transaction._fields)
        }
        yield pa.table({**columns, "line": [line for line, _ in batch]})


def stage(tables: Tables, file: str, rows: Iterable[pa.Table]) -> None:
    """Add batches to the table `chain`, all or none. Memory use does not grow with their number."""
    tables.given.setdefault("chain", file)
    [(usual_limit,)] = tables.sql.execute("SELECT current_setting('memory_limit')").fetchall()
    recent = peak = 0.0  # the bytes in roughly the last BATCH rows, and the peak of that figure
    tables.sql.begin()  # within one transaction, DuckDB skips its write-ahead log for bulk inserts
    try:
        for batch in rows:
            recent = recent * max(0, 1 - len(batch) / BATCH) + batch.nbytes
            # DuckDB keeps written rows in memory until it reaches its limit, so keep the limit low.
            # It must still hold a few thousand rows at once, so scale it with the size of the rows.
            if recent > peak:
                peak = recent
                tables.sql.execute("SET memory_limit = ?", [f"{32 + 12 * peak / 2**20:.0f}MiB"])
            tables.add("chain", file, batch)
    except BaseException:
        tables.sql.rollback()
        raise
    else:
        tables.sql.commit()
    finally:
        tables.sql.execute("SET memory_limit = ?", [usual_limit])
