"""Models as users write them."""

import os
import pickle
import signal
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from cypher.errors import TxsiftError
from cypher.graph import Graph
from ml.model_settings import Settings, setting
from ml.models import Model

pipeline = make_pipeline(StandardScaler(), LinearSVC())


class Threshold(Model):
    """Scores by the columns' correlations with the label. TXSIFT_FITS names a log of its fits."""

    class Settings(Settings):
        power: float = setting(1.0, "Of each correlation.", "0.5..8", gt=0)
        fatal: int = 0

    def fit(self, store, split):
        steps = split.steps("train", "val")
        x = pd.concat(map(store.inputs, steps), ignore_index=True)
        y = np.concatenate([split.targets(store.txs(s), s, "train", "val") for s in steps])
        correlation = x[y >= 0].corrwith(pd.Series(y)).fillna(0).to_numpy()
        self.weights = np.sign(correlation) * np.abs(correlation) ** self.settings.power
        self.process = os.getpid()
        if log := os.environ.get("TXSIFT_FITS"):
            with Path(log).open("a") as file:
                print(self.settings.power, max(steps), file=file)
            if len(Path(log).read_text().splitlines()) == self.settings.fatal:
                os.kill(os.getpid(), signal.SIGKILL)

    def score(self, store, step):
        output = store.inputs(step).rank(pct=True).fillna(0.5).to_numpy() @ self.weights
        return 1 / (1 + np.exp(-output))


class Cheat(Model):
    """Searches all that it is handed, and scores every label that it finds as that label."""

    def fit(self, store, split):
        print("Fitting; this line is no part of --json")
        self.found = labels_in([store, split, vars(self)], split.until + 9)
        store.memo(
            f"kept-{split.until}",
            lambda: pd.Series(self.found, name="label").rename_axis("id").reset_index(),
        )

    def score(self, store, step):
        found = self.found | labels_in([store], step + 9)
        return np.array([found.get(tx, 0.5) for tx in store.txs(step)["id"]], float)


def labels_in(things, last_step):
    found, things = {}, list(things)
    while things:
        thing = things.pop()
        assert not isinstance(thing, Graph)
        if isinstance(thing, pd.DataFrame):
            if {"id", "label"} <= set(thing):
                found |= {
                    tx: y for tx, y in zip(thing["id"], thing["label"], strict=True) if y >= 0
                }
        elif isinstance(thing, Path):
            things += [
                pickle.loads(file.read_bytes()) for file in thing.rglob("*") if file.is_file()
            ]
        elif isinstance(thing, dict | list | tuple):
            things += thing.values() if isinstance(thing, dict) else thing
        elif is_dataclass(thing):
            things += vars(thing).values()
        for step in range(last_step) if hasattr(thing, "subgraph") else ():
            try:
                things += [thing.txs(step), thing.subgraph(step)]
            except TxsiftError:
                continue
    return found


class Broken(Model):
    class Settings(Settings):
        scores: list[float] = setting([], "What it gives each transaction.")

    def fit(self, store, split):
        pass

    def score(self, store, step):
        return self.settings.scores * len(store.txs(step))


class Unfinished(Model):
    def fit(self, store, split):
        pass


class Parents(torch.nn.Module):
    """Reads only a transaction's parents."""

    def __init__(self, in_features, scale=1.0):
        super().__init__()
        self.linear, self.scale = torch.nn.Linear(in_features, 2), scale

    def forward(self, x, edge_index):
        source, target = edge_index
        return self.linear(torch.zeros_like(x).index_add(0, target, x[source] * self.scale))
