"""Finished pieces of work, on disk, so that an interrupted reproduction resumes."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import ml
from cypher.support.files import whole

type Record = dict[str, Any]


@dataclass(frozen=True)
class Kept:
    """JSON and plain arrays, which cannot run code. What cannot be read is computed again."""

    folder: Path

    @classmethod
    def under(cls, parent: Path, *digests: str) -> Kept:
        """Work belongs to its data, and to the code that did it, whatever the release is called."""
        code = [path.read_text("utf-8") for path in sorted(Path(ml.__file__).parent.rglob("*.py"))]
        return cls(parent / hashlib.sha256(json.dumps([digests, code]).encode()).hexdigest()[:16])

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.json").exists()

    def record(self, name: str, compute: Callable[[], Record]) -> Record:
        """The result of a job. Once it is here, the job's array is no longer needed."""
        path = self.folder / f"{name}.json"
        with suppress(FileNotFoundError, ValueError):
            return cast(Record, json.loads(path.read_bytes()))
        record = compute()
        with whole(path) as draft:
            draft.write_text(json.dumps(record))
        (self.folder / f"{name}.npy").unlink(missing_ok=True)
        return record

    def array(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """What a job has half-way."""
        path = self.folder / f"{name}.npy"
        with suppress(FileNotFoundError, EOFError, ValueError):
            return cast(NDArray[Any], np.load(path, allow_pickle=False))
        array = compute()
        with whole(path) as draft:
            np.save(draft, array, allow_pickle=False)
        return array
