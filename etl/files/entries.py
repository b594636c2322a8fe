"""The files under a path, through folders, zips and gzips, without unpacking them to disk."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from cypher.errors import InputError

MAX_UNPACKED = 200 * 2**30
# Data packs about 3 to 20 times smaller. The ratio is judged only past the first 64 MiB.
MAX_RATIO, SMALL = 200, 64 * 2**20
MAX_NESTING = 3

type Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Entry:
    """One file. `name` is how messages show it; `packed` is the room that it takes on disk."""

    name: str
    opener: Opener
    packed: int
    chosen: bool = False  # named by the user, so never passed over
    archived: bool = False

    @property
    def basename(self) -> str:
        return PurePosixPath(self.name).name.lower().removesuffix(".gz")

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.basename).suffix

    @property
    def limit(self) -> int:
        """The most bytes that it may unpack to."""
        ceiling = max(SMALL, MAX_RATIO * self.packed)
        return min(ceiling, MAX_UNPACKED) if self.archived else ceiling

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error) as error:
            cause = f"the archive is damaged or cut short ({error}); download or pack it again"
            raise InputError(self.name, None, cause) from error
        except (PermissionError, NotImplementedError) as error:
            raise InputError(self.name, None, f"cannot be read ({error})") from error

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.open() as stream:
            limited = io.BufferedReader(_Limited(stream, self), 2**20)
            yield io.TextIOWrapper(limited, encoding="utf-8-sig", errors="replace")

    def too_large(self) -> InputError:
        cause = (
            f"unpacks to more than the limit of {MAX_UNPACKED // 2**30} GiB or {MAX_RATIO} times "
            "its packed size; if it really is data, unpack it first"
        )
        return InputError(self.name, None, cause)


class _Limited(io.RawIOBase):
    def __init__(self, stream: IO[bytes], entry: Entry) -> None:
        self.stream, self.entry, self.left = stream, entry, entry.limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = cast(io.BufferedIOBase, self.stream).readinto(buffer)
        self.left -= count
        if self.left < 0:
            raise self.entry.too_large()
        return count


def entries(path: Path) -> Iterator[Entry]:
    """Every file under `path` in name order, each valid until the next is asked for."""
    if not path.exists():
        raise InputError(path, None, "no such file or folder")
    found = [path] if path.is_file() else sorted(path.rglob("*"))
    for file in found:
        if file.is_file() and not _hidden(file.relative_to(path).parts):
            entry = Entry(str(file), partial(_binary, file), file.stat().st_size, file == path)
            yield from _unpacked(entry, MAX_NESTING)


def _binary(file: Path) -> IO[bytes]:
    return file.open("rb")


def _hidden(parts: tuple[str, ...]) -> bool:
    """What Git, macOS, open spreadsheets and txsift itself leave beside the data."""
    return any(part.startswith((".", "__MACOSX", "~$", "txsift-workspace")) for part in parts)


def _unpacked(entry: Entry, depth: int) -> Iterator[Entry]:
    if not entry.name.lower().endswith((".zip", ".gz")):
        yield entry
    elif depth == 0:
        cause = f"archives are nested more than {MAX_NESTING} deep; unpack it first"
        raise InputError(entry.name, None, cause)
    elif entry.name.lower().endswith(".gz"):
        opener = cast(Opener, partial(_gunzipped, entry.opener))
        yield Entry(entry.name, opener, entry.packed, entry.chosen, archived=True)
    else:
        yield from _members(entry, depth)


@contextmanager
def _gunzipped(opener: Opener) -> Iterator[gzip.GzipFile]:
    with opener() as packed, gzip.GzipFile(fileobj=packed) as stream:
        yield stream


def _members(entry: Entry, depth: int) -> Iterator[Entry]:
    with entry.open() as stream, zipfile.ZipFile(stream) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        if sum(member.file_size for member in members) > min(entry.limit, MAX_UNPACKED):
            raise entry.too_large()
        for member in members:
            if member.is_dir() or _hidden(PurePosixPath(member.filename).parts):
                continue
            name = f"{entry.name}/{member.filename}"
            if member.flag_bits & 1:
                raise InputError(name, None, "is protected by a password; unpack it first")
            packed = min(member.compress_size, entry.packed)
            inner = Entry(name, partial(archive.open, member), packed, archived=True)
            yield from _unpacked(inner, depth - 1)
