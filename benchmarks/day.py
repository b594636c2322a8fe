"""A workspace with a simulated day of the chain, or ten, which several benchmarks use in turn."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks.data import Data
from benchmarks.measure import Timing, txsift
from benchmarks.real_shapes import BLOCK, Chain

DAY = 500_000
TRANSACTIONS = {"small": DAY // 5, "full": DAY, "tenfold": 10 * DAY}


@dataclass(frozen=True)
class Day:
    """`count` transactions of `chain` took `load` to load. It has a trained run, and no tags."""

    workspace: Path
    chain: Chain
    count: int
    load: Timing


def day(data: Data) -> Day:
    if "day" not in data.made:
        data.made["day"] = loaded(data, TRANSACTIONS[data.size])
    return data.made["day"]


def loaded(data: Data, count: int) -> Day:
    workspace, chain = with_run(data), Chain(seed=2)
    export = chain.write(data.new_folder() / "transactions.json", count)
    load = txsift(workspace, "load", export)
    chain.write(export, -count % BLOCK)  # so that the next transaction starts a block
    export.unlink()
    return Day(workspace, chain, count, load)


def with_run(data: Data) -> Path:
    """An empty workspace with the default model, trained on three small steps."""
    if "runs" not in data.made:
        files, trained = data.new_folder(), data.new_folder()
        history = Chain(seed=1, per_block=250, seconds=6 * 3600)
        history.write(files / "transactions.json", 42_000)
        history.write_cases(files / "cases.csv")
        txsift(trained, "load", files)
        txsift(trained, "ml", "train", "--until", "last", "--no-compare")
        data.made["runs"] = trained / "runs"
    shutil.copytree(data.made["runs"], (workspace := data.new_folder()) / "runs")
    return workspace
