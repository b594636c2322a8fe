"""Both reproductions, as a user runs them, and then again from their checkpoints."""

import json
from collections.abc import Iterator

from benchmarks.data import Data
from benchmarks.measure import Row, txsift

TARGETS = {"leakage": "", "hbtbd": "2"}


def run(data: Data) -> Iterator[Row]:
    for paper, target in TARGETS.items():
        words = ("ml", "reproduce", paper, "--json")
        fresh, *others = data.beside_baseline(*words, without="reproductions")
        resumed, result = txsift(data.workspace, *words), json.loads(fresh.result)
        if fresh.result != resumed.result:
            raise RuntimeError(f"The resumed reproduction of {paper} gave other tables")
        fits = result["tables"]["fits"]
        ran = sum(fit["f1"] is not None for fit in fits)
        note = f"{ran} of {len(fits)} rows ran; {resumed.seconds:.0f} s from checkpoints"
        yield Row.beside_baseline(f"`ml reproduce {paper}`", fresh, others, target, note)
