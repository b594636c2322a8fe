"""Recognising a table by its header or, where it has none, by its name and first rows."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from cypher.errors import InputError
from etl.chain import HASH
from etl.files.cells import BLANKS, ILLICIT, LICIT, is_number, is_quantity, plain
from etl.files.entries import Entry
from etl.files.sheets import DELIMITERS, MAX_COLUMNS, MAX_LINE, Sheet, split

log = logging.getLogger(__name__)

_LABELLED = (*ILLICIT, *LICIT)
HEADINGS = {
    "id": ("txid", "id", "transactionid", "txids"),
    "hash": ("hash", "txhash", "transaction", "transactionhash", "tx", "hashes", "txnhash"),
    "step": ("timestep", "step"),
    "label": ("class", "label", "labels", *_LABELLED, *(f"is{word}" for word in _LABELLED)),
    "source": ("txid1",),
    "target": ("txid2",),
    "input": ("inputaddress",),
    "output": ("outputaddress",),
}
_ROLES = {heading: role for role, headings in HEADINGS.items() for heading in headings}

# The published files' columns, for copies that have lost their header.
_PUBLISHED = {
    "addrtx": ("input_address", "txId"),
    "txaddr": ("txId", "output_address"),
    "edgelist": ("txId1", "txId2"),
    "classes": ("txId", "class"),
    "features": ("txId", "Time step"),
}
_NUMBERED = r"(local|agg|aggregated?|trans|tx)?(features?|feat|f|v|x|col|column)?\d+"


@dataclass
class Layout:
    """A sheet, the column that plays each role in HEADINGS, and the feature columns by name."""

    sheet: Sheet
    roles: dict[str, int]
    features: dict[str, int] = field(default_factory=dict)

    @property
    def is_scores(self) -> bool:
        """Whether txsift wrote the file. As features, its scores would carry the labels."""
        return list(self.sheet.names[:4]) == ["id", "step", "score", "alert"]


def recognise(entry: Entry, lines: list[str]) -> Layout | None:
    """The layout of a file that starts with `lines`, or None if it is no table of ours."""
    if any(len(line) == MAX_LINE for line in lines):
        cause = f"a line is longer than the limit of {MAX_LINE:,} characters"
        raise InputError(entry.name, None, cause)
    readings = {mark: [split(line, mark) for line in lines] for mark in DELIMITERS}
    delimiter, rows = max(readings.items(), key=lambda reading: _merit(reading[1]))
    width = _width(rows)
    if width > MAX_COLUMNS:
        cause = f"has {width:,} columns, over the limit of {MAX_COLUMNS:,}"
        raise InputError(entry.name, None, cause)
    for at, row in enumerate(rows):
        if _is_header(row, rows[at + 1 :]):
            return _layout(Sheet(entry, delimiter, at + 1, row), rows[at + 1 :])
        if _is_data(row, width):
            counting = _is_pandas_header(row, rows[at + 1 :])
            sample = rows[at + counting :]
            names = _supposed_header(entry, sample or [row])
            return _layout(Sheet(entry, delimiter, at + counting, names), sample) if names else None
    return None


def _is_pandas_header(row: list[str], below: list[list[str]]) -> bool:
    """0,1,2,... A short one is data where ids are counted from 0, as the rows below then show."""
    long_ids = any(len(cells[0]) > 5 for cells in below if cells)
    return row == [str(n) for n in range(len(row))] and (len(row) > 3 or long_ids)


def _merit(rows: list[list[str]]) -> tuple[bool, int]:
    """How well a separator fits. A header decides, since decimal commas split rows too."""
    width = _width(rows)
    filled = islice((row for row in rows if len(row) == width > 1 and any(row)), 3)
    return any(_named(row) - {None} and not _is_data(row, width) for row in filled), width


def _width(rows: list[list[str]]) -> int:
    """The commonest number of cells in a row; the larger of two equally common."""
    counts = Counter(len(row) for row in rows if any(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    roles = _named(row)
    if len(row) == 1 and _width(below) > 1:
        return False
    if roles & {"id", "hash"} or {"source", "target"} <= roles:
        return True
    # Hashes are known by their look, whatever their heading.
    return "label" in roles and any(re.match(HASH, cell) for r in below[:3] for cell in r)


def _is_data(row: list[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) >= min(width, 2) and any(is_number(c) or re.match(HASH, c) for c in filled)


def _supposed_header(entry: Entry, rows: list[list[str]]) -> list[str] | None:
    row = rows[0]
    published = next((names for key, names in _PUBLISHED.items() if key in entry.basename), None)
    if published == _PUBLISHED["features"]:
        if re.match(HASH, row[0]) or len(row) < 2:
            return None  # the user's own, whose columns need names
        # A separator at the end of every row makes no column.
        width = len(row) - (not any(cells[-1] for cells in rows if cells))
        numbered = [f"feature_{n}" for n in range(1, width - 1)]
        return [*published, *numbered, *[""] * (len(row) - width)]
    if published and len(row) == 2:
        return list(published)
    looks = ["hash" if re.match(HASH, cell) else "other" for cell in row]
    return {
        ("hash",): ["hash"],
        ("hash", "other"): ["hash", "label"],
        ("other", "hash"): ["txId", "hash"],
    }.get(tuple(looks))


def _layout(sheet: Sheet, rows: list[list[str]]) -> Layout:
    file, names = sheet.entry.name, sheet.names
    sample = [
        [row[at] for row in rows if len(row) == len(names) and row[at].lower() not in BLANKS]
        for at in range(len(names))
    ]
    hashlike = [2 * sum(bool(re.match(HASH, c)) for c in cells) > len(cells) for cells in sample]
    roles: dict[str, int] = {}
    others = []
    for at, name in enumerate(names):
        role = _ROLES.get(plain(name))
        if hashlike[at] and (role == "id" or not {"id", "hash"} & _named(names)):
            role = role if role in ("source", "target") else "hash"
        if role in roles:
            cause = f"both {names[roles[role]]!r} and {name!r} could give the {role}; keep one"
            raise InputError(file, sheet.skip, cause)
        if role:
            roles[role] = at
        elif not re.fullmatch(r"(unnamed\d+)?", plain(name)):  # not a saved index
            others.append(at)

    numeric = [at for at in others if 2 * sum(map(is_quantity, sample[at])) >= len(sample[at])]
    filled = any(sample[at] for at in numeric)
    # A number beside a label, such as a case number, often gives the label away.
    alone = len(roles) == 1 and (filled or "id" in roles)
    edges = roles.keys() & {"source", "input", "output"}
    if edges or not ("step" in roles or "feature" in sheet.entry.basename or alone):
        numeric = []
    if unused := [names[at] for at in others if at not in numeric]:
        hint = "Features are numbers, in a table of their own"
        log.info("%s: columns not used: %s. %s.", file, ", ".join(unused), hint)
    titles = _feature_names([names[at] for at in numeric], positional="step" in roles)
    if twice := [name for name, count in Counter(titles).items() if count > 1]:
        raise InputError(file, sheet.skip, f"two columns are called {twice[0]!r}; rename one")
    return Layout(sheet, roles, dict(zip(titles, numeric, strict=True)))


def _named(names: Sequence[str]) -> set[str | None]:
    return {_ROLES.get(plain(name)) for name in names}


def _feature_names(names: list[str], positional: bool) -> list[str]:
    """Elliptic's columns get the same names under any header that only numbers them, or none."""
    numbered = list(takewhile(lambda name: re.fullmatch(_NUMBERED, plain(name)), names))
    if positional and (numbered == names or plain(names[0]) == "localfeature1"):
        return [f"feature_{n + 1}" for n in range(len(numbered))] + names[len(numbered) :]
    return names
