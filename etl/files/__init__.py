"""Users' files, as they come, into the staged tables."""

import re
from collections.abc import Iterable
from pathlib import Path

from cypher.errors import InputError, TxsiftError
from etl.files import exports, headers, layouts, rows, sheets, tags, workbooks
from etl.files.entries import Entry, entries
from etl.options import Kind
from etl.tables import PASSED_OVER, Tables, staged

_TEXT = (".csv", ".tsv", ".txt", "")
# Elliptic++'s tables of wallets are made from the labels and from later steps.
_NOT_INPUT = r"wallets_(features|classes)(_classes_combined)?\.|addraddr_|readme|licen[cs]e"
_NAMED_AS_INPUT = r"txs_|edgelist|classes|features|label|hash|cases|^result\.|^transactions\."
_POINTER = "is a Git LFS pointer, not the data; run `git lfs pull`, or `txsift fetch`"
_NOT_UTF8 = "is not UTF-8 text; save it as CSV UTF-8"
_NO_RECORD = "does not start with a transaction in JSON; remove what stands above the first"
_NO_HEADER = "has no header that names a column txId or hash; add one (see docs/reference/files.md)"
_NOTHING_TO_LOAD = {
    "scores": "holds txsift's scores; add a column `label` to load your verdicts",
    "ids": "has ids, but no column of labels, hashes or addresses",
}


def read_all(
    paths: Iterable[Path],
    tables: Tables,
    kind: Kind | None = None,
    only: Path | None = None,
    category: str | None = None,
    name: str | None = None,
    as_tags: bool = True,
) -> None:
    """Stage the files of one load: folders, archives or single files.

    `kind` says what every table is. Of an export, only the hashes that `only` lists are taken.
    `category` and `name` are for lists of addresses, which need neither unless they are `as_tags`.
    """
    wanted = _listed(only, tables.folder) if only else None
    for path in paths:
        names = {entry.name for entry in entries(path)}
        found = [
            _pass_over(entry, tables, "the enriched export beside it holds the same transactions")
            if _enriched(entry.name) in names
            else _read(entry, tables, kind, wanted)
            for entry in entries(path)
        ]
        if not any(found):
            cause = (
                "holds no Elliptic file, hash list, table of labels or features, list of "
                "addresses, or export"
            )
            raise InputError(path, None, cause)
    if (category or name) and not tables.lists:
        raise TxsiftError(
            "--category and --name are for lists of addresses, and this load has none"
        )
    if as_tags:
        tags.settle(tables, category, name)
    if only and "chain" not in tables.given:
        raise InputError(only, None, "--only selects from exports, and this load has none")


def _enriched(name: str) -> str:
    """bitcoin-etl leaves its first export, whose inputs lack amounts, beside one of this name."""
    folder, slash, file = name.rpartition("/")
    return f"{folder}{slash}enriched_{file}"


def _listed(path: Path, scratch: Path) -> set[str]:
    with staged(scratch) as tables:
        read_all([path], tables, "hashes")
        return set(tables.column("SELECT hash FROM hashes"))


def _read(entry: Entry, tables: Tables, kind: Kind | None, wanted: set[str] | None) -> bool:
    """Whether the file was staged. In a folder, one that is plainly not input is passed over."""
    if entry.name in tables.files:  # named twice, or by itself and in its folder
        return tables.files[entry.name].kind != PASSED_OVER
    readable = entry.suffix in (*_TEXT, *exports.SUFFIXES, *workbooks.SUFFIXES, *tags.SUFFIXES)
    if not entry.chosen and (not readable or re.match(_NOT_INPUT, entry.basename)):
        return _pass_over(entry, tables, "its name shows that it is not input")
    if entry.suffix in workbooks.SUFFIXES:
        table_kind = None if kind == "export" else kind
        found = [_read_table(sheet, tables, table_kind) for sheet in workbooks.sheets(entry)]
        if not any(found) and entry.chosen:
            raise InputError(entry.name, None, _NO_HEADER)
        return any(found)
    if (kind == "export" and entry.chosen) or exports.recognise(entry):
        report = tables.report(entry.name)
        report.skip(exports.stage(entry, tables, wanted), "not listed in the file of --only")
        if wanted is not None:
            tables.selections.add(entry.name)
        return True
    return _read_table(entry, tables, None if kind == "export" else kind)


def _read_table(entry: Entry, tables: Tables, kind: Kind | None) -> bool:
    if kind in (None, "tags") and tags.stage(entry, tables, asked=kind == "tags"):
        return True
    if kind == "tags":
        if entry.chosen:
            raise InputError(entry.name, None, "lists no addresses")
        return _pass_over(entry, tables, "it lists no addresses")
    if entry.suffix in tags.SUFFIXES and not entry.chosen:
        return _pass_over(entry, tables, "it is neither a TagPack nor one of OFAC's lists")
    lines = sheets.head(entry)
    fault = _other_format(lines)
    is_text = entry.chosen or entry.suffix not in exports.SUFFIXES
    layout = layouts.recognise(entry, lines, kind) if is_text and not fault else None
    if layout and layout.kind not in _NOTHING_TO_LOAD:
        rows.stage(layout, tables)
        return True
    if layout:
        fault = _NOTHING_TO_LOAD[layout.kind] + f". {rows.AS_FEATURES}" * layout.unused_numbers
    meant_as_input = (
        entry.chosen
        or fault == _POINTER
        or (fault == _NOT_UTF8 and entry.suffix in (".csv", ".tsv", ".txt"))
        or (is_text and not fault and headers.shows_data(lines))
        or (layout.kind == "ids" if layout else re.search(_NAMED_AS_INPUT, _stem(entry)))
    )
    fault = fault or (_NO_RECORD if entry.suffix in exports.SUFFIXES else _NO_HEADER)
    if meant_as_input:
        raise InputError(entry.name, None, fault)
    return _pass_over(entry, tables, f"it {fault.partition(';')[0]}")


def _stem(entry: Entry) -> str:
    """A sheet's own name: a workbook of labels may hold other sheets too."""
    return entry.basename.rpartition(" [")[2]


def _pass_over(entry: Entry, tables: Tables, reason: str) -> bool:
    report = tables.report(entry.name)
    report.kind, report.notes = PASSED_OVER, [f"{reason[0].upper()}{reason[1:]}."]
    return False


def _other_format(lines: list[str]) -> str | None:
    """What a file is, where its start shows that it is no table."""
    start = "".join(lines).strip()
    if not start:
        return "is empty"
    if start.startswith("version https://git-lfs"):
        return _POINTER
    if re.match(r"<(!doctype|html)", start, re.IGNORECASE):
        return "is a web page, not the data; download the file itself"
    if re.match(r'\{\s*"|\[\s*[{\]]', start):
        return "is JSON without transactions' `inputs` and `outputs`; see docs/reference/files.md"
    if start.startswith("PAR1"):
        return "is Parquet without transactions' `outputs`; save other tables as CSV"
    if "\0" in start:
        return _NOT_UTF8
    return None
