"""The sizes from which docs/how-to/cluster.md estimates the full chain. Simulated data."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import Data
from benchmarks.measure import TXSIFT, Row, command, txsift

STEPS = 2
PER_STEP = (5_000, 30_000)
_SIMULATE = """
import sys, pathlib, etl.simulate
folder, steps, per_step = sys.argv[1:]
etl.simulate.simulate_export(pathlib.Path(folder), steps=int(steps), per_step=int(per_step))
"""


def run(data: Data) -> Iterator[Row]:
    for per_step in PER_STEP:
        yield from _measure(data.new_folder(), data.new_folder(), per_step)


def _measure(files: Path, workspace: Path, per_step: int) -> Iterator[Row]:
    subprocess.run([sys.executable, "-c", _SIMULATE, files, f"{STEPS}", f"{per_step}"], check=True)
    work, collections = f"{STEPS} steps of {per_step:,}", workspace / "gc.log"
    settings = {"TXSIFT_WORKSPACE": str(workspace), "TXSIFT_NEO4J_URI": ""}
    # Started apart, so that the commands' memory is Python's alone.
    command([TXSIFT, "db", "start"], settings | {"JAVA_TOOL_OPTIONS": f"-Xlog:gc:{collections}"})
    try:
        load = txsift(workspace, "load", files)
        kept = [int(size) for size in re.findall(r"->(\d+)M", collections.read_text())]
        yield Row(f"Load {work}", load, note=f"Neo4j's heap after a collection: {max(kept)} MB")
        counts = json.loads(txsift(workspace, "stats", "--json").result)
        train = txsift(workspace, "ml", "train", "--until", "last", "--no-compare")
        yield Row(f"Train on {work}", train)
        score = txsift(workspace, "ml", "score", "--steps", "all")
    finally:
        txsift(workspace, "db", "stop")
    store = workspace / "neo4j" / "data" / "databases" / "neo4j"
    txs, addresses = counts["transactions"], sum(counts["addresses"].values())
    edges = counts["in"] + counts["out"] + counts["flows_to"]
    sizes = {
        part: sum(file.stat().st_size for file in store.glob(pattern) if file.is_file())
        for part, pattern in (
            ("all", "**/*"),
            ("edges", "*relationship*"),
            ("indexes", "schema/**/*"),
        )
    }
    note = (
        f"Store of {txs:,} transactions, {addresses:,} addresses and {edges:,} edges: "
        + ", ".join(f"{part} {size / 1e6:.1f} MB" for part, size in sizes.items())
    )
    yield Row(f"Score {work}", score, note=note)
