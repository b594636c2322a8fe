"""Writing a file whole or not at all, and leaving nothing behind even after `kill -9`."""

import atexit
import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

_PARTIAL = ".partial-"


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A path to write a file or a new folder at; it takes the name `path` only on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep(path.parent, _PARTIAL)
    with TemporaryDirectory(prefix=_PARTIAL + _owner(os.getpid()), dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)


def write_private(path: Path, text: str) -> None:
    """A file that only its owner can read, from its first byte on."""
    with whole(path) as draft:
        draft.touch(0o600)
        draft.write_text(text)


def scratch(root: Path) -> Path:
    """This process's folder under `root`, for as long as it lives."""
    _sweep(root, "")
    folder = root / _owner(os.getpid())
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _owner(pid: object) -> str:
    return f"{pid}@{socket.gethostname()}@"  # a cluster shares the workspace


@cache
def _sweep(folder: Path, prefix: str) -> None:
    """Remove what this machine's dead processes left. Once will do, as a folder can be large."""
    for left in folder.glob(f"{prefix}*@*"):
        pid = re.match(r"\d{1,9}", name := left.name.removeprefix(prefix))
        if pid and name.startswith(_owner(pid[0])) and not psutil.pid_exists(int(pid[0])):
            shutil.rmtree(left, ignore_errors=True)
