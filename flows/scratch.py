"""Room for temporary files on the workspace's disk, since /tmp is often held in memory."""

import atexit
import os
import shutil
import socket
from functools import cache
from pathlib import Path

import psutil


def scratch(root: Path) -> Path:
    """This process's folder under `root`. What killed processes left there is removed."""
    folder = _claim(root, os.getpid())
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def _claim(root: Path, pid: int) -> Path:
    host = socket.gethostname()  # a cluster shares the workspace
    for folder in root.glob("*@*"):
        owner, _, where = folder.name.partition("@")
        if where == host and owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
    own = root / f"{pid}@{host}"
    atexit.register(shutil.rmtree, own, ignore_errors=True)
    return own
