"""Bulk exports of transactions: bitcoin-etl's and BigQuery's JSON lines, and AWS's Parquet."""

import re
from collections.abc import Container, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from cypher.errors import InputError
from etl import chain
from etl.files.entries import Entry
from etl.tables import Tables

# The largest transaction that a block can hold takes about 25 MB as JSON.
MAX_RECORD = 128 * 2**20
SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")
_SNIFF = 2**20
_MILLISECONDS = 1000 * chain.GENESIS  # as pandas saves a time; no time in seconds comes near

Rows = Iterator[tuple[int, chain.Transaction]]


class _Coin(msgspec.Struct, gc=False):
    """An input or an output. A float holds every amount of satoshis exactly."""

    value: float | None = None
    type: str | None = None
    addresses: list[chain.Address] | None = None
    address: chain.Address | None = None  # in AWS's layout
    spent_transaction_hash: str | None = None


class _Exported(msgspec.Struct, gc=False):
    hash: chain.Hash
    block_timestamp: Any
    outputs: list[_Coin]
    inputs: list[_Coin] | None = None
    is_coinbase: bool | None = None
    size: chain.Size | None = None


class _Heading(msgspec.Struct, gc=False):
    """Enough of a record to pass it over. bitcoin-etl's stream has blocks among transactions."""

    hash: str
    type: str | None = None


# BigQuery writes its numbers as strings, which strict decoding would refuse.
_exported = msgspec.json.Decoder(_Exported, strict=False).decode
_heading = msgspec.json.Decoder(_Heading).decode


def recognise(entry: Entry) -> bool:
    """Whether the file holds transactions, unlike the export of blocks that often lies by it."""
    if entry.suffix == ".parquet":
        with entry.open() as stream:
            return "outputs" in _parquet(entry, stream).schema_arrow.names
    with entry.text() as text:
        start = text.read(_SNIFF)
    return re.match(r"\s*[\[{]", start) is not None and (
        '"outputs"' in start or '"spent_transaction_hash"' in start
    )


def stage(entry: Entry, tables: Tables, wanted: Container[str] | None) -> None:
    """Stage the export's transactions, or only those whose hashes are `wanted`."""
    rows = _parquet_rows if entry.suffix == ".parquet" else _json_rows
    chain.stage(tables, entry.name, rows(entry, wanted))


def _json_rows(entry: Entry, wanted: Container[str] | None) -> Rows:
    for line, record in _records(entry):
        try:
            if wanted is not None and _heading(record).hash.lower() not in wanted:
                continue
            try:
                exported = _exported(record)
            except msgspec.ValidationError:
                if _heading(record).type == "block":
                    continue
                raise
            yield line, _transaction(exported, aws=False)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise _unusable(entry, line, error) from error


def _records(entry: Entry) -> Iterator[tuple[int, str | msgspec.Raw]]:
    """The lines or, as BigQuery's console saves a small result, the items of one array."""
    with entry.text() as text:
        for line, record in enumerate(iter(lambda: text.readline(MAX_RECORD), ""), 1):
            is_array = record.lstrip().startswith("[")
            if is_array:
                record += text.read(MAX_RECORD - len(record))
            if len(record) == MAX_RECORD:
                cause = (
                    f"a line or array is over the limit of {MAX_RECORD // 2**20} MiB; "
                    "export JSON lines, one transaction a line"
                )
                raise InputError(entry.name, line, cause)
            if is_array:
                try:
                    yield from enumerate(msgspec.json.decode(record, type=list[msgspec.Raw]), line)
                except (msgspec.DecodeError, RecursionError) as error:
                    raise _unusable(entry, None, error) from error
            elif not record.isspace():
                yield line, record


def _parquet(entry: Entry, stream: IO[bytes]) -> pq.ParquetFile:
    try:
        # Without a buffer, Arrow reads a whole column of a row group at once.
        return pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise _unusable(entry, None, error) from error


def _parquet_rows(entry: Entry, wanted: Container[str] | None) -> Rows:
    with entry.open() as stream:
        file, line = _parquet(entry, stream), 0
        paths = [column.path.split(".") for column in file.schema]
        used = [
            ".".join(path)
            for path in paths
            if path[0] in _Exported.__struct_fields__
            and (len(path) == 1 or set(path) & set(_Coin.__struct_fields__))
        ]
        if "hash" not in used:
            raise InputError(entry.name, None, "has no column `hash`; export it again with one")
        aws = any(path[-1] == "address" for path in paths)
        try:
            for batch in file.iter_batches(chain.BATCH, columns=used, use_threads=False):
                hashes, first = batch["hash"].to_pylist(), line + 1
                kept = [
                    n for n, h in enumerate(hashes) if wanted is None or str(h).lower() in wanted
                ]
                records = batch.take(pa.array(kept, pa.int64())).to_pylist()
                for at, record in zip(kept, records, strict=True):
                    line = first + at
                    yield line, _transaction(msgspec.convert(record, _Exported, strict=False), aws)
                line = first + len(batch) - 1
        except (pa.ArrowException, OSError) as error:
            raise _unusable(entry, None, error) from error
        except (ValueError, msgspec.ValidationError) as error:
            raise _unusable(entry, line, error) from error


def _unusable(entry: Entry, line: int | None, error: Exception) -> InputError:
    cause = " ".join(str(error).split())
    if isinstance(error, msgspec.ValidationError):
        cause = f"is not an exported transaction ({cause}); see docs/data.md for the fields"
    elif type(error) is not ValueError:
        cause = f"is damaged or cut short ({cause}); export or download it again"
    return InputError(entry.name, line, cause)


def _transaction(tx: _Exported, aws: bool) -> chain.Transaction:
    if tx.inputs is None and not tx.is_coinbase:
        raise ValueError("the transaction has no `inputs`; export it again with them")
    inputs = [] if tx.is_coinbase else tx.inputs or []
    return chain.transaction(
        tx.hash,
        _seconds(tx.block_timestamp),
        tx.size,
        [coin.spent_transaction_hash for coin in inputs if coin.spent_transaction_hash],
        [_payment(coin, aws) for coin in inputs],
        [_payment(coin, aws) for coin in tx.outputs],
    )


def _payment(coin: _Coin, aws: bool) -> chain.Payment:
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


def _seconds(time: object) -> int:
    if isinstance(time, int):
        return time // 1000 if time > _MILLISECONDS else time
    if isinstance(time, datetime | str | float):
        return _parsed_seconds(time)
    raise ValueError("`block_timestamp` is not a time; export confirmed transactions only")


@lru_cache(maxsize=1024)
def _parsed_seconds(time: datetime | str | float) -> int:
    """Once for each block, as its transactions come together."""
    if not isinstance(time, datetime):
        if re.fullmatch(r"\d+(\.0+)?", str(time)):
            return int(float(time))
        try:
            time = datetime.fromisoformat(str(time).removesuffix("UTC").strip())
        except ValueError:
            cause = f"the block time {str(time)[:40]!r} is not like 2024-05-01 12:00:00 UTC"
            raise ValueError(cause) from None
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
