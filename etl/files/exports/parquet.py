"""Exports as Parquet: AWS's public blockchain data, or BigQuery's table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import IO

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cypher.errors import InputError
from etl import chain
from etl.files.entries import Entry
from etl.files.exports import columns, parquet_limits, records
from etl.files.exports.records import HashFilter


def column_names(entry: Entry) -> list[str]:
    with _opened(entry) as stream:
        return list(pq.ParquetFile(stream).schema_arrow.names)


def batches(entry: Entry, only: HashFilter | None) -> Iterator[pa.Table]:
    with _opened(entry) as stream:
        file = pq.ParquetFile(stream, **parquet_limits.STREAMING)
        used = [column.path for column in file.schema if _is_used(column.path.split("."))]
        if "hash" not in used:
            raise InputError(entry.name, None, "has no column `hash`; export it again with one")
        used = parquet_limits.check(entry, stream, file.metadata, used)
        aws, first = _is_aws(file.schema), 1
        for read in file.iter_batches(chain.BATCH, columns=used, use_threads=False):
            batch, lines = pa.table(read), list(range(first, first + len(read)))
            first += len(read)
            if only:
                keep = [only.keeps(str(hash)) for hash in batch["hash"].to_pylist()]
                batch, lines = batch.filter(keep), list(compress(lines, keep))
            fast = columns.rows(batch, lines, aws) if lines else None
            slow = chain.batches(_one_by_one(entry, batch, lines, aws))
            yield from slow if fast is None else [fast]


def _is_used(path: Sequence[str]) -> bool:
    """Whether to read a column. The inputs' scripts, which fill most of a file, are not needed."""
    if path[0] not in records.ExportedTransaction.__struct_fields__:
        return False
    if path[-1] == "script_hex":
        return path[0] == "outputs"
    return len(path) == 1 or not set(path).isdisjoint(records.ExportedCoin.__struct_fields__)


def _is_aws(schema: pq.ParquetSchema) -> bool:
    """AWS writes amounts as doubles and no `addresses`. Its `address` column may be absent."""
    coins = [column for column in schema if column.path.startswith(("inputs.", "outputs."))]
    has_list = any("addresses" in column.path.split(".") for column in coins)
    amounts = {column.physical_type for column in coins if column.name == "value"}
    return "DOUBLE" in amounts and not has_list


def _one_by_one(
    entry: Entry, batch: pa.Table, lines: Sequence[int], aws: bool
) -> Iterator[tuple[int, chain.Transaction]]:
    # Checked first, since as Python objects too many coins would fill the memory.
    for column in batch.columns:
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            too_many = pc.greater(pc.list_value_length(column), chain.MAX_COINS)
            if (at := pc.index(too_many, True).as_py()) >= 0:
                raise InputError(entry.name, lines[at], chain.TOO_MANY_COINS)
    for line, record in zip(lines, batch.to_pylist(), strict=True):
        try:
            exported = msgspec.convert(record, records.ExportedTransaction, strict=False)
            yield line, records.transaction(exported, aws)
        except (ValueError, msgspec.ValidationError) as error:
            raise records.input_error(entry, line, error) from error


@contextmanager
def _opened(entry: Entry) -> Iterator[IO[bytes]]:
    with entry.open() as stream:
        try:
            yield stream
        except (pa.ArrowException, OSError) as error:
            raise records.input_error(entry, None, error) from error
