"""`run` from an empty workspace, and `demo`."""

import json
import shutil
from collections.abc import Iterator

from benchmarks.data import ALL_SIZES, Data
from benchmarks.measure import Row, median, txsift

SIZES = ALL_SIZES
TARGETS = {"full": "300 s, 6 GB", "tenfold": "12 times as long, twice the memory outside the cache"}


def run(data: Data) -> Iterator[Row]:
    runs = []
    for _ in range(data.repeats):
        shutil.rmtree(data.workspace, ignore_errors=True)
        runs.append(txsift(data.workspace, "run", data.folder, "--json"))
    (data.workspace / "loaded").touch()
    whole = median(runs)
    seconds = json.loads(whole.result)["seconds"]
    stages = ", ".join(f"{stage} {time:.0f}" for stage, time in seconds.items())
    note = f"{whole.uncached:,.0f} MB outside Neo4j's page cache; {stages}"
    yield Row("`run`", whole, target=TARGETS.get(data.size, ""), note=note)

    if data.size == "small":
        demos = [txsift(data.new_folder(), "demo") for _ in range(data.repeats)]
        yield Row("`demo`", median(demos), target="60 s", note="on its own simulated data")
