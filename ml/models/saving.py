"""A user's fitted model as a skops file. Unlike a pickle, it names no code that may not be used."""

import re
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

from cypher.errors import TxsiftError

FILE = "model.skops"
# Beyond what skops trusts and the model's own package: the classes of libraries that txsift uses.
_KNOWN = re.compile(
    r"(sklearn|lightgbm)\.[\w.]*\.[A-Z_]\w*|collections\.\w+|numpy\.(dtype|random\.[\w.]+)"
)


def save(state: object, folder: Path, model: str) -> None:
    """Refuses what `load` could not read back."""
    import skops.io

    try:
        (folder / FILE).write_bytes(skops.io.dumps(state, compression=ZIP_DEFLATED))
        load(folder, model)
    except (TypeError, ValueError, AttributeError) as error:
        raise TxsiftError(
            f"{model} cannot be saved as data ({error}); make it a Model with its own `save` and "
            "`load`"
        ) from error


def load(folder: Path, model: str) -> Any:
    """`model` is MODULE:CLASS. Of other packages' code, only _KNOWN may be named in the file."""
    import skops.io

    package = re.split("[.:]", model)[0]
    try:
        named = skops.io.get_untrusted_types(file=folder / FILE)
    except BadZipFile as error:
        raise ValueError(f"{FILE} is no skops file") from error
    for name in named:
        if not (name.startswith(f"{package}.") or _KNOWN.fullmatch(name)):
            raise ValueError(f"it holds a {name}, which is not of the package {package}")
    return skops.io.load(folder / FILE, trusted=named)
