"""Both reproductions, as a user runs them, and then again from their checkpoints."""

import json
import shutil
from collections.abc import Iterator

from benchmarks.data import ALL_SIZES, Data
from benchmarks.measure import Row, agree, txsift

SIZES = ALL_SIZES
TARGETS = {"leakage": "120 s, 6 GB", "hbtbd": "1,200 s, 6 GB"}


def run(data: Data) -> Iterator[Row]:
    workspace = data.loaded()
    for paper, target in TARGETS.items():
        shutil.rmtree(workspace / "reproductions", ignore_errors=True)
        fresh, resumed = (txsift(workspace, "ml", "reproduce", paper, "--json") for _ in range(2))
        result = json.loads(fresh.result)
        agree(result["elliptic"], False, "whether spliced features pass for Elliptic's")
        if fresh.result != resumed.result:
            raise RuntimeError(f"The resumed reproduction of {paper} gave other tables")
        fits = result["tables"]["fits"]
        ran = sum(fit["f1"] is not None for fit in fits)
        note = f"{ran} of {len(fits)} rows ran; {resumed.seconds:.0f} s from checkpoints"
        yield Row(
            f"`ml reproduce {paper}`", fresh, target=target * (data.size == "full"), note=note
        )
