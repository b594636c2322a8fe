"""What cells mean: ids, hashes, addresses, steps and numbers, however they were saved."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cypher.errors import InputError
from etl.chain import HASH
from etl.files.sheets import HASH_CELL, Column

MAX_ID, MAX_NOTE = 200, 100_000
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
_SCIENTIFIC = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d\d?$"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_QUANTITY = r"[-+(\u2212$\u20ac\u00a3\u20bf ]*\d[\d.,'\s]*\D{0,8}"
# Digits in groups, where the cell itself shows which mark is the decimal one: the mark to drop.
_GROUPED = {
    r"^[+-]?\d{1,3}([ ']\d{3})+([.,]\d+)?$": "[ ']",
    r"^[+-]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})$": ",",
    r"^[+-]?\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})$": r"\.",
}
_NONE = pa.scalar(None, pa.string())


def plain(name: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def is_number(cell: str) -> bool:
    return re.match(_NUMBER, re.sub(r"[,\s]", "", cell)) is not None


def is_quantity(cell: str) -> bool:
    """Whether a number is meant, even with a unit beside it. A date or a reference is not one."""
    return is_number(cell) or re.fullmatch(_QUANTITY, cell) is not None


def is_hash(cell: str) -> bool:
    return re.match(HASH_CELL, cell) is not None


def key_of(text: str) -> str:
    """The id or the hash that a user typed or pasted."""
    found = re.match(HASH_CELL, text.strip())
    return found[1].lower() if found else text.strip()


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _blank(cells: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(cells), pa.array(BLANKS))


def _text(column: Column, what: str) -> pa.Array:
    cells = pc.utf8_trim_whitespace(column.cells)
    column.refuse(pc.equal(cells, ""), f"the {what} is blank; fill it in or delete the row")
    too_long = pc.greater(pc.binary_length(cells), MAX_ID)
    column.refuse(too_long, f"the {what} {{}} is longer than the limit of {MAX_ID} characters")
    broken = pc.match_substring(cells, "\ufffd")
    column.refuse(broken, f"the {what} {{}} is not UTF-8; save the file as CSV UTF-8")
    return cells


def ids(column: Column) -> pa.Array:
    """Opaque strings, with what a spreadsheet does to numbers undone and hashes in lower case."""
    cells = _text(column, "id")
    if pc.all(pc.ascii_is_decimal(cells), min_count=0).as_py():
        return cells
    cells = pc.utf8_normalize(cells, "NFKC")
    no_id = pc.or_(_blank(cells), _matches(cells, r"(?i)^((grand )?total|sum|#.+[!?])$"))
    column.refuse(no_id, "{} is not a transaction's id; fill it in or delete the row")
    scientific = _matches(cells, _SCIENTIFIC)
    if pc.any(scientific).as_py():
        numbers = [Decimal(cell.replace(",", ".")) for cell in cells.filter(scientific).to_pylist()]
        exact = pa.array([f"{n:f}" if _has_every_digit(n) else None for n in numbers], pa.string())
        cells = pc.replace_with_mask(cells, scientific, exact)
        cause = "the id {} was rounded by a spreadsheet; export again with the ids as text"
        column.refuse(pc.is_null(cells), cause)
    grouped = _matches(cells, r"^[1-9]\d{0,2}(([, ']\d{3})+|(\.\d{3}){2,})$")
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, r"\D", ""), cells)
    cells = pc.replace_substring_regex(cells, r"^(\d+)[.,]0+$", r"\1")
    return pc.if_else(_matches(cells, HASH_CELL), _bare_hashes(cells), cells)


def _has_every_digit(number: Decimal) -> bool:
    return int(number.as_tuple().exponent) <= 0 and number < 2**53


def hashes(column: Column) -> pa.Array:
    cells = _text(column, "hash")
    cause = "{} is not a transaction hash, which has 64 hexadecimal digits"
    column.refuse(pc.invert(_matches(cells, HASH_CELL)), cause)
    return _bare_hashes(cells)


def _bare_hashes(cells: pa.Array) -> pa.Array:
    if not pc.all(_matches(cells, HASH), min_count=0).as_py():
        cells = pc.replace_substring_regex(cells, HASH_CELL, r"\1")
    return pc.ascii_lower(cells)


def optional(column: Column, read: Callable[[Column], pa.Array]) -> pa.Array:
    """`read` of the cells that are filled, and null for the blank ones."""
    filled = pc.invert(_blank(pc.utf8_trim_whitespace(column.cells)))
    lines = column.lines[filled.to_numpy(zero_copy_only=False)]
    values = read(Column(column.file, column.name, column.cells.filter(filled), lines))
    return pc.replace_with_mask(pa.nulls(len(filled), values.type), filled, values)


def texts(column: Column) -> pa.Array:
    """Free text, such as a note."""
    cells = pc.utf8_trim_whitespace(column.cells)
    too_long = pc.greater(pc.utf8_length(cells), MAX_NOTE)
    column.refuse(too_long, f"{{}} is longer than the limit of {MAX_NOTE:,} characters")
    return cells


def addresses(column: Column) -> pa.Array:
    cells = _text(column, "address")
    # A bech32 address is the same in capitals, as QR codes have it.
    if pc.any(capitals := pc.starts_with(cells, "BC1")).as_py():
        cells = pc.if_else(capitals, pc.ascii_lower(cells), cells)
    return cells


def steps(column: Column) -> pa.Array:
    cells = ids(Column(column.file, column.name, _text(column, "time step"), column.lines))
    column.refuse(
        pc.invert(_matches(cells, r"^\d{1,9}$")),
        "the time step {} is not a whole number; a table of features with no steps needs a header",
    )
    return cells.cast(pa.int64())


class Numbers:
    """Reads one file's numeric columns, which have a decimal point or a decimal comma."""

    def __init__(self, delimiter: str) -> None:
        self.comma: bool | None = None
        # Semicolons come from countries where 12.500 is twelve thousand five hundred.
        self.point_may_group = delimiter == ";"
        self.doubt: InputError | None = None

    def finish(self) -> None:
        if self.doubt and self.point_may_group:
            raise self.doubt

    def read(self, columns: Sequence[Column], rows: int) -> NDArray[np.float64]:
        """A matrix with NaN where blank."""
        if self.comma is None and rows:
            self.comma = _decimal_comma(columns)
        values = np.empty((len(columns), rows))
        for at, column in enumerate(columns):
            values[at] = self._column(column).to_numpy(zero_copy_only=False)
            # The models compute in single precision.
            if (huge := np.abs(values[at]) > np.finfo(np.float32).max).any():
                cause = f"{{}} in column {column.name!r} is infinite or too large; leave it blank"
                column.refuse(pa.array(huge), cause)
        return values.T

    def _column(self, column: Column) -> pa.Array:
        if self.point_may_group and not self.comma:
            self._look_at_points(column)
        if not self.comma:
            try:
                return column.cells.cast(pa.float64())
            except pa.ArrowInvalid:
                pass
        cells = _ungrouped(column.cells)
        cells = pc.if_else(_blank(cells), _NONE, cells)
        where = f"{{}} in column {column.name!r}"
        if self.comma:
            cause = f"{where} has a point, and other numbers a decimal comma; use one of them"
            column.refuse(pc.match_substring(cells, "."), cause)
            cells = pc.replace_substring(cells, ",", ".")
        cause = f"{where} is not a plain number; write it like 1234.5, or leave it blank"
        column.refuse(pc.invert(_matches(cells, _NUMBER)), cause)
        return cells.cast(pa.float64())

    def _look_at_points(self, column: Column) -> None:
        """Note the first number whose point may group thousands, or any whose point cannot."""
        cells = _ungrouped(column.cells)
        either = _matches(cells, r"^[+-]?[1-9]\d{0,2}\.\d{3}$")
        if pc.any(pc.and_not(pc.match_substring(cells, "."), either)).as_py():
            self.point_may_group = False
        self.doubt = self.doubt or column.fault(
            either,
            f"{{}} in column {column.name!r} can be read two ways, as the point may mark decimals "
            "or thousands; save the file with commas between cells and no thousands marks",
        )


def _ungrouped(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
    if pc.any(_matches(cells, "|".join(_GROUPED))).as_py():
        for pattern, mark in _GROUPED.items():
            bare = pc.replace_substring_regex(cells, mark, "")
            cells = pc.if_else(_matches(cells, pattern), bare, cells)
    return cells


def _decimal_comma(columns: Sequence[Column]) -> bool:
    """Whether some comma cannot be a thousands separator, as that of 1,234 could."""
    pattern = r"^\s*\D?(0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))([eE][+-]?\d+)?\s*$"
    texts = [column.cells for column in columns if column.cells.type == pa.string()]
    return any(pc.any(_matches(_ungrouped(cells), pattern)).as_py() for cells in texts)
