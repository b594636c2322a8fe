"""Exports with a transaction on each line or, as BigQuery's console saves them, in one array."""

from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress

import msgspec
import pyarrow as pa
import pyarrow.json

from cypher.errors import InputError
from etl import chain
from etl.files.entries import Entry
from etl.files.exports import columns, records

# The largest transaction that a block can hold takes about 25 MB as JSON.
MAX_RECORD = 128 * 2**20
BLOCK = 4 * 2**20


class _Heading(msgspec.Struct, gc=False):
    """Enough of a record to pass it over. bitcoin-etl's stream has blocks among transactions."""

    hash: str
    type: str | None = None


def _layout(number: pa.DataType) -> pyarrow.json.ParseOptions:
    text = pa.string()
    coin = {"value": number, "type": text, "addresses": pa.list_(text)}
    coins = pa.list_(pa.struct({**coin, "spent_transaction_hash": text}))
    fields = {"hash": text, "block_timestamp": number, "size": number, "is_coinbase": pa.bool_()}
    schema = pa.schema({**fields, "inputs": coins, "outputs": coins})
    return pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")


# BigQuery writes its numbers as strings.
_LAYOUTS = (_layout(pa.int64()), _layout(pa.string()))
_exported = msgspec.json.Decoder(records.Exported, strict=False).decode
_heading = msgspec.json.Decoder(_Heading).decode


def batches(entry: Entry, wanted: Container[str] | None) -> Iterator[pa.Table]:
    for block in _blocks(entry, wanted):
        quick = _at_once(block)
        yield from chain.batches(_one_by_one(entry, block)) if quick is None else [quick]


def _at_once(block: dict[int, str]) -> pa.Table | None:
    data = pa.py_buffer("\n".join(block.values()).encode())
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    for layout in _LAYOUTS:
        with suppress(pa.ArrowInvalid):
            batch = pyarrow.json.read_json(pa.BufferReader(data), reading, layout)
            return columns.rows(batch, list(block), aws=False)
    return None


def _one_by_one(entry: Entry, block: dict[int, str]) -> Iterator[tuple[int, chain.Transaction]]:
    for line, record in block.items():
        with _blamed(entry, line):
            if _heading(record).type != "block":
                yield line, records.transaction(_exported(record), aws=False)


def _blocks(entry: Entry, wanted: Container[str] | None) -> Iterator[dict[int, str]]:
    """The wanted records by their lines, some megabytes at a time."""
    block, size = {}, 0
    for line, record in _records(entry):
        if wanted is not None:
            with _blamed(entry, line):
                if _heading(record).hash.lower() not in wanted:
                    continue
        block[line] = record
        if (size := size + len(record)) > BLOCK:
            yield block
            block, size = {}, 0
    if block:
        yield block


def _records(entry: Entry) -> Iterator[tuple[int, str]]:
    with entry.text() as text:
        for line, record in enumerate(iter(lambda: text.readline(MAX_RECORD), ""), 1):
            if is_array := record.lstrip().startswith("["):
                record += text.read(MAX_RECORD - len(record))
            if len(record) == MAX_RECORD:
                cause = (
                    f"a line or array is over the limit of {MAX_RECORD // 2**20} MiB; "
                    "export JSON lines, one transaction a line"
                )
                raise InputError(entry.name, line, cause)
            if is_array:
                with _blamed(entry, None):
                    items = msgspec.json.decode(record, type=list[msgspec.Raw])
                yield from enumerate((bytes(item).decode() for item in items), line)
            elif not record.isspace():
                yield line, record


@contextmanager
def _blamed(entry: Entry, line: int | None) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise records.unusable(entry, line, error) from error
