"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A path to write a file or a new folder at; it takes the name `path` only on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)


def write_private(path: Path, text: str) -> None:
    """A file that only its owner can read, from its first byte on."""
    with whole(path) as draft:
        draft.touch(0o600)
        draft.write_text(text)
