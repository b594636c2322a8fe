"""Exports with a transaction on each line or, as BigQuery's console saves them, in one array."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated

import msgspec
import pyarrow as pa
import pyarrow.json

from cypher.errors import InputError
from cypher.support.threads import each_step
from etl import chain
from etl.files.entries import Entry
from etl.files.exports import columns, records
from etl.files.exports.records import HashFilter

# The largest transaction that a block can hold takes about 25 MB and a million values as JSON.
MAX_RECORD = 128 * 2**20
MAX_VALUES = 2_000_000
CHUNK = 4 * 2**20  # characters that are parsed at once


class _Identity(msgspec.Struct, gc=False):
    """Enough of a record to decide whether to skip it. bitcoin-etl's stream also has blocks."""

    hash: Annotated[str, msgspec.Meta(min_length=64, max_length=64)]
    type: str | None = None


def _parse_options(number: pa.DataType) -> pyarrow.json.ParseOptions:
    text = pa.string()
    coin = {"value": number, "type": text, "addresses": pa.list_(text)}
    fields = {
        "hash": text,
        "block_timestamp": number,
        "block_number": number,
        "size": number,
        "is_coinbase": pa.bool_(),
        "inputs": pa.list_(
            pa.struct({**coin, "spent_transaction_hash": text, "spent_output_index": number})
        ),
        "outputs": pa.list_(pa.struct({**coin, "script_hex": text, "index": number})),
    }
    return pyarrow.json.ParseOptions(pa.schema(fields), unexpected_field_behavior="ignore")


# BigQuery writes its numbers as strings.
_PARSE_OPTIONS = (_parse_options(pa.int64()), _parse_options(pa.string()))
_decode_transaction = msgspec.json.Decoder(records.ExportedTransaction, strict=False).decode
_decode_identity = msgspec.json.Decoder(_Identity).decode


def batches(entry: Entry, only: HashFilter | None) -> Iterator[pa.Table]:
    converted = each_step(lambda chunk: (chunk, _as_columns(chunk)), _chunks(entry, only), 2)
    for chunk, fast in converted:
        yield from chain.batches(_one_by_one(entry, chunk)) if fast is None else [fast]


def _as_columns(chunk: dict[int, str]) -> pa.Table | None:
    data = pa.py_buffer("\n".join(chunk.values()).encode())
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    for parsing in _PARSE_OPTIONS:
        with suppress(pa.ArrowInvalid):
            batch = pyarrow.json.read_json(pa.BufferReader(data), reading, parsing)
            return columns.rows(batch, list(chunk), aws=False)
    return None


def _one_by_one(entry: Entry, chunk: dict[int, str]) -> Iterator[tuple[int, chain.Transaction]]:
    for line, record in chunk.items():
        with _naming_the_row(entry, line):
            if _decode_identity(record).type != "block":
                tx = _decode_transaction(record)
                records.refuse_amounts_in_btc(tx)
                yield line, records.transaction(tx, aws=False)


def _chunks(entry: Entry, only: HashFilter | None) -> Iterator[dict[int, str]]:
    """The wanted records by their row numbers, about CHUNK characters at a time."""
    chunk, size = {}, 0
    for line, record in _records(entry):
        # Parsed, a value as short as `{}` takes 30 times the memory of its text.
        if len(record) > MAX_VALUES and record.count(",") >= MAX_VALUES:
            cause = f"is over the limit of {MAX_VALUES:,} JSON values in one transaction"
            raise InputError(entry.name, line, cause)
        if only:
            with _naming_the_row(entry, line):
                identity = _decode_identity(record)
            if identity.type == "block" or not only.keeps(identity.hash):
                continue
        chunk[line] = record
        if (size := size + len(record)) > CHUNK:
            yield chunk
            chunk, size = {}, 0
    if chunk:
        yield chunk


def _records(entry: Entry) -> Iterator[tuple[int, str]]:
    with entry.text() as text:
        for line, record in enumerate(iter(partial(text.readline, MAX_RECORD + 1), ""), 1):
            if is_array := record.lstrip().startswith("["):
                record += text.read(MAX_RECORD + 1 - len(record))
            if len(record if record.isascii() else record.encode()) > MAX_RECORD:
                cause = (
                    f"a line or array is over the limit of {MAX_RECORD // 2**20} MiB; "
                    "export JSON lines, one transaction a line"
                )
                raise InputError(entry.name, line, cause)
            if is_array:
                yield from enumerate(_array_items(entry, record), 1)
            elif record == "{\n":
                cause = "a record spans several lines; put each on one line, as `jq -c .` does"
                raise InputError(entry.name, line, cause)
            elif not record.isspace():
                yield line, record


def _array_items(entry: Entry, array: str) -> Iterator[str]:
    try:
        # This stops at the first item that is no record, before millions of them are listed.
        msgspec.json.decode(array, type=list[_Identity])
    except (msgspec.DecodeError, RecursionError) as error:
        index = re.search(r"`\$\[(\d+)\]", str(error))
        raise records.input_error(entry, int(index[1]) + 1 if index else None, error) from error
    return (str(item, "utf-8") for item in msgspec.json.decode(array, type=list[msgspec.Raw]))


@contextmanager
def _naming_the_row(entry: Entry, line: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise records.input_error(entry, line, error) from error
