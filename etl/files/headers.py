"""Finding a table's separator and its header or, where it has none, what its columns hold."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from cypher.errors import InputError
from etl.files.cells import is_hash, is_number, plain
from etl.files.entries import Entry
from etl.files.labels import QUESTIONS, are_labels
from etl.files.sheets import DELIMITERS, MAX_COLUMNS, Sheet, split

type Rows = list[list[str]]

# Each role, and the pattern of its headings without case, spaces and punctuation.
_HEADINGS = {
    "id": "txids?|id|transactionid",
    "hash": "(txn?|transaction)?hash(es)?|transaction|tx",
    "step": "(time)?step",
    "label": "|".join(["class|labels?|verdict|decision|classification|groundtruth", *QUESTIONS]),
    "parent": "txid1",
    "child": "txid2",
    "input": "inputaddress",
    "output": "outputaddress",
    "known": "date|(date)?(known|label(l?ed)?|reported|decided|decision|verdict|review(ed)?"
    "|flagged|added)(date|on|at|since|from)?",
    "category": "category|typology",
    "source": "source",
    "author": "author|analyst|reviewer|investigator|(labell?ed|decided|reported|reviewed)?by",
    "note": ".*(notes?|comments?|remarks?)|reason",
}
# The published files' columns, for copies that have lost their header.
_PUBLISHED = {
    "addrtx": ["input_address", "txId"],
    "txaddr": ["txId", "output_address"],
    "edgelist": ["txId1", "txId2"],
    "classes": ["txId", "class"],
}


def role_of(heading: str) -> str | None:
    name = plain(heading)
    return next((role for role, form in _HEADINGS.items() if re.fullmatch(form, name)), None)


def find(entry: Entry, lines: list[str], name: str) -> tuple[Sheet, Rows, int] | None:
    """The sheet of a file that starts with `lines`, its first rows, and how many are a title.

    `name` is what says which published file it is. None if it is no table of transactions.
    """
    readings = {mark: split(entry, lines, mark) for mark in DELIMITERS}
    delimiter, (rows, before) = max(readings.items(), key=lambda one: _merit(one[1][0]))
    width = _width(rows)
    if width > MAX_COLUMNS:
        cause = f"has {width:,} columns, over the limit of {MAX_COLUMNS:,}"
        raise InputError(entry.name, None, cause)
    header = next((at for at, row in enumerate(rows) if _is_header(row, rows[at + 1 :])), None)
    data = next((at for at, row in enumerate(rows) if _is_data(row, width)), None)
    if header is not None:
        if data is not None and data < header:
            cause = f"looks like data, but stands above the header in row {header + 1}; move it"
            raise InputError(entry.name, data + 1, cause)
        top, start, names = header, header + 1, rows[header]
    elif data is not None:
        top, start = data, data + _is_pandas_header(rows[data], rows[data + 1 :])
        names = _supposed_header(name, rows[start:] or [rows[data]], width)
    else:
        return None
    sheet = Sheet(entry, delimiter, before[start], start + 1, names)
    return (sheet, rows[start:], sum(map(any, rows[:top]))) if names else None


def shows_data(lines: list[str]) -> bool:
    """Whether a file that is no table of transactions seems meant as input all the same."""
    rows = [[cell.strip('" \n') for cell in re.split(f"[{DELIMITERS}]", line)] for line in lines]
    has_labels = any(len(row) > 1 and "label" in _roles(row) for row in rows[:3])
    return has_labels or any(is_hash(cell) for row in rows for cell in row)


def mostly_hashes(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_hash, cells)) > sum(map(bool, cells))


def _roles(row: Sequence[str]) -> set[str]:
    return {role for cell in row if (role := role_of(cell))}


def _is_pandas_header(row: list[str], below: Rows) -> bool:
    """0,1,2,... A short one is data where ids are counted from 0, as the rows below then show."""
    long_ids = any(len(cells[0]) > 5 for cells in below if cells)
    return row == [str(n) for n in range(len(row))] and (len(row) > 3 or long_ids)


def _merit(rows: Rows) -> tuple[bool, bool, int]:
    """How well a separator fits. A header decides, since decimal commas split rows too."""
    width = _width(rows)
    filled = list(islice((row for row in rows if len(row) == width > 1 and any(row)), 3))
    has_header = any(_roles(row) and not _is_data(row, width) for row in filled)
    return has_header, any(is_hash(cell) for row in filled for cell in row), width


def _width(rows: Rows) -> int:
    """The commonest number of cells in a row; the larger of two equally common."""
    counts = Counter(len(row) for row in rows if any(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _is_header(row: list[str], below: Rows) -> bool:
    if (len(row) == 1 and _width(below) > 1) or any(map(_may_be_hash, row)):
        return False
    roles = _roles(row) if not (row and is_number(row[0])) else set()
    if roles & {"id", "hash"} or {"parent", "child"} <= roles:
        return True
    # Hashes are known by their look, whatever their heading.
    first = next((cells for cells in below if any(cells)), [])
    return bool(roles) and len(first) == len(row) and any(map(is_hash, first))


def _may_be_hash(cell: str) -> bool:
    """True of a mistyped hash too, so that its row is refused and not taken for a title."""
    return re.fullmatch(r"\S*[0-9a-fA-F]{32}\S*", cell) is not None


def _is_data(row: list[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    if any(map(_may_be_hash, filled)):
        return True
    if not filled or len(row) < width:
        return False
    if len(filled) > 2 and re.search(r"\d", filled[0]) and all(map(is_number, filled[1:])):
        return True  # an id such as tx-1, its step and its features
    # A title such as "Exported,2024" starts with a plain word, and an address does not.
    return (width > 1 and is_number(filled[0])) or (
        len(filled) > 1
        and is_number(filled[1])
        and re.fullmatch(r"\w*\d\w*", filled[0]) is not None
    )


def _supposed_header(name: str, rows: Rows, width: int) -> list[str]:
    row = rows[0]
    if "feature" in name:
        if is_hash(row[0]) or len(row) < 2:
            return []  # the user's own, whose columns need names
        # A separator at the end of every row makes no column.
        filled = len(row) - (not any(cells[-1] for cells in rows if cells))
        numbered = [f"feature_{n}" for n in range(1, filled - 1)]
        return ["txId", "Time step", *numbered, *[""] * (len(row) - filled)]
    for part, names in _PUBLISHED.items():
        if part in name and width == 2:
            return names
    columns = list(zip(*(cells for cells in rows if len(cells) == width), strict=True))
    hashes = [at for at, cells in enumerate(columns) if mostly_hashes(cells)]
    if len(hashes) != 1:
        return []
    names = [f"column {at + 1}" for at in range(width)]
    names[hashes[0]] = "hash"
    if width == 2 and hashes == [1] and not are_labels(list(columns[0])):
        names[0] = "txId"
    elif width == 2 and set(columns[1]) <= {"", "0", "1", "2", "3"}:
        names[1] = "label"
    return names
