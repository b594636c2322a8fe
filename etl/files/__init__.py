"""Users' files, as they come, into the staged tables."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from cypher.errors import InputError
from etl.files import exports, layouts, rows, sheets
from etl.files.entries import Entry, entries
from etl.tables import Tables

log = logging.getLogger(__name__)

_TEXT = (".csv", ".tsv", ".txt", "")
# Elliptic++'s wallet tables are made from the labels and from the future.
_NEVER = r"^(wallets?_|addraddr|readme|licen[cs]e)"
_OURS = r"txs_|edgelist|classes|features|label|hash|cases|^result\."
_POINTER = "is a Git LFS pointer, not the data; run `git lfs pull`, or `txsift fetch`"
_NO_RECORD = "does not start with a transaction in JSON; remove what stands above the first"
_NO_HEADER = "has no header that names a column txId or hash; add one (see docs/data.md)"


def read(path: Path, tables: Tables) -> None:
    """Stage a folder, a zip or a single file. Files that are plainly not ours are passed over."""
    read_all([path], tables)


def read_all(paths: Iterable[Path], tables: Tables) -> None:
    """Stage all that one load brings.

    Exports come last, so that what a hash list leaves out of them is never staged.
    """
    later: dict[Path, set[str]] = {}
    for path in paths:
        found = False
        for entry in entries(path):
            if _is_export(entry):
                later.setdefault(path, set()).add(entry.name)
            else:
                found |= _read_table(entry, tables)
        if not found and path not in later:
            cause = "holds no Elliptic file, hash list, table of labels or features, or export"
            raise InputError(path, None, cause)
    wanted = _listed(tables) if later else None
    for path, names in later.items():
        for entry in entries(path):
            if entry.name in names:
                exports.stage(entry, tables, wanted)
    if wanted is not None:
        log.info(
            "Taking from the exports only the %d hashes in %s. To take all, load them without it.",
            *(len(wanted), tables.given["hashes"]),
        )


def _listed(tables: Tables) -> set[str] | None:
    if "hashes" not in tables.given:
        return None
    return {hash for (hash,) in tables.sql.table("hashes").select("hash").fetchall()}


def _is_export(entry: Entry) -> bool:
    return (entry.chosen or entry.suffix in exports.SUFFIXES + _TEXT) and exports.recognise(entry)


def _read_table(entry: Entry, tables: Tables) -> bool:
    is_table = entry.chosen or entry.suffix in _TEXT
    is_data = is_table or entry.suffix in exports.SUFFIXES
    if entry.chosen or (is_data and not re.search(_NEVER, entry.basename)):
        lines = sheets.head(entry)
        other = _other_format(lines)
        if is_table and not other and (layout := layouts.recognise(entry, lines)):
            if layout.is_scores:
                log.info("Passed over %s: scores are results, never features", entry.name)
                return False
            rows.stage(layout, tables)
            return True
        named = re.search(_OURS if is_table else r"^transactions\.", entry.basename)
        if entry.chosen or named or other == _POINTER:
            cause = _NO_RECORD if entry.suffix in exports.SUFFIXES else _NO_HEADER
            raise InputError(entry.name, None, other or cause)
    log.info("Passed over %s", entry.name)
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
        return "is JSON without transactions' `inputs` and `outputs`; see docs/data.md"
    if start.startswith("PAR1"):
        return "is Parquet without transactions' `outputs`; save other tables as CSV"
    if "\0" in start:
        return "is not UTF-8 text; save it as CSV UTF-8"
    return None
