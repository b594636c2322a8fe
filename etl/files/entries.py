"""The files under a path, including those in zip, gzip and zstd archives, read as streams."""

import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from cypher.errors import InputError

MAX_UNPACKED = 200 * 2**30
# Real data compresses by a factor of 3 to 20. The ratio applies only above SMALL unpacked bytes.
MAX_RATIO, SMALL = 200, 64 * 2**20
MAX_NESTING = 3

type Opener = Callable[[], IO[bytes]]

_UNPACK = "unpack it first"
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".zst": zstd.open}
_DAMAGED = (
    *(EOFError, zipfile.BadZipFile, gzip.BadGzipFile),
    *(zlib.error, zstd.ZstdError, lzma.LZMAError),
)


@dataclass
class _Allowance:
    """How many more bytes a file on disk may unpack to. Everything inside it shares this."""

    file: str
    left: int

    def use(self, count: int) -> None:
        self.left -= count
        if self.left < 0:
            raise self.exceeded()

    def exceeded(self, advice: str = _UNPACK) -> InputError:
        cause = (
            f"unpacks to more than the limit of {MAX_UNPACKED // 2**30} GiB or {MAX_RATIO} times "
            f"its packed size; if it really is data, {advice}"
        )
        return InputError(self.file, None, cause)


@dataclass(eq=False)
class Entry:
    """One file, on disk or in an archive. `name` is its path as messages show it."""

    name: str
    opener: Opener
    allowance: _Allowance
    chosen: bool = False  # the user named this very file, so it must not be skipped
    counted: int = 0  # its bytes that the allowance has already been reduced by

    @property
    def basename(self) -> str:
        """The last part of the name, in lower case and without .gz or .zst."""
        name = PurePosixPath(self.name.lower())
        return name.stem if name.suffix in _DECOMPRESSORS else name.name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.basename).suffix

    @property
    def limit(self) -> int:
        """The most bytes that it may unpack to, after what the rest of its archive has taken."""
        return self.counted + self.allowance.left

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except _DAMAGED as error:
            cause = f"the archive is damaged or cut short ({error}); download or pack it again"
            raise InputError(self.name, None, cause) from error
        except (PermissionError, NotImplementedError) as error:
            raise InputError(self.name, None, f"cannot be read ({error})") from error

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.open() as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")

    def too_large(self, advice: str = _UNPACK) -> InputError:
        return self.allowance.exceeded(advice)

    def unpacks_to(self, size: int) -> None:
        """Count `size` bytes against the limit. Reading the same bytes again costs nothing."""
        if size > self.counted:
            more, self.counted = size - self.counted, size
            self.allowance.use(more)


class _CountingReader(io.RawIOBase):
    """Counts bytes as they are decompressed, since gzip and zstd need not declare a true size."""

    def __init__(self, stream: io.BufferedIOBase, entry: Entry) -> None:
        self.stream, self.entry = stream, entry

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.entry.unpacks_to(self.stream.tell())
        return count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:  # the end is found by decompressing, which must be counted too
            while self.read(2**20):
                pass
        return self.stream.seek(offset, whence)


def entries(path: Path) -> Iterator[Entry]:
    """Every file under `path` in name order. Each can be read until the next is asked for."""
    if not path.exists():
        raise InputError(path, None, "no such file or folder")
    found = [path] if path.is_file() else sorted(path.rglob("*"))
    for file in found:
        if file.is_file() and not _is_hidden(file.relative_to(path).parts):
            # In any locale, the name must be valid Unicode: Arrow and Neo4j store it.
            name, size = os.fsencode(file).decode(errors="backslashreplace"), file.stat().st_size
            limit = min(max(SMALL, MAX_RATIO * size), MAX_UNPACKED)
            entry = Entry(name, partial(_open_file, file), _Allowance(name, limit), file == path)
            yield from _unpacked(entry, MAX_NESTING)


def _open_file(file: Path) -> IO[bytes]:
    return file.open("rb")


def _is_hidden(parts: tuple[str, ...]) -> bool:
    """Whether it is a working file of Git, macOS, an open spreadsheet or txsift itself."""
    return any(part.startswith((".", "__MACOSX", "~$", "txsift-workspace")) for part in parts)


def _unpacked(entry: Entry, depth: int) -> Iterator[Entry]:
    suffix = PurePosixPath(entry.name.lower()).suffix
    if suffix not in (".zip", *_DECOMPRESSORS):
        yield entry
    elif depth == 0:
        cause = f"archives are nested more than {MAX_NESTING} deep; unpack it first"
        raise InputError(entry.name, None, cause)
    elif suffix == ".zip":
        yield from _members(entry, depth)
    else:
        yield _decompressed(entry, _DECOMPRESSORS[suffix])


def _decompressed(packed: Entry, decompress: Callable[[IO[bytes]], Any]) -> Entry:
    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with packed.opener() as source, decompress(source) as stream:
            yield io.BufferedReader(_CountingReader(stream, entry), 2**20)

    entry = Entry(packed.name, cast(Opener, opener), packed.allowance, packed.chosen)
    return entry


def _members(entry: Entry, depth: int) -> Iterator[Entry]:
    with entry.open() as stream, zipfile.ZipFile(stream) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        # zipfile never unpacks more of a member than its declared size.
        entry.allowance.use(sum(member.file_size for member in members))
        for member in members:
            if member.is_dir() or _is_hidden(PurePosixPath(member.filename).parts):
                continue
            name = f"{entry.name}/{member.filename}"
            if member.flag_bits & 1:
                raise InputError(name, None, "is protected by a password; unpack it first")
            opener = partial(archive.open, member)
            inner = Entry(name, opener, entry.allowance, counted=member.file_size)
            yield from _unpacked(inner, depth - 1)
