"""Exports as Parquet: AWS's public blockchain data, or BigQuery's table."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from cypher.errors import InputError
from etl import chain
from etl.files.entries import Entry
from etl.files.exports import columns, records


def names(entry: Entry) -> list[str]:
    with _opened(entry) as file:
        return list(file.schema_arrow.names)


def batches(entry: Entry, wanted: Container[str] | None) -> Iterator[pa.Table]:
    with _opened(entry) as file:
        paths = [column.path.split(".") for column in file.schema]
        # Scripts take most of the room, and are never unpacked.
        used = [
            ".".join(path)
            for path in paths
            if path[0] in records.Exported.__struct_fields__
            and (len(path) == 1 or set(path) & set(records.Coin.__struct_fields__))
        ]
        if "hash" not in used:
            raise InputError(entry.name, None, "has no column `hash`; export it again with one")
        aws, first = any(path[-1] == "address" for path in paths), 1
        for read in file.iter_batches(chain.BATCH, columns=used, use_threads=False):
            batch, lines = pa.table(read), list(range(first, first + len(read)))
            first += len(read)
            if wanted is not None:
                keep = [str(hash).lower() in wanted for hash in batch["hash"].to_pylist()]
                batch, lines = batch.filter(keep), list(compress(lines, keep))
            quick = columns.rows(batch, lines, aws) if lines else None
            slow = chain.batches(_one_by_one(entry, batch, lines, aws))
            yield from slow if quick is None else [quick]


def _one_by_one(
    entry: Entry, batch: pa.Table, lines: Sequence[int], aws: bool
) -> Iterator[tuple[int, chain.Transaction]]:
    for line, record in zip(lines, batch.to_pylist(), strict=True):
        try:
            exported = msgspec.convert(record, records.Exported, strict=False)
            yield line, records.transaction(exported, aws)
        except (ValueError, msgspec.ValidationError) as error:
            raise records.unusable(entry, line, error) from error


@contextmanager
def _opened(entry: Entry) -> Iterator[pq.ParquetFile]:
    with entry.open() as stream:
        try:
            # Without a buffer, Arrow reads a whole column of a row group at once.
            yield pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise records.unusable(entry, None, error) from error
