"""An encoder fitted on a split, and cached in the store for every model that builds on it."""

import pandas as pd

from ml.encoders import Encoder, Example, Training, fit
from ml.splits import Split
from ml.store import Store


def example(store: Store, step: int, split: Split | None = None) -> Example:
    """A step as encoders take it: with `split`, for training."""
    subgraph, inputs = store.subgraph(step), store.inputs(step)
    if split is None:
        return Example(subgraph, inputs)
    train, val = (split.targets(subgraph.txs, step, part) for part in ("train", "val"))
    return Example(subgraph, inputs, train, val)


def fitted_encoder(name: str, store: Store, split: Split, seed: int) -> Encoder:
    """Fitted on "train", and stopped early on "val"."""

    def compute() -> Encoder:
        examples = (example(store, step, split) for step in split.steps("train", "val"))
        return fit(name, examples, Training(seed=seed), scratch=store.folder)

    rows = pd.util.hash_pandas_object(split.rows, index=False).sum()
    return store.memo(f"encoder-{name}-{seed}-{split.seed}-{rows:x}", compute)
