"""What a user asks to screen or trace: hashes and addresses, typed, pasted or in a file."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cypher.errors import InputError, TxsiftError
from cypher.investigate.tracing import Start
from etl import addresses
from etl.files import cells, workbooks
from etl.files.entries import Entry, entries
from etl.files.sheets import MAX_LINE

MOST = 100_000
_HEADING = re.compile(r'(?i)(^|[,;|\t])[" ]*((tx_?)?hash|txid|address)[" ]*([,;|\t]|$)')
_NEITHER = "is neither a transaction's hash nor a Bitcoin address; check it for a typing error"


def subject(text: str) -> Start:
    """HASH, HASH:N or ADDRESS. An explorer's link stands for either."""
    if not (found := _parsed(text)):
        raise TxsiftError(f"{text[:100]!r} {_NEITHER}")
    return found


def subjects(texts: Sequence[str]) -> list[Start]:
    """Each text is a subject, or else a file of them. Repeated ones are left out."""
    found: dict[Start, None] = {}
    for text in texts:
        is_file = not _parsed(text) and os.path.exists(text)  # noqa: PTH110 - takes any text
        for one in _in_file(Path(text)) if is_file else [subject(text)]:
            found[one] = None
            if len(found) > MOST:
                raise TxsiftError(f"At most {MOST:,} can be screened at once; divide the list.")
    return list(found)


def _parsed(text: str) -> Start | None:
    text, number = text.strip(), None
    if output := re.fullmatch(r"(.*[0-9a-fA-F]{64}):(\d{1,9})", text[:2000]):
        text, number = output[1], int(output[2])
    if cells.is_hash(text):
        return Start(cells.key_of(text), output=number)
    address = addresses.bare(text)
    return Start(address, is_address=True) if addresses.is_bitcoin(address) else None


def _in_file(path: Path) -> list[Start]:
    found = [
        one
        for entry in entries(path)
        for sheet in (workbooks.sheets(entry) if entry.suffix in workbooks.SUFFIXES else [entry])
        for one in _rows(sheet)
    ]
    if not found:
        raise InputError(path, None, "lists no hashes or addresses; save it as CSV UTF-8")
    return found


def _rows(entry: Entry) -> Iterator[Start]:
    """A row gives its hash or, if it has none, its address. Above a header is a title."""
    has_begun = False
    with entry.text() as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            words = re.findall(r"""[^\s,;|"']+""", line)
            if not words or words[0].startswith("#"):
                continue
            parsed = {word: _parsed(word) for word in words}
            found = sorted(filter(None, parsed.values()), key=lambda one: one.is_address)
            mistyped = [word for word in words if not parsed[word] and _looks_meant(word)]
            if mistyped or (has_begun and not found):
                raise InputError(entry.name, number, f"{(mistyped or words)[0][:100]!r} {_NEITHER}")
            if len({one for one in found if one.is_address == found[0].is_address}) > 1:
                raise InputError(entry.name, number, "names several; give each a row of its own")
            has_begun |= bool(found or _HEADING.search(line))
            yield from found[:1]


def _looks_meant(word: str) -> bool:
    return addresses.is_like_bitcoin(word) or bool(re.search(r"[0-9A-Za-z]{56}", word))
