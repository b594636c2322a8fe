"""`run` from an empty workspace, and `demo`."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.data import Data
from benchmarks.measure import TXSIFT, Row, Timing, in_turn, txsift


def run(data: Data) -> Iterator[Row]:
    def whole(workspace: Path, program: str | Path) -> Timing:
        shutil.rmtree(workspace, ignore_errors=True)
        timing = txsift(workspace, "run", data.folder, "--json", program=program)
        (workspace / "loaded").touch()
        return timing

    sides = [partial(whole, data.workspace, TXSIFT)]
    if data.baseline:
        sides.append(partial(whole, data.baseline_workspace, data.baseline))
    ours, *others = in_turn(data.repeats, *sides)
    results = [json.loads(side.result) for side in (ours, *others)]
    stages = ", ".join(f"{stage} {time:.0f}" for stage, time in results[0]["seconds"].items())
    scores = " against ".join(f"{result['evaluation']['pr_auc']:.3f}" for result in results)
    note = f"{ours.uncached / 1024:.1f} GB outside the page cache; PR-AUC {scores}; {stages}"
    yield Row.beside_baseline("`run`", ours, others, "2", note)

    if data.size == "small":
        [demo] = in_turn(data.repeats, lambda: txsift(data.new_folder(), "demo"))
        yield Row("`demo`", demo, note="on its own simulated data")
