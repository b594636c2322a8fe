"""DGL, installed apart from txsift. The DGL export and every encoder but MAGNN need it."""

import importlib
import os
import shlex
import sys
import sysconfig
import warnings
from typing import Any

from cypher.errors import TxsiftError

# The last DGL that works with a current torch. It has no build past Python 3.11, so it cannot be
# a declared dependency; but that wheel runs on later ones, with ctypes in place of Cython.
DGL_WHEEL = ("--python-version", "3.11", "--no-deps", "dgl==1.1.3")


class Unavailable(TxsiftError):
    """Something needs a library or data that is not there. Everything else can still run."""


def require_dgl(purpose: str) -> Any:
    """The `dgl` module, or an error with the command that installs it."""
    os.environ["DGLBACKEND"] = "pytorch"  # or DGL prints a notice and writes to the home folder
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return importlib.import_module("dgl")
    except ImportError as error:
        target = ("--target", sysconfig.get_path("platlib"))
        command = shlex.join([sys.executable, "-m", "pip", "install", *target, *DGL_WHEEL])
        raise Unavailable(f"{purpose} needs DGL. Install it with: {command}") from error
