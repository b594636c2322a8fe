"""MAGNN's logit as one more feature, out of fold so that the trees do not over-trust it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from cypher.errors import TxsiftError
from ml.splits import Split
from ml.store import Store

if TYPE_CHECKING:
    from ml.encoders import Encoder

FOLDS = 2


@dataclass(frozen=True)
class StackedMagnn:
    """`encoder` was fitted on every training step, and `out_of_fold[step]` without that one."""

    store: Store
    encoder: Encoder
    out_of_fold: dict[int, Encoder]
    key: str = field(default_factory=lambda: uuid4().hex)

    def for_scoring(self, step: int) -> NDArray[np.float32]:
        return self.store.memo(
            f"logits-{self.key}-{step}", lambda: logits(self.encoder, self.store, step)
        )

    def for_training(self, step: int) -> NDArray[np.float32]:
        if step not in self.out_of_fold:
            return self.for_scoring(step)
        return self.store.memo(
            f"fold-logits-{self.key}-{step}",
            lambda: logits(self.out_of_fold[step], self.store, step),
        )


def logits(encoder: Encoder, store: Store, step: int) -> NDArray[np.float32]:
    from ml.models.embedded import example

    return encoder.encode(example(store, step)).logits


def fit_stacked_magnn(store: Store, split: Split, seed: int) -> StackedMagnn:
    """Raises TxsiftError, with the cause, where MAGNN cannot be fitted on each fold of steps."""
    steps = split.steps("train")
    if not store.has_addresses(steps):
        raise TxsiftError("the training steps have no addresses")
    if len(steps) < FOLDS:
        raise TxsiftError("its folds need labels in two training steps or more")
    from ml.encoders import Example, Training, fit
    from ml.models.embedded import fitted_encoder

    encoder = fitted_encoder("magnn", store, split, seed)
    out_of_fold: dict[int, Encoder] = {}
    for fold in range(FOLDS):
        held = steps[fold::FOLDS]
        examples = (
            Example(subgraph, store.inputs(step), split.targets(subgraph.txs, step, "train"))
            for step in steps
            if step not in held
            for subgraph in [store.subgraph(step)]
        )
        training = Training(seed=seed, epochs=encoder.epochs)
        out_of_fold |= dict.fromkeys(held, fit("magnn", examples, training, store.folder))
    return StackedMagnn(store, encoder, out_of_fold)
