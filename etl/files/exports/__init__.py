"""Bulk exports of transactions: bitcoin-etl's and BigQuery's JSON, AWS's Parquet, and blocks."""

import logging
import re
from collections.abc import Container, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from etl import chain
from etl.files.entries import Entry
from etl.files.exports import blocks, json_lines, parquet
from etl.files.exports.records import HashFilter
from etl.tables import Tables

log = logging.getLogger(__name__)

SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")
_SAMPLE = 2**20  # characters from the start of a file, by which it is recognised


def recognise(entry: Entry) -> bool:
    """Whether the file holds transactions. A list of blocks, often found beside it, does not."""
    if entry.suffix == ".parquet":
        return "outputs" in parquet.column_names(entry)
    start = _start(entry)
    return re.match(r"\s*[\[{]", start) is not None and (
        '"outputs"' in start
        or '"spent_transaction_hash"' in start
        or bool(blocks.MARK.match(start))
    )


def _start(entry: Entry) -> str:
    with entry.text() as text:
        return text.read(_SAMPLE)


def stage(entry: Entry, tables: Tables, wanted: Container[str] | None) -> int:
    """Stage the export's transactions, or only those whose lower-case hashes are `wanted`.

    Returns the number of transactions that were left out because they are not `wanted`. A staged
    row's `line` counts from 1: its line in JSON lines, or its position in an array or in Parquet.
    """
    if entry.suffix == ".parquet":
        read = parquet.batches
    else:
        read = blocks.batches if blocks.MARK.match(_start(entry)) else json_lines.batches
    only = None if wanted is None else HashFilter(wanted)
    chain.stage(tables, entry.name, _warn_if_no_address(entry, read(entry, only)))
    return only.left_out if only else 0


def _warn_if_no_address(entry: Entry, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Without scripts, an export that lost its addresses looks like one that has none to give."""
    count, has_address = 0, False
    for batch in batches:
        count += len(batch)
        has_address = has_address or any(
            pc.count(pc.struct_field(pc.list_flatten(batch[side]), "address")).as_py()
            for side in ("inputs", "outputs")
        )
        yield batch
    if count and not has_address:
        log.warning(
            "%s: none of the transactions read has an address. Unless they all pay to bare public "
            "keys, as in Bitcoin's first years, export them again with their addresses.",
            entry.name,
        )
