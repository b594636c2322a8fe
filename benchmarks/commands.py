"""The commands that use a loaded graph, typed one after another with the default settings.

So Neo4j lingers from one to the next, and exports are kept. Memory is the command's own. With
--baseline, the other release gets its own defaults.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.data import FEATURES, Data
from benchmarks.measure import TXSIFT, Row, Timing, command, in_turn, own_server, txsift
from etl.simulate import simulate_export
from etl.simulate.formats import write_tags

TARGETS = {
    **dict.fromkeys(("stats", "query alerts", "ml explain ID", "load UNCHANGED"), "5"),
    **dict.fromkeys(("ml eval", "ml report", "ml score", "export"), "3"),
}


def run(data: Data) -> Iterator[Row]:
    workspace, out = data.trained(), data.scratch / "out"
    last, step = data.last_step()
    words = {
        "ID": (step / FEATURES).read_text().partition(",")[0],
        "UNCHANGED": data.folder,
        "LAST": last,
        "FILES": step,
    }

    def once(workspace: Path, program: str | Path, line: str) -> Timing:
        shutil.rmtree(out, ignore_errors=True)
        arguments = [words.get(word, word) for word in line.split()]
        arguments += ["--out", out] if line.startswith("export") else []
        return command([program, *arguments], _lingering(workspace))

    ours = partial(once, workspace, TXSIFT)
    theirs = data.baseline and any(data.baseline_workspace.glob("runs/[0-9]*"))
    try:
        yield Row("`stats`, which starts Neo4j", ours("stats"))
        for line in (
            *("--help", "stats", "stats --scope labelled", "audit", "query alerts", "ml runs"),
            *("load UNCHANGED", "ml explain ID", "ml explain", "ml eval", "ml report"),
            *("ml score", "export"),
        ):
            first, sides = ours(line), [partial(ours, line)]
            if theirs and line in TARGETS:
                sides.append(partial(once, data.baseline_workspace, data.baseline, line))
            again, *others = in_turn(data.repeats, *sides)
            note = f"{first.seconds:.1f} s the first time"
            yield Row.beside_baseline(f"`{line}`", again, others, TARGETS.get(line, ""), note)
        # Each of these prepares for the next, or undoes the last.
        changes = ("remove --step LAST", "load FILES", "ml score --steps LAST")
        timings = in_turn(data.repeats, *(partial(ours, line) for line in changes))
        yield from (Row(f"`{line}`", one) for line, one in zip(changes, timings, strict=True))
    finally:
        txsift(workspace, "db", "stop")
    yield from screen(data)


def screen(data: Data) -> Iterator[Row]:
    """It needs amounts, so it has a simulated chain of its own, with tags and a model."""
    workspace, folder = data.new_folder(), data.new_folder()
    write_tags(folder, txs := simulate_export(folder))
    txsift(workspace, "load", folder)
    txsift(workspace, "ml", "train", "--no-compare")
    hashes = (tx.hash for tx in reversed(txs))

    def once() -> Timing:
        return command([TXSIFT, "screen", next(hashes)], _lingering(workspace))

    try:
        first, [again] = once(), in_turn(data.repeats, once)
    finally:
        txsift(workspace, "db", "stop")
    work = f"`screen HASH`, among {len(txs):,} simulated transactions"
    yield Row(work, again, "the first, which starts Neo4j", first, "5")


def _lingering(workspace: Path) -> dict[str, str]:
    return own_server(workspace) | {"TXSIFT_LINGER_SECONDS": ""}
