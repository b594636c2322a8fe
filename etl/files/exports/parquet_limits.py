"""Checks a Parquet file against the limits before its rows are unpacked.

Parquet stores a repeated value once, in a dictionary, so a few kilobytes can unpack to gigabytes.
The footer gives the number of values in each column, and a dictionary gives the longest of them.
"""

from collections.abc import Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cypher.errors import InputError
from etl import chain
from etl.files.entries import Entry

# Without a buffer, Arrow reads a whole column of a row group at once.
STREAMING = {"buffer_size": 2**20, "pre_buffer": False}
# A longer script is valid. But scripts only serve a check, so a column that has one is not read.
_LONGEST_SCRIPT = 1_000
_VALUE_BYTES = 32  # the memory allowed for each value, apart from its text
_SAMPLE_ROWS = 64


def check(
    entry: Entry, stream: IO[bytes], metadata: pq.FileMetaData, columns: Sequence[str]
) -> list[str]:
    """Those of `columns` that are safe to read. Raises InputError if the file is past a limit."""
    chunks = [
        (group, chunk)
        for group in range(metadata.num_row_groups)
        for chunk in map(metadata.row_group(group).column, range(metadata.num_columns))
        if chunk.path_in_schema in columns
    ]
    size = sum(
        chunk.total_uncompressed_size + _VALUE_BYTES * chunk.num_values for _, chunk in chunks
    )
    _check_size(entry, size)
    encoded = pq.ParquetFile(stream, metadata=metadata, read_dictionary=columns, **STREAMING)
    safe = dict.fromkeys(columns)
    for group, chunk in chunks:
        path = chunk.path_in_schema
        if chunk.physical_type != "BYTE_ARRAY" or not _uses_dictionary(chunk) or path not in safe:
            continue
        longest, is_script = _longest_in_dictionary(encoded, group, path), "script_hex" in path
        if is_script and longest > _LONGEST_SCRIPT:
            del safe[path]
        elif not is_script and longest > chain.MAX_ADDRESS:
            raise InputError(
                entry.name,
                _first_row_past_limit(encoded, group, path),
                f"a value of {longest:,} characters in `{path}` is over the limit of "
                f"{chain.MAX_ADDRESS} characters",
            )
        else:
            size += longest * chunk.num_values
            _check_size(entry, size)
    return list(safe)


def _check_size(entry: Entry, size: int) -> None:
    if size > entry.limit:
        raise entry.too_large("save it as JSON lines")
    entry.unpacks_to(size)


def _uses_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    return any(name.endswith("_DICTIONARY") for name in chunk.encodings)


def _longest_in_dictionary(file: pq.ParquetFile, group: int, path: str) -> int:
    """Arrow gives a row group's whole dictionary with the first batch that has a value."""
    for batch in file.iter_batches(_SAMPLE_ROWS, [group], [path], use_threads=False):
        values, _ = _flatten(batch.column(0))
        if pa.types.is_dictionary(values.type) and len(values.dictionary):
            return int(pc.max(pc.binary_length(values.dictionary)).as_py())
    return 0


def _first_row_past_limit(file: pq.ParquetFile, group: int, path: str) -> int | None:
    first = 1 + sum(file.metadata.row_group(earlier).num_rows for earlier in range(group))
    for batch in file.iter_batches(chain.BATCH, [group], [path], use_threads=False):
        values, rows = _flatten(batch.column(0))
        too_long = pc.greater(pc.binary_length(values.dictionary), chain.MAX_ADDRESS)
        if len(found := rows.filter(too_long.take(values.indices))):
            return int(first + found[0].as_py())
        first += len(batch)
    return None


def _flatten(column: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The innermost values of a column of nested lists and structs, and the row of each."""
    rows = pa.array(range(len(column)))
    while column.type.num_fields:
        if pa.types.is_struct(column.type):
            column = pc.struct_field(column, 0)
        else:
            column, rows = pc.list_flatten(column), rows.take(pc.list_parent_indices(column))
    return column, rows
