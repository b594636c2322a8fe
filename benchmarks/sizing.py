"""The real chain's size: a day, ten days, and single blocks. Simulated data of real shapes."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.data import Data, settings_of
from benchmarks.day import day, with_run
from benchmarks.measure import Row, Timing, agree, median, timed, txsift
from benchmarks.real_shapes import BLOCK
from etl.options import LoadOptions
from flows.live.state import open_state
from flows.workspace import loading, open_graph
from ml.runs import Run
from ml.scoring import score_new
from ml.store import open_store

WARM, TIMED = 3, 5  # blocks; the first warm up Java's compiler


def run(data: Data) -> Iterator[Row]:
    workspace, chain, count, load = vars(day(data)).values()
    cases = chain.write_cases(data.new_folder() / "cases.csv")
    yield from _one_step(workspace, load, count)
    blocks = [chain.write(data.new_folder() / "block.json", BLOCK) for _ in range(WARM + TIMED)]
    in_empty = _blocks(with_run(data), blocks, emptied=True)
    after = _blocks(workspace, blocks, emptied=False)
    work = f"A block of {BLOCK:,} after that step, from its file to alerts"
    yield Row(work, after, "In an empty graph", in_empty, "6 s; ratio 0.67 or more")
    txsift(workspace, "load", cases)
    train = txsift(workspace, "ml", "train", "--split", "random")
    yield _row("Train on", train, count, f"{len(cases.read_text().splitlines()) - 1:,} labels")


def _one_step(workspace: Path, load: Timing, count: int) -> Iterator[Row]:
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
                    "MATCH (n:Tx|Add|Member|Wallet|TxsiftAwaited|TxsiftStep) DETACH DELETE n"
                )
    return median(timings[WARM:])


def _row(work: str, timing: Timing, count: int, note: str = "") -> Row:
    facts = f"{count:,} transactions; {timing.uncached:,.0f} MB outside the page cache; {note}"
    return Row(f"{work} one step", timing, note=facts.rstrip("; "))
