"""Checks that a result can be written, to be made before the work that produces it."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from cypher.errors import TxsiftError

# A file with one of these suffixes would be opened as that format, whatever it holds.
_SUFFIXES = {
    "CSV": {".csv"},
    "HTML": {".html", ".htm"},
    "other": {".xlsx", ".xls", ".ods", ".parquet", ".json", ".pdf", ".png", ".svg", ".gz", ".zip"},
}


def check_file(path: Path, format: str | None = None) -> None:
    """Refuse a path that cannot be written, or whose suffix belongs to another `format`."""
    if path.exists() and not path.is_file():  # a device or a pipe would be replaced, not written
        raise TxsiftError(f"{path} is not an ordinary file; name a file to write to")
    if format and path.suffix.lower() in set().union(*_SUFFIXES.values()) - _SUFFIXES[format]:
        name = f"{path.stem}.{format.lower()}"
        raise TxsiftError(f"{path} would be written as {format}; call the file {name}")
    _try_writing(path, path.parent)


def check_folder(folder: Path) -> None:
    """Refuse a folder in which no file can be written. It need not exist yet."""
    _try_writing(folder, folder)


def _try_writing(target: Path, folder: Path) -> None:
    """Create the missing part of `target` in a temporary folder, so that nothing is left behind."""
    target, folder = Path(os.path.abspath(target)), Path(os.path.abspath(folder))  # noqa: PTH100
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        with TemporaryDirectory(prefix=".check-", dir=existing) as trial:
            (trial / target.relative_to(existing)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TxsiftError(
            f"cannot write to {target} ({error.strerror}); choose another place"
        ) from error
