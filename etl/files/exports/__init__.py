"""Bulk exports of transactions: bitcoin-etl's and BigQuery's JSON lines, and AWS's Parquet."""

import re
from collections.abc import Container

from etl import chain
from etl.files.entries import Entry
from etl.files.exports import json_lines, parquet
from etl.tables import Tables

SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")
_SNIFF = 2**20


def recognise(entry: Entry) -> bool:
    """Whether the file holds transactions, unlike the export of blocks that often lies by it."""
    if entry.suffix == ".parquet":
        return "outputs" in parquet.names(entry)
    with entry.text() as text:
        start = text.read(_SNIFF)
    return re.match(r"\s*[\[{]", start) is not None and (
        '"outputs"' in start or '"spent_transaction_hash"' in start
    )


def stage(entry: Entry, tables: Tables, wanted: Container[str] | None) -> None:
    """Stage the export's transactions, or only those whose hashes are `wanted`."""
    reader = parquet if entry.suffix == ".parquet" else json_lines
    chain.stage(tables, entry.name, reader.batches(entry, wanted))
