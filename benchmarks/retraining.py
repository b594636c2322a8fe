"""`ml train`, and a backtest, which must not cost as much as its 15 training runs."""

import json
from collections.abc import Iterator

from benchmarks.data import ALL_SIZES, Data
from benchmarks.measure import Row, agree, txsift

SIZES = ALL_SIZES
STEPS = 15


def run(data: Data) -> Iterator[Row]:
    with data.graph() as graph:
        first = graph.steps()[-STEPS].step
    workspace, repeats = data.workspace, data.repeats
    yield Row("`ml train`", train := txsift(workspace, "ml", "train", repeats=repeats))
    backtest = txsift(workspace, "ml", "backtest", "--from", first, "--json", repeats=repeats)
    agree(json.loads(backtest.result)["fits"], STEPS, "the number of fits")
    yield Row(f"`ml backtest`, the last {STEPS} steps", backtest, "`ml train`", train, "0.2")
