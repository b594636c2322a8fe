"""Atomic writes and scratch folders. What a killed process leaves, the next one removes."""

import atexit
import os
import re
import shutil
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

_PARTIAL = ".partial-"


@contextmanager
def whole(path: Path, mode: int | None = None) -> Iterator[Path]:
    """Yield a draft path to write a file or a folder at, and rename it to `path` on success.

    The result has the permissions and group of what it replaces, unless a file's `mode` is given.
    The draft lies in a folder that only its owner can enter.
    """
    old = path.stat() if mode is None and path.exists() else None
    if old:
        mode = stat.S_IMODE(old.st_mode)
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_leftovers(path.parent, _PARTIAL)
    with TemporaryDirectory(prefix=_PARTIAL + _process_tag(os.getpid()), dir=path.parent) as folder:
        draft = Path(folder) / path.name
        if mode is not None and not path.is_dir():
            draft.touch(0o600)
        yield draft
        if mode is not None:
            if old and not _set_group(draft, old.st_gid):
                mode &= ~stat.S_IRWXG  # these would otherwise go to a different group
            draft.chmod(mode)
        draft.replace(path)


def _set_group(path: Path, group: int) -> bool:
    """Returns False if the user may not give a file to that group."""
    with suppress(OSError):
        os.chown(path, -1, group)
    return path.stat().st_gid == group


def write_whole(path: Path, text: str, mode: int | None = None) -> None:
    with whole(path, mode) as draft:
        draft.write_text(text, "utf-8", newline="")


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, even while it is being written."""
    write_whole(path, text, 0o600)


def version_of(file: Path) -> tuple[int, int, int, int]:
    """Changes with the file, as Git tells that without reading it."""
    info = file.stat()
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def private_folder(path: Path) -> Path:
    """Make the folder if need be, and close it to all but its owner.

    A folder that belongs to another user, or a shared one such as /tmp, is left as it is.
    """
    path.mkdir(0o700, parents=True, exist_ok=True)
    info = path.stat()
    if info.st_mode & 0o077 and info.st_uid == os.getuid() and not info.st_mode & stat.S_ISVTX:
        path.chmod(0o700)
    return path


def scratch(root: Path) -> Path:
    """This process's own folder under `root`, which is removed when the process exits."""
    _remove_leftovers(root, "")
    folder = root / _process_tag(os.getpid())
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _process_tag(pid: object) -> str:
    return f"{pid}@{socket.gethostname()}@"  # several machines may share a workspace


@cache
def _remove_leftovers(folder: Path, prefix: str) -> None:
    """Remove what this machine's dead processes left. Cached, as a folder can be slow to list."""
    for left in folder.glob(f"{prefix}*@*"):
        pid = re.match(r"\d{1,9}", name := left.name.removeprefix(prefix))
        if pid and name.startswith(_process_tag(pid[0])) and not psutil.pid_exists(int(pid[0])):
            shutil.rmtree(left, ignore_errors=True)
