"""Delimited text as batches of cells, each row with its number."""

import csv
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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

type _Parsed = tuple[pa.Table, list[pyarrow.csv.InvalidRow]]  # and the rows of another width


@dataclass(frozen=True)
class Column:
    """The cells of one column in one batch."""

    file: str
    name: str
    cells: pa.Array
    lines: NDArray[np.int64]

    def refuse(self, bad: pa.Array, cause: str) -> None:
        """Stop at the first cell where `bad` holds. `{}` in `cause` stands for that cell."""
        at = pc.index(bad, True).as_py()
        if at >= 0:
            cell = repr(str(self.cells[at].as_py())[:80])
            raise InputError(self.file, int(self.lines[at]), cause.replace("{}", cell))


@dataclass(frozen=True)
class Sheet:
    """Where a file's rows are: after `skip` lines, with one cell for each of `names`."""

    entry: Entry
    delimiter: str
    skip: int
    names: Sequence[str]

    def batches(self, numeric: Collection[int] = ()) -> Iterator[list[Column]]:
        """The rows that are not blank, in at least one batch.

        The `numeric` columns come as floats, which is quicker, until one of their cells is odd.
        """
        with self.entry.text() as text:
            for _ in range(self.skip):
                text.readline()
            first = self.skip + 1
            for table, ragged in self._parsed(_blocks(self.entry, text), numeric):
                self._refuse_ragged(ragged, first)
                lines = np.arange(first, first + len(table) + len(ragged))
                first += len(lines)
                lines = np.delete(lines, [row.number - 1 for row in ragged])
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

    def _refuse_ragged(self, ragged: list[pyarrow.csv.InvalidRow], first: int) -> None:
        for row in ragged:
            if row.text.strip(self.delimiter + ' \t"\xa0\x1a'):
                cause = (
                    f"has {row.actual_columns} cells where {row.expected_columns} are expected: "
                    "the row is truncated or damaged; mend it, or get the file again"
                )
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
        rest = [text.readline(MAX_LINE)]
        if len(rest[0]) == MAX_LINE:
            cause = f"a line is longer than the limit of {MAX_LINE:,} characters"
            raise InputError(entry.name, None, cause)
        if '"' in block:
            quotes = block.count('"') + rest[0].count('"')
            # A lone quote inside a cell never closes, so the search is bounded.
            while quotes % 2 and len(rest) < 1000:
                rest.append(text.readline(MAX_LINE))
                quotes += rest[-1].count('"')
        yield block + "".join(rest)
        if last:
            return


def head(entry: Entry) -> list[str]:
    """The first lines."""
    with entry.text() as text:
        return [line for _ in range(HEAD_ROWS) if (line := text.readline(MAX_LINE))]


def split(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
    except csv.Error:
        return [line]
