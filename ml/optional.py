"""DGL, which only some platforms have. The main job never needs it."""

import importlib
import os
from typing import Any

from cypher.errors import TxsiftError


class Unavailable(TxsiftError):
    """Something needs a library or data that is not there. Everything else can still run."""


def require_dgl(purpose: str) -> Any:
    """The `dgl` module, or an error that says what `purpose` needs."""
    os.environ["DGLBACKEND"] = "pytorch"  # or DGL prints a notice and writes to the home folder
    try:
        return importlib.import_module("dgl")
    except ImportError as error:
        raise Unavailable(
            f"{purpose} needs DGL, which is not installed; "
            "install txsift with Python 3.11 on Linux or macOS to get it"
        ) from error
