"""Blocks as `getblock HASH 3` gives them: one or more in a file, each indented or on one line."""

import re
from collections.abc import Iterator
from functools import partial

import msgspec
import pyarrow as pa

from cypher.errors import InputError
from etl import chain, core_json
from etl.files.entries import Entry
from etl.files.exports import records
from etl.files.exports.json_lines import MAX_RECORD, MAX_VALUES
from etl.files.exports.records import HashFilter

MARK = re.compile(r'\s*\{.{0,5000}?"(tx"\s*:\s*\[|merkleroot")', re.DOTALL)  # at a file's start


class _Reply(msgspec.Struct):
    """What a node's JSON-RPC puts around a block."""

    result: msgspec.Raw = msgspec.Raw()


def batches(entry: Entry, only: HashFilter | None) -> Iterator[pa.Table]:
    """A transaction's row is its position among all those of the file."""
    numbered = enumerate((tx for line, text in _texts(entry) for tx in _rows(entry, line, text)), 1)
    return chain.batches((at, tx) for at, tx in numbered if not only or only.keeps(tx.hash))


def _rows(entry: Entry, line: int, text: str) -> list[chain.Transaction]:
    try:
        if text.count(",") >= MAX_VALUES:
            raise ValueError(f"the block is over the limit of {MAX_VALUES:,} JSON values")
        inner = msgspec.json.decode(text, type=_Reply).result
        block = msgspec.json.decode(inner if len(inner) else text, type=core_json.Block)
        if block.confirmations == -1:
            raise ValueError(f"block {block.hash} is not in the best chain; leave it out")
        return block.rows()
    except core_json.NoPrevout:
        cause = "the block lacks what its inputs spend; save it with `getblock HASH 3`"
        raise InputError(entry.name, line, cause) from None
    except msgspec.ValidationError as error:
        cause = f"is not a block as `getblock HASH 3` gives it ({error})"
        raise InputError(entry.name, line, cause) from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise records.input_error(entry, line, error) from error


def _texts(entry: Entry) -> Iterator[tuple[int, str]]:
    """Each block, with its first line. One that is indented ends at a `}` that is not."""
    lines: list[str] = []
    first = size = 0
    with entry.text() as text:
        for number, line in enumerate(iter(partial(text.readline, MAX_RECORD + 1), ""), 1):
            if line.isspace():
                continue
            first, size = first if lines else number, size + len(line)
            if size > MAX_RECORD:
                cause = f"a block is over the limit of {MAX_RECORD // 2**20} MiB"
                raise InputError(entry.name, first, cause)
            lines.append(line)
            if line.rstrip() == "}" or (len(lines) == 1 and line.rstrip().endswith("}")):
                yield first, "".join(lines)
                lines, size = [], 0
    if lines:
        yield first, "".join(lines)
