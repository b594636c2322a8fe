"""Simulated Elliptic files that tests can change before loading, and commands on them."""

import json
from dataclasses import dataclass, replace

import pandas as pd

from etl.simulate import simulate
from tests.builders import wipe


@dataclass(frozen=True)
class Files:
    features: pd.DataFrame  # txId, step, then the feature columns
    classes: pd.DataFrame
    flows: pd.DataFrame
    inputs: pd.DataFrame
    outputs: pd.DataFrame

    @classmethod
    def simulated(cls, folder, steps, per_step):
        simulate(folder, seed=1, steps=steps, per_step=per_step)
        features = pd.read_csv(folder / NAMES["features"], header=None, dtype={0: str})
        others = (pd.read_csv(folder / name, dtype=str) for name in list(NAMES.values())[1:])
        return cls(features.rename(columns={0: "txId", 1: "step"}), *others)

    @property
    def steps(self):
        return self.features.set_index("txId")["step"]

    def until(self, step):
        kept = self.steps.index[self.steps <= step].tolist()
        return self.each(lambda table: table[table.filter(like="txId").isin(kept).all(axis=1)])

    def each(self, change):
        return Files(*map(change, vars(self).values()))

    def relabelled(self, changes, after=0):
        """`changes` maps old classes to new ones, in the steps after `after`."""
        later = self.classes["txId"].map(self.steps) > after
        changed = self.classes["class"].mask(later, self.classes["class"].replace(changes))
        return replace(self, classes=self.classes.assign(**{"class": changed}))

    def load(self, txsift, graph, folder, addresses=True):
        """Into an emptied graph."""
        folder.mkdir()
        for table, name in list(NAMES.items())[: 5 if addresses else 3]:
            getattr(self, table).to_csv(folder / name, index=False, header=table != "features")
        wipe(graph)
        reply(txsift, "load", folder)


NAMES = {
    "features": "elliptic_txs_features.csv",
    "classes": "elliptic_txs_classes.csv",
    "flows": "elliptic_txs_edgelist.csv",
    "inputs": "AddrTx_edgelist.csv",
    "outputs": "TxAddr_edgelist.csv",
}


def reply(txsift, *arguments):
    outcome = txsift(*arguments, "--json")
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def refusal(txsift, *arguments):
    outcome = txsift(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    return outcome.stderr.splitlines()[-1]


def scored(txsift, path, *arguments):
    reply(txsift, "ml", "score", "--out", path, *arguments)
    return pd.read_csv(path, dtype={"id": str})
