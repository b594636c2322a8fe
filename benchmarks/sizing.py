"""The real chain's size: a day, ten days, and single blocks. Simulated data of real shapes."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.data import Data
from benchmarks.measure import Row, Timing, txsift
from benchmarks.real_shapes import Chain

SIZES = ("full", "tenfold")
DAY = 500_000


def run(data: Data) -> Iterator[Row]:
    count = DAY * (10 if data.size == "tenfold" else 1)
    runs, chain = _trained(data), Chain(data.shared, seed=2)
    export = chain.write(data.new_folder() / "transactions.json", count)
    chain.coins[:-DAY] = []
    with _workspace(data, runs) as workspace:
        load = txsift(workspace, "load", export)
        export.unlink()
        yield _row("Load", load, count)
        score = txsift(workspace, "ml", "score", "--out", workspace / "scores.csv", "--json")
        yield _row("Score", score, count, f"{json.loads(score.result)['alerts']:,} alerts")
        store = workspace / "neo4j" / "data" / "databases" / "neo4j"
        sizes = [
            sum(file.stat().st_size for file in folder.rglob("*")) / count
            for folder in (store, store / "schema")
        ]
        both = Timing(
            load.seconds + score.seconds,
            max(load.megabytes, score.megabytes),
            uncached=max(load.uncached, score.uncached),
        )
        disk = "{:,.0f} bytes of disk each, {:,.0f} of them indexes".format(*sizes)
        yield _row("Load and score", both, count, disk)


def _row(work: str, timing: Timing, count: int, note: str = "") -> Row:
    facts = f"{count:,} transactions; {timing.uncached:,.0f} MB outside the page cache; {note}"
    return Row(f"{work} one step", timing, note=facts.rstrip("; "))


def _trained(data: Data) -> Path:
    """The runs of a workspace that has trained the default model on three small steps."""
    files, workspace = data.new_folder(), data.new_folder()
    history = Chain(data.shared, seed=1, per_block=250, seconds=6 * 3600)
    history.write(files / "transactions.json", 42_000)
    history.write_cases(files / "cases.csv")
    txsift(workspace, "load", files)
    txsift(workspace, "ml", "train", "--until", "last", "--no-compare")
    return workspace / "runs"


@contextmanager
def _workspace(data: Data, runs: Path) -> Iterator[Path]:
    workspace = data.new_folder()
    shutil.copytree(runs, workspace / "runs")
    yield workspace
    shutil.rmtree(workspace)
