"""`ml train`, and a backtest, which must not cost as much as its 15 training runs."""

import json
import shutil
from collections.abc import Iterator

from benchmarks.data import Data
from benchmarks.measure import Row, agree, txsift

STEPS = 15


def run(data: Data) -> Iterator[Row]:
    with data.graph() as graph:
        first = graph.steps()[-STEPS].step
    workspace, repeats = data.workspace, data.repeats
    train, *others = data.beside_baseline("ml", "train")
    yield Row.beside_baseline("`ml train`", train, others, "3")
    shutil.rmtree(workspace / "cache")
    backtest = txsift(workspace, "ml", "backtest", "--from", first, "--json", repeats=repeats)
    agree(json.loads(backtest.result)["fits"], STEPS, "the number of fits")
    yield Row(f"`ml backtest`, the last {STEPS} steps", backtest, "`ml train`", train, "0.2")
