"""Finished jobs, saved on disk so that an interrupted reproduction resumes."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from cypher.support.files import whole, write_whole
from ml.store.cache import code_digest


class JobResult(BaseModel, ser_json_inf_nan="constants"):
    missing: str | None = None  # what a job that could not run needs


@dataclass(frozen=True)
class Checkpoints:
    """JSON and plain arrays, which cannot run code. What cannot be read is computed again."""

    folder: Path

    @classmethod
    def under(cls, parent: Path, *digests: str) -> Checkpoints:
        """A folder named by a hash of the data and the code, so that a change reuses nothing."""
        key = json.dumps([digests, code_digest()])
        return cls(parent / hashlib.sha256(key.encode()).hexdigest()[:16])

    def has(self, name: str) -> bool:
        return (self.folder / f"{name}.json").exists()

    def result[Result: JobResult](
        self, name: str, kind: type[Result], compute: Callable[[], Result]
    ) -> Result:
        """A job's result. Once that is saved, the job's array is deleted."""
        path = self.folder / f"{name}.json"
        with suppress(FileNotFoundError, ValueError):
            return kind.model_validate_json(path.read_bytes())
        result = compute()
        if result.missing is None:  # or else the job runs next time, when its library may be there
            write_whole(path, result.model_dump_json())
            (self.folder / f"{name}.npy").unlink(missing_ok=True)
        return result

    def array(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """A job's intermediate result, such as embeddings."""
        path = self.folder / f"{name}.npy"
        with suppress(FileNotFoundError, EOFError, ValueError):
            return cast(NDArray[Any], np.load(path, allow_pickle=False))
        array = compute()
        with whole(path) as draft:
            np.save(draft, array, allow_pickle=False)
        return array
