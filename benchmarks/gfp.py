"""The outside peer of `quality`: IBM's Graph Feature Preprocessor, into LightGBM's defaults.

It needs Python 3.12: `python3.12` on the PATH, or one that uv can find or fetch.
"""

import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from bootstrap import TOOLS
from ml.store import Store
from ml.subgraph import UNKNOWN

TITLE = "IBM's Graph Feature Preprocessor into LightGBM"
PACKAGES = ("snapml==1.17.2", "numpy==2.6.0")


def features(store: Store, scratch: Path) -> pd.DataFrame:
    """Each transaction's `step` and `label`, then the largest of each feature over its edges.

    An edge goes from a sender to a receiver, and sees its own step and those before it.
    """
    txs, pairs = [], []
    for step in store.steps:
        graph = store.subgraph(step)
        ends = graph.edges.assign(address=graph.adds["address"].to_numpy()[graph.edges["add"]])
        own = graph.txs[["id", "label"]].assign(step=step)
        found = own.reset_index(names="tx")
        for name, side in (("source", ends["spends"]), ("target", ~ends["spends"])):
            found = found.merge(
                ends.loc[side, ["tx", "address"]].rename(columns={"address": name}), how="left"
            )
            found[name] = found[name].fillna(f"{name} of " + found["id"])
        txs.append(own)
        pairs.append(found)
    edges = pd.concat(pairs, ignore_index=True)
    nodes = pd.factorize(edges[["source", "target"]].to_numpy().ravel())[0].reshape(-1, 2)
    given, made = scratch / "edges.npy", scratch / "features.npy"
    np.save(given, np.column_stack([edges.index, nodes, edges["step"]]).astype(np.float64))
    environment = ["--no-project", "--python", "3.12", *(f"--with={name}" for name in PACKAGES)]
    script = Path(__file__).with_name("gfp_features.py")
    subprocess.run(
        [TOOLS / "bin/uv", "run", "-q", *environment, script, given, made], check=True, cwd=scratch
    )
    by_tx = pd.DataFrame(np.load(made)).groupby(edges["id"]).max()
    return pd.concat(txs).set_index("id").join(by_tx)


def scored(table: pd.DataFrame, until: int, steps: range, seed: int) -> pd.DataFrame:
    x = table.drop(columns=["step", "label"]).to_numpy()
    train, test = (table["step"] <= until) & (table["label"] != UNKNOWN), table["step"].isin(steps)
    model = lightgbm.LGBMClassifier(random_state=seed, verbose=-1)
    scores = model.fit(x[train], table["label"][train]).predict(x[test], raw_score=True)
    rows = table.loc[test, ["step", "label"]].assign(score=scores, alert=scores > 0)
    return rows.assign(rank=rows.groupby("step")["score"].rank("first", ascending=False))
