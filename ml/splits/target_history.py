"""What a model may learn of each transaction, as it was known at the end of any step."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ml.splits.label_history import LabelHistory
from ml.subgraph import UNKNOWN

type Targets = dict[int, NDArray[np.int8]]  # by step, in order: each label, or UNKNOWN


@dataclass(frozen=True)
class TargetHistory:
    """`versions[step][since]` has the targets of `step` as known from the end of step `since`.

    Both levels are in order. A step whose labels have no dates has one version, since itself.
    `labels` are the labels behind them.
    """

    versions: dict[int, Targets]
    labels: LabelHistory

    @cached_property
    def changes(self) -> list[int]:
        """The steps during which any target changed."""
        return sorted({since for versions in self.versions.values() for since in versions})

    def as_of(self, step: int) -> Targets:
        """The targets that were known at the end of `step`. Steps with none are left out."""
        known = {
            labelled: targets
            for labelled, versions in self.versions.items()
            for since, targets in versions.items()
            if since <= step
        }
        return {step: targets for step, targets in known.items() if (targets != UNKNOWN).any()}

    def digest(self, step: int) -> str:
        """Of `as_of(step)`."""
        digest = hashlib.sha256()
        for labelled, targets in self.as_of(step).items():
            digest.update(f"{labelled} ".encode() + targets.tobytes())
        return digest.hexdigest()[:16]
