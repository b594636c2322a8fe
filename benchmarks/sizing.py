"""The real chain's size: a day, ten days, and single blocks. Simulated data of real shapes."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.data import Data, settings_of
from benchmarks.measure import Row, Timing, agree, median, timed, txsift
from benchmarks.real_shapes import BLOCK, Chain
from etl.options import LoadOptions
from flows.live.state import open_state
from flows.workspace import loading, open_graph
from ml.runs import Run
from ml.scoring import score_new
from ml.store import open_store

SIZES = ("full", "tenfold")
DAY = 500_000
WARM, TIMED = 4, 5  # blocks; the first warm up Java's compiler


def run(data: Data) -> Iterator[Row]:
    count = DAY * (10 if data.size == "tenfold" else 1)
    runs, chain = trained_runs(data), Chain(data.shared, seed=2)
    export = chain.write(data.new_folder() / "transactions.json", count)
    cases = chain.write_cases(data.new_folder() / "cases.csv")
    chain.write(export.with_name("rest-of-block.json"), -count % BLOCK)
    blocks = [chain.write(data.new_folder() / "block.json", BLOCK) for _ in range(WARM + TIMED)]
    with workspace_with(data, runs) as workspace:
        yield from _one_step(workspace, export, count)
        with workspace_with(data, runs) as empty:
            in_empty = _blocks(empty, blocks, emptied=True)
        after = _blocks(workspace, blocks, emptied=False)
        work = f"A block of {BLOCK:,} after that step, from its file to alerts"
        yield Row(work, after, "In an empty graph", in_empty, "6 s; ratio 0.67 or more")
        txsift(workspace, "load", cases)
        train = txsift(workspace, "ml", "train", "--split", "random")
        yield _row("Train on", train, count, f"{len(chain.cases):,} labels")


def _one_step(workspace: Path, export: Path, count: int) -> Iterator[Row]:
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


def _blocks(workspace: Path, blocks: list[Path], emptied: bool) -> Timing:
    """In a running process, as in `follow`. If `emptied`, each block meets an empty graph."""
    settings, timings = settings_of(workspace), []

    def arrive(block: Path) -> None:
        loading.load(settings, [block], LoadOptions())
        run = Run.open(settings.runs)
        with open_state(settings) as state, open_store(graph, settings.scratch) as store:
            agree(score_new(graph, store, run, store.steps)["transactions"], BLOCK, "new scores")
            state.issue(graph, run, None)

    with open_graph(settings) as graph:
        for block in blocks:
            timings.append(timed(partial(arrive, block)))
            if emptied:
                graph.driver.execute_query(
                    "MATCH (n:Tx|Add|TxsiftAwaited|TxsiftStep) DETACH DELETE n"
                )
    return median(timings[WARM:])


def _row(work: str, timing: Timing, count: int, note: str = "") -> Row:
    facts = f"{count:,} transactions; {timing.uncached:,.0f} MB outside the page cache; {note}"
    return Row(f"{work} one step", timing, note=facts.rstrip("; "))


def trained_runs(data: Data) -> Path:
    """The runs of a workspace that has trained the default model on three small steps."""
    files, workspace = data.new_folder(), data.new_folder()
    history = Chain(data.shared, seed=1, per_block=250, seconds=6 * 3600)
    history.write(files / "transactions.json", 42_000)
    history.write_cases(files / "cases.csv")
    txsift(workspace, "load", files)
    txsift(workspace, "ml", "train", "--until", "last", "--no-compare")
    return workspace / "runs"


@contextmanager
def workspace_with(data: Data, runs: Path) -> Iterator[Path]:
    workspace = data.new_folder()
    shutil.copytree(runs, workspace / "runs")
    yield workspace
    shutil.rmtree(workspace)
