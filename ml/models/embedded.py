"""An encoder fitted on a split, and cached in the store for every model that builds on it."""

import hashlib

import pandas as pd

from ml.encoders import ENCODERS, Encoder, Example, Training, fit
from ml.model_settings import Settings
from ml.splits import Split
from ml.store.steps import Steps


def example(store: Steps, step: int, split: Split | None = None) -> Example:
    """A step as encoders take it: with `split`, for training."""
    subgraph, inputs = store.subgraph(step), store.inputs(step)
    if split is None:
        return Example(subgraph, inputs)
    train, val = (split.targets(subgraph.txs, step, part) for part in ("train", "val"))
    return Example(subgraph, inputs, train, val)


def fitted_encoder(name: str, store: Steps, split: Split, seed: int, settings: Settings) -> Encoder:
    """Fitted on "train", and stopped early on "val"."""
    training = Training.of(ENCODERS[name], settings, seed)

    def compute() -> Encoder:
        examples = (example(store, step, split) for step in split.steps("train", "val"))
        return fit(name, examples, training, scratch=store.folder)

    rows = pd.util.hash_pandas_object(split.rows, index=False).sum()
    key = hashlib.sha256(f"{training} {split.seed} {rows}".encode()).hexdigest()
    return store.memo(f"encoder-{name}-{key}", compute)
