"""Delimited text as batches of cells, each row with its number."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from cypher.errors import InputError
from etl.files.entries import Entry

MAX_COLUMNS = 10_000
MAX_LINE = 2**20
BLOCK = 8 * 2**20
DELIMITERS = ",;\t|"
HEAD_ROWS = 60
# A hash as people paste it: bare, after 0x, with an output's number, or in an explorer's link.
HASH_CELL = (
    r"(?i)^(?:\S*/(?:tx|txid|transactions?)/(?:[a-z]+/)?)?(?:0x)?([0-9a-f]{64})(?:[:/?#]\S*)?$"
)
_OPEN_QUOTE = 'a quote (") opens here and is not closed before the next row; close or delete it'

type _Parsed = tuple[pa.Table, list[pyarrow.csv.InvalidRow]]  # and the rows of another width


@dataclass(frozen=True)
class Column:
    """The cells of one column in one batch."""

    file: str
    name: str
    cells: pa.Array
    lines: NDArray[np.int64]

    def fault(self, bad: pa.Array, cause: str) -> InputError | None:
        """The error for the first cell where `bad` holds. `{}` in `cause` stands for that cell."""
        at = pc.index(bad, True).as_py()
        if at < 0:
            return None
        cell = repr(str(self.cells[at].as_py())[:80])
        return InputError(self.file, int(self.lines[at]), cause.replace("{}", cell))

    def refuse(self, bad: pa.Array, cause: str) -> None:
        if error := self.fault(bad, cause):
            raise error


@dataclass(frozen=True)
class Sheet:
    """Where a file's rows are: after `skip` lines, with one cell for each of `names`.

    `first_row` is the first one's number in a spreadsheet, where a heading may span lines.
    """

    entry: Entry
    delimiter: str
    skip: int
    first_row: int
    names: Sequence[str]

    def batches(self, numeric: Collection[int] = ()) -> Iterator[list[Column]]:
        """The rows that are not blank, in at least one batch.

        The `numeric` columns come as floats, which is quicker, until one of their cells is odd.
        """
        with self.entry.text() as text:
            for _ in range(self.skip):
                text.readline()
            first = self.first_row
            for table, ragged in self._parsed(_blocks(self.entry, text), numeric):
                numbers = np.arange(first, first + len(table) + len(ragged))
                lines = np.delete(numbers, [row.number - 1 for row in ragged])
                self._refuse_swallowed_rows(table, lines)
                self._refuse_ragged(ragged, first)
                first += len(numbers)
                if (blank := _blank_rows(table)).any():
                    table, lines = table.filter(~blank), lines[~blank]
                yield [
                    Column(self.entry.name, name, cells.combine_chunks(), lines)
                    for name, cells in zip(self.names, table.columns, strict=True)
                ]

    def _parsed(self, blocks: Iterator[str], numeric: Collection[int]) -> Iterator[_Parsed]:
        """Arrow parses one block while the one before is checked and the next is read."""
        with ThreadPoolExecutor(1) as pool:
            block = next(blocks, None)
            parsing = pool.submit(self._parse, block or "", numeric)
            while block is not None:
                following = next(blocks, None)
                try:
                    parsed = parsing.result()
                except pa.ArrowInvalid:
                    numeric = ()
                    parsed = self._parse(block, numeric)
                if (block := following) is not None:
                    parsing = pool.submit(self._parse, block, numeric)
                yield parsed

    def _parse(self, block: str, numeric: Collection[int]) -> _Parsed:
        keys = [str(at) for at in range(len(self.names))]
        types = dict.fromkeys(keys, pa.string()) | {keys[at]: pa.float64() for at in numeric}
        ragged = []

        def note(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        data = block.encode() or b"\n"
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=note,
            ),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], check_utf8=False),
        )
        return table, ragged

    def _refuse_swallowed_rows(self, table: pa.Table, lines: NDArray[np.int64]) -> None:
        """A quote that is never closed would make the rows below it part of one cell."""
        for cells in table.columns:
            if cells.type == pa.string():
                for at in pc.indices_nonzero(pc.match_substring(cells, "\n")).to_pylist():
                    if any(map(self._is_row, cells[at].as_py().split("\n")[1:])):
                        raise InputError(self.entry.name, int(lines[at]), _OPEN_QUOTE)

    def _is_row(self, line: str) -> bool:
        cells = [cell.strip(' "') for cell in line.split(self.delimiter)]
        named = cells[0].isdecimal() or any(re.match(HASH_CELL, cell) for cell in cells)
        return named and len(cells) >= len(self.names)

    def _refuse_ragged(self, ragged: list[pyarrow.csv.InvalidRow], first: int) -> None:
        for row in ragged:
            if row.text.strip(self.delimiter + ' \t"\xa0\x1a'):
                cause = (
                    f"has {row.actual_columns} cells where {row.expected_columns} are expected: "
                    "the row is truncated or damaged; mend it, or get the file again"
                )
                cause = _OPEN_QUOTE if row.text.count('"') % 2 else cause
                raise InputError(self.entry.name, first + row.number - 1, cause)


def _blank_rows(table: pa.Table) -> NDArray[np.bool_]:
    blank = np.ones(len(table), bool)
    for cells in table.columns:
        is_text = cells.type == pa.string()
        empty = pc.equal(pc.utf8_trim_whitespace(cells), "") if is_text else pc.is_null(cells)
        blank &= empty.to_numpy()
        if not blank.any():
            break
    return blank


def _blocks(entry: Entry, text: IO[str]) -> Iterator[str]:
    """At least one block of whole lines. None ends inside a quoted cell."""
    while True:
        block = text.read(BLOCK)
        last = len(block) < BLOCK
        rest = [text.readline(MAX_LINE + 1)]
        quotes = block.count('"') + rest[0].count('"')
        # A lone quote inside a cell never closes, so the search is bounded.
        while quotes % 2 and len(rest) < 1000:
            rest.append(text.readline(MAX_LINE + 1))
            quotes += rest[-1].count('"')
        block += "".join(rest)
        _refuse_long_lines(entry, block)
        yield block
        if last:
            return


def _refuse_long_lines(entry: Entry, text: str) -> None:
    start = 0
    while len(text) - start > MAX_LINE:
        start = text.rfind("\n", start, start + MAX_LINE + 1) + 1
        if not start:
            cause = f"a line is longer than the limit of {MAX_LINE:,} characters"
            raise InputError(entry.name, None, cause)


def head(entry: Entry) -> list[str]:
    """The first lines, up to one that is too long."""
    lines: list[str] = []
    with entry.text() as text:
        while len(lines) < HEAD_ROWS and (line := text.readline(MAX_LINE + 1)):
            lines.append(line)
            if not line.endswith("\n"):
                break
    return lines


def split(entry: Entry, lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows of these lines, and the number of lines before each row and after the last."""
    for line in lines:
        _refuse_long_lines(entry, line)
    reader = csv.reader(lines, delimiter=delimiter)
    rows, before = [], [0]
    with suppress(csv.Error):  # a cell over the module's own limit; the rows above it will do
        for row in reader:
            rows.append([cell.strip() for cell in row])
            before.append(reader.line_num)
    return rows, before
