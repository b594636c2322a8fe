"""A store's files, kept for the next command for as long as the graph stays the same.

Each command works in a folder of its own, with hard links to the kept files. They are never
written in place, so commands can run side by side.
"""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

import cypher
import ml
from cypher.errors import GraphError
from cypher.graph import Graph
from cypher.support.files import whole


@contextmanager
def reusing(graph: Graph, digests: dict[int, str], folder: Path, kept: Path) -> Iterator[None]:
    """Fill the empty `folder` from the folder `kept`, and afterwards keep what it has gained."""
    if (version := graph.content_version()) is None:
        yield
        return
    kept.mkdir(exist_ok=True)
    lock, entry = FileLock(kept / "lock"), kept / _name(kept, version, digests)
    try:
        with lock:
            _link(entry, folder)
    except OSError:  # there is none yet, or this file system has no hard links
        shutil.rmtree(folder)
        folder.mkdir()
    yield
    with suppress(OSError, GraphError), lock:
        if graph.content_version() == version:
            with whole(kept / "new") as draft:
                _link(folder, draft)
                for old in kept.glob("[!.]*/"):
                    shutil.rmtree(old.rename(draft.with_name("old")))
            (kept / "new").rename(entry)


def _link(source: Path, target: Path) -> None:
    """Without the models' own files, which would pile up with each fit."""
    left_out = shutil.ignore_patterns("model*", ".*")
    shutil.copytree(source, target, ignore=left_out, copy_function=os.link, dirs_exist_ok=True)


def _name(kept: Path, version: str, digests: dict[int, str]) -> str:
    """The files are pickles, so those that came with a copied workspace must never be read.

    No copy has the inode and the change time of the original's file `origin`.
    """
    if not (origin := kept / "origin").exists():
        origin.touch()
    here = origin.stat().st_ino, origin.stat().st_ctime_ns
    return hashlib.sha256(repr((here, version, digests, code_digest())).encode()).hexdigest()


@cache
def code_digest() -> str:
    """Changes with the code that reads the graph and computes with it."""
    digest = hashlib.sha256(f"{sys.version} {np.__version__} {pd.__version__}".encode())
    for package in (cypher, ml):
        for path in sorted(Path(*package.__path__).rglob("*")):
            if path.suffix in (".py", ".cypher"):
                digest.update(path.read_bytes())
    return digest.hexdigest()
