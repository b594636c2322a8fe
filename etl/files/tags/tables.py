"""A plain list of addresses, or a table with a column of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

from cypher.errors import InputError
from cypher.investigate.categories import category_of
from cypher.support.words import counted
from etl import addresses
from etl.files import headers, sheets
from etl.files.cells import is_hash, plain
from etl.files.entries import Entry
from etl.files.sheets import Sheet
from etl.files.tags.record import Record
from etl.load_result import FileReport

_HEADINGS = {
    "currency": "currency|coin|chain|blockchain|network|asset",
    "category": "category|abuse|abusetype|type|typology|class",
    "name": "name|label|owner|entity|actor|family|tag",
    "reference": "reference|source|url",
    "known": "lastmod|createdat|listed(on)?|datelisted",
}
_OF_TRANSACTIONS = {"hash", "parent", "input", "output"}


@dataclass(frozen=True)
class AddressTable:
    """`columns` has the position of each field of a Record that the table gives."""

    sheet: Sheet
    columns: dict[str, int]
    title_rows: int

    def records(self) -> Iterator[Record]:
        for batch in self.sheet.batches():
            given = {name: batch[at].cells.to_pylist() for name, at in self.columns.items()}
            fields = (given.get(name, repeat("")) for name in Record._fields[1:])
            for record in map(Record, batch[0].lines.tolist(), *fields, strict=False):
                if not record.address.lstrip().startswith("#"):
                    yield record

    def describe(self, report: FileReport) -> None:
        names = self.sheet.names
        report.columns = {names[at]: name for name, at in self.columns.items()}
        report.unused_columns = [name for name in names if name and name not in report.columns]
        if self.title_rows:
            report.notes.append(f"Took {counted(self.title_rows, 'row')} at the top for a title.")


def recognise(entry: Entry, asked: bool) -> AddressTable | None:
    """Unless `asked`, a table that names transactions is left to the other readers."""
    lines = sheets.head(entry)
    readings = {mark: sheets.split(entry, lines, mark) for mark in sheets.DELIMITERS}
    delimiter, (rows, before) = max(readings.items(), key=lambda one: _merit(one[1][0]))
    first = next((at for at, row in enumerate(rows) if _addresses(row)), None)
    if first is None:
        return None
    data = rows[first]
    above = [at for at in range(first) if any(rows[at]) and len(rows[at]) == len(data)]
    header = next((at for at in reversed(above) if _is_header(rows[at])), None)
    names = [f"column {at + 1}" for at in range(len(data))] if header is None else rows[header]
    start = first if header is None else header + 1
    below = [row for row in rows[start:] if len(row) == len(data) and any(row)]
    roles = {"hash" if plain(name) == "txid" else headers.role_of(name) for name in names}
    if not asked:
        names_transactions = roles & _OF_TRANSACTIONS or any(
            is_hash(c) for row in below for c in row
        )
        if names_transactions or re.search("edgelist|features|addrtx|txaddr", entry.basename):
            return None
        if not any(addresses.is_bitcoin(addresses.bare(cell)) for row in below for cell in row):
            return None
    candidates = _addresses(data)
    named = [at for at in candidates if "addr" in plain(names[at])] or candidates
    if len(named) > 1:
        both = " and ".join(repr(names[at]) for at in named[:2])
        raise InputError(entry.name, first + 1, f"both {both} hold addresses; keep one")
    columns = {"address": named[0]}
    for at, name in enumerate(names):
        words = [row[at] for row in below if row[at]]
        role = "known" if headers.role_of(name) == "known" else None
        role = next((r for r, form in _HEADINGS.items() if re.fullmatch(form, plain(name))), role)
        is_unclear = header is None or plain(name) in ("label", "tag")
        if is_unclear and words and all(map(category_of, words)):
            role = "category"
        elif header is None and not any(re.fullmatch(r"[\d.,/ :-]+", word) for word in words):
            role = "name"
        if role and at != named[0]:
            columns.setdefault(role, at)
    title_rows = sum(map(any, rows[: first if header is None else header]))
    return AddressTable(
        Sheet(entry, delimiter, before[start], start + 1, names), columns, title_rows
    )


def _addresses(row: list[str]) -> list[int]:
    found = [at for at, cell in enumerate(row) if addresses.is_like_any(addresses.bare(cell))]
    return [at for at in found if "//" not in row[at]] or found


def _merit(rows: list[list[str]]) -> tuple[int, int]:
    found = [row for row in rows if _addresses(row)]
    return len(found), sum(map(len, found))


def _is_header(row: list[str]) -> bool:
    forms = "|".join([r".*addr.*|wallet", *_HEADINGS.values()])
    return any(re.fullmatch(forms, plain(cell)) and len(cell) < 30 for cell in row) and not row[
        0
    ].startswith("#")
