"""Finding a model that is not txsift's, by MODULE:CLASS or by the name of an entry point."""

import hashlib
import inspect
import re
import sys
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from cypher.errors import TxsiftError

ENTRY_POINTS = "txsift.models"
NAME = r"\w+(\.\w+)*:\w+(\.\w+)*"
_OF_SKLEARN = r"sklearn\.[a-z]\w*:\w+"


def is_outside(name: str) -> bool:
    return ":" in name


@cache
def installed() -> dict[str, str]:
    """Each entry point's MODULE:CLASS, by its name."""
    found = entry_points(group=ENTRY_POINTS)
    return {point.name.lower(): f"{point.module}:{point.attr}" for point in found}


def may_import(name: str, named: str | None) -> bool:
    """Whether a file that names this model may have it imported, if the user has `named` that."""
    if not is_outside(name) or name == named:
        return True
    return re.fullmatch(_OF_SKLEARN, name) is not None or name in installed().values()


def imported(name: str) -> Any:
    """From the installed packages or, after them, the working folder."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return resolve_name(name)
    except ModuleNotFoundError as error:
        raise TxsiftError(
            f"cannot import {name}: there is no module {error.name} among the installed packages "
            f"or in {here}"
        ) from error
    except (ImportError, AttributeError, SyntaxError) as error:
        raise TxsiftError(f"cannot import {name}: {error}") from error


def source_digest(name: str) -> str:
    """Changes when the module of a user's model is edited."""
    if not is_outside(name):
        return ""
    file = getattr(imported(name.partition(":")[0]), "__file__", None)
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file else ""


def factory(name: str) -> str:
    """The Model that trains what `name` names, as MODULE:CLASS."""
    from ml.models.interface import Model

    found = imported(name)
    kind = found if inspect.isclass(found) else type(found)
    if kind is found and issubclass(kind, Model):
        if lacking := sorted(kind.__abstractmethods__):
            raise TxsiftError(f"{name} lacks the method {lacking[0]}")
        return name
    if (
        kind is found
        and "torch" in sys.modules
        and issubclass(kind, sys.modules["torch"].nn.Module)
    ):
        return "ml.models.networks:NetworkModel"
    if all(hasattr(kind, method) for method in ("fit", "predict", "get_params")):
        return "ml.models.estimators:EstimatorModel"
    raise TxsiftError(
        f"{name} is not a subclass of ml.models.Model or of torch.nn.Module, nor a scikit-learn "
        "classifier; see docs/how-to/own-model.md"
    )
