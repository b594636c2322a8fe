"""Each command as a user types it, with Neo4j's start, stop and memory included."""

import json
import shutil
from collections.abc import Iterator

import pandas as pd

from benchmarks.measure import Data, Row, Timing, txsift

SIZES = ("small", "full", "tenfold")
HUB = 100_000


def run(data: Data) -> Iterator[Row]:
    workspace = data.new_folder()
    whole = txsift(workspace, "run", data.folder, "--json")
    yield Row("`run`", whole, target="5 minutes and 6 GB at full size", note=_stages(whole))
    data.adopt(workspace)

    last = json.loads(whole.result)["counts"]["steps"]
    out = data.new_folder()
    for arguments in (
        ("load", data.folder),
        ("stats",),
        ("stats", "--scope", "labelled"),
        ("audit", "--split", "random"),
        ("export", "--out", out / "steps"),
        ("ml", "eval"),
        ("ml", "explain"),
        ("ml", "score", "--steps", last, "--out", out / "scores.csv"),
    ):
        shown = " ".join(str(word) for word in arguments if "/" not in str(word))
        note = "nothing has changed" if arguments[0] == "load" else ""
        yield Row(f"`{shown.removesuffix(' --out')}`", txsift(workspace, *arguments), note=note)
    shutil.rmtree(out)

    if data.size == "small":
        yield Row("`--help`", txsift(workspace, "--help", repeats=9), target="0.5 s")
        yield Row("`demo`", txsift(data.new_folder(), "demo"), target="60 s", note="simulated data")
        yield from _hub(data)


def _hub(data: Data) -> Iterator[Row]:
    """The small data set, and in step 20 one address that HUB more transactions touch."""
    folder = data.new_folder()
    ids = pd.Series(range(HUB)).map("hub-{}".format)
    added = {
        "elliptic_txs_features.csv": {"id": ids, "step": 20},
        "elliptic_txs_classes.csv": {"id": ids, "class": ["1", *["2"] * 9] * (HUB // 10)},
        "AddrTx_edgelist.csv": {"address": "hub", "id": ids[::2]},
        "TxAddr_edgelist.csv": {"id": ids[1::2], "address": "hub"},
    }
    for file in data.folder.glob("*.csv"):
        shutil.copyfile(file, folder / file.name)
    for name, columns in added.items():
        pd.DataFrame(columns).to_csv(folder / name, mode="a", header=False, index=False)
    workspace = data.new_folder()
    for words, paths in ((["load"], [folder]), (["audit"], []), (["ml", "train"], [])):
        work = f"`{' '.join(words)}`, with an address of {HUB:,} labelled transactions"
        yield Row(work, txsift(workspace, *words, *paths), target="4 GB")


def _stages(run: Timing) -> str:
    seconds = json.loads(run.result)["seconds"]
    return ", ".join(f"{stage} {time:.0f}" for stage, time in seconds.items())
