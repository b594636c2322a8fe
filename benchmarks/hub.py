"""The small data set, and in step 20 one address that HUB more transactions touch."""

import shutil
from collections.abc import Iterator

import pandas as pd

from benchmarks.data import Data
from benchmarks.measure import Row, in_turn, txsift

HUB = 100_000


def run(data: Data) -> Iterator[Row]:
    folder = data.new_folder()
    ids = pd.Series(range(HUB)).map("hub-{}".format)
    added = {
        "elliptic_txs_features.csv": {"id": ids, "step": 20},
        "elliptic_txs_classes.csv": {"id": ids, "class": ["1", *["2"] * 9] * (HUB // 10)},
        "AddrTx_edgelist.csv": {"address": "hub", "id": ids[::2]},
        "TxAddr_edgelist.csv": {"id": ids[1::2], "address": "hub"},
    }
    for file in data.folder_of("small").glob("*.csv"):
        shutil.copyfile(file, folder / file.name)
    for name, columns in added.items():
        pd.DataFrame(columns).to_csv(folder / name, mode="a", header=False, index=False)
    [timing] = in_turn(data.repeats, lambda: txsift(data.new_folder(), "run", folder))
    yield Row(f"`run`, with an address of {HUB:,} labelled transactions", timing, target="4 GB")
