"""A small random graph whose rows the tests know, and a look into what a reproduction wrote."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from tests.builders import build


@dataclass
class Known:
    """Rows are in file order, which is not the order of steps or ids."""

    txs: pd.DataFrame  # id, step, label (NaN where unknown), addresses
    x: np.ndarray

    @classmethod
    def random(cls, steps=6, per_step=60, width=5):
        rng, size = np.random.default_rng(0), steps * per_step
        nth = rng.permutation(size)
        illicit = nth // steps % 3 == 0
        x = rng.normal(size=(size, width)) + illicit[:, None] * np.linspace(1.5, 0, width)
        txs = pd.DataFrame(
            {
                "id": [f"t{number}" for number in rng.permutation(size)],
                "step": nth % steps + 1,
                "label": np.where(nth // steps % 10 == 7, np.nan, illicit),
                "addresses": nth // steps % 20 != 4,
            }
        )
        return cls(txs, x)

    def load(self, graph, addresses=True, features=True, **tables):
        rng, txs = np.random.default_rng(1), self.txs
        ids, labelled = txs["id"], txs.dropna()
        flows = [pair for _, part in ids.groupby(txs["step"]) for pair in pairwise(part)]
        for side in ("inputs", "outputs") * addresses:
            tables[side] = [(tx, f"a{rng.integers(50)}") for tx in ids[txs["addresses"]]]
        build(
            graph,
            steps=dict(zip(ids, txs["step"].tolist(), strict=True)),
            classes=dict(zip(labelled["id"], map(int, labelled["label"]), strict=True)),
            flows=flows,
            features=dict(zip(ids, self.x, strict=True)) if features else None,
            **tables,
        )
        return self

    def rows(self, first, last, addresses=False):
        """Features and labels of the labelled transactions of these steps, and the steps."""
        txs = self.txs
        chosen = txs["step"].between(first, last) & txs["label"].notna()
        chosen &= txs["addresses"] | (not addresses)
        x = self.x[chosen].astype(np.float32)
        return x, txs["label"][chosen].to_numpy(int), txs["step"][chosen].to_numpy()


def linked(report):
    return [
        report.with_name(name) for name in re.findall('href="(.*?)"', report.read_text("utf-8"))
    ]
