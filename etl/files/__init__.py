"""Users' files, as they come, into the staged tables."""

import logging
import re
from pathlib import Path

from cypher.errors import InputError
from etl.files import layouts, rows, sheets
from etl.files.entries import Entry, entries
from etl.tables import Tables

log = logging.getLogger(__name__)

_TEXT = (".csv", ".tsv", ".txt", "")
# Elliptic++'s wallet tables are made from the labels and from the future.
_NEVER = r"^(wallets?_|addraddr|readme|licen[cs]e)"
_OURS = r"txs_|edgelist|classes|features|label|hash|cases|^result\."


def read(path: Path, tables: Tables) -> None:
    """Stage a folder, a zip or a single file. Files that are plainly not ours are passed over."""
    understood = [_read(entry, tables) for entry in entries(path)]
    if not any(understood):
        cause = "holds no Elliptic file, hash list, table of labels or features, or export"
        raise InputError(path, None, cause)


def _read(entry: Entry, tables: Tables) -> bool:
    if entry.chosen or (entry.suffix in _TEXT and not re.search(_NEVER, entry.basename)):
        lines = sheets.head(entry)
        if layout := layouts.recognise(entry, lines):
            rows.stage(layout, tables)
            return True
        if entry.chosen or re.search(_OURS, entry.basename):
            raise InputError(entry.name, None, _why_not(lines))
    log.info("Passed over %s", entry.name)
    return False


def _why_not(lines: list[str]) -> str:
    start = "".join(lines).strip()
    if not start:
        return "is empty"
    if start.startswith("version https://git-lfs"):
        return "is a Git LFS pointer, not the data; run `git lfs pull`, or `txsift fetch`"
    if "\0" in start:
        return "is not UTF-8 text; save it as CSV UTF-8"
    return "has no header that names a column txId or hash; add one (see docs/data.md)"
