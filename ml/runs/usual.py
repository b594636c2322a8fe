"""Each feature's usual value when a run was trained, which its reasons compare with."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from ml.features import describe
from ml.models.fitting import handed
from ml.models.interface import Model
from ml.store import Store

FILE = "usual.json"
SAMPLE = 300  # transactions, labelled or not


def save(folder: Path, model: Model, store: Store, steps: list[int]) -> None:
    """The medians in a sample of the last of `steps`."""
    parts, random = list[pd.DataFrame](), np.random.default_rng(model.seed)
    for step in steps[::-1]:
        txs, wanted = store.txs(step), SAMPLE - sum(map(len, parts))
        if not wanted:
            break
        if txs.empty:
            continue
        weights = np.asarray(txs.get("weight", np.ones(len(txs))))
        chosen = random.choice(len(txs), min(wanted, len(txs)), False, weights / weights.sum())
        if (found := model.explain(handed(model, store, [step]), step, np.sort(chosen))) is None:
            return
        parts.append(found.inputs.astype(float))
    inputs = pd.concat(parts).dropna(axis=1, how="all")
    usual = {
        name: (values.dropna() != 0).mean() if describe(f"{name}").is_flag else values.median()
        for name, values in inputs.items()
    }
    (folder / FILE).write_text(json.dumps(usual))


def load(folder: Path) -> dict[str, float]:
    """A run of format 1 has none."""
    return json.loads((folder / FILE).read_text()) if (folder / FILE).exists() else {}
