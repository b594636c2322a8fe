"""Faults in the migration, in `follow`, and in tags, wallets and verdicts, on simulated data.

Two workspaces get the same commands. In one, each is first struck by every fault in turn. Then
both must hold the same graph, scores and wallets, and have issued the same alerts.
"""

import shutil
import tarfile
from collections.abc import Iterator, Sequence
from itertools import batched, product
from pathlib import Path

from benchmarks.data import Data, settings_of
from benchmarks.measure import Row, agree, txsift
from benchmarks.strikes import FAULTS, fillable_workspace, outcome, strike
from cypher.investigate import reviews
from cypher.server.sharing import keep, release
from etl.simulate.formats import write_export, write_tags
from etl.simulate.timeline import BLOCK, chain
from flows.workspace import open_graph
from tests.etl import replies
from tests.etl.explorer import Explorer
from tests.processes import ROOT

LOADED, BLOCKS, PER_BLOCK = 1500, 20, 40
AT_ONE_TIME = "MATCH (review:TxsiftReview) SET review.time = $time"
IN_FOLLOW = ("wallets/merge", "scores/write", "scores/issued")


def run(data: Data) -> Iterator[Row]:
    yield from _migration(data)
    yield from _dated(data)


def _migration(data: Data) -> Iterator[Row]:
    with tarfile.open(ROOT / "tests" / "data" / "format-1.tar.zst") as archive:
        archive.extractall(released := data.new_folder())
    with fillable_workspace(data) as struck:
        shutil.copytree(released / "workspace", struck, dirs_exist_ok=True)
        yield from _both(released / "workspace", struck, ["stats"], ["labels/migrate"], 2)


def _dated(data: Data) -> Iterator[Row]:
    txs, folder, undisturbed = chain(data.seed, 12, 250), data.new_folder(), data.new_folder()
    later = txs[LOADED : LOADED + BLOCKS * PER_BLOCK]
    blocks = [list(some) for some in batched(later, PER_BLOCK, strict=True)]
    for number, block in enumerate(blocks, 1):
        for tx in block:
            tx.time = txs[LOADED - 1].time + number * BLOCK
    write_export(folder, txs[:LOADED])
    txsift(undisturbed, "load", folder)
    txsift(undisturbed, "ml", "train", "--until", "last", "--no-compare")
    write_tags(folder, txs[:LOADED])
    with fillable_workspace(data) as struck, Explorer() as node:
        shutil.copytree(undisturbed, struck, dirs_exist_ok=True)
        keep(undisturbed / "neo4j")
        try:
            tags = ["load", folder / "tags.csv"]
            yield from _both(undisturbed, struck, tags, ["tags/create", "rules/write"], 1)
            node.mine(blocks)
            follow = ["follow", "--once", "--node", node.url]
            start = ["--from", replies.height(blocks[0][0])]
            yield from _both(undisturbed, struck, follow + start, IN_FOLLOW, 2)
            for workspace in (undisturbed, struck):  # as the desk leaves a verdict
                with open_graph(settings_of(workspace)) as graph:
                    reviews.add(graph, blocks[0][0].hash, "illicit", "benchmark", None, None)
                    graph.driver.execute_query(AT_ONE_TIME, time=blocks[-1][0].time)
            label = ["label", blocks[0][0].hash]
            yield from _both(undisturbed, struck, label, ["labels/write", "reviews/done"], 1)
        finally:
            release(undisturbed / "neo4j")


def _both(
    undisturbed: Path, struck: Path, arguments: list[object], queries: Sequence[str], nth: int
) -> Iterator[Row]:
    txsift(undisturbed, *arguments)
    for query, fault in product(queries, FAULTS):
        yield strike(struck, arguments, query, nth, fault)
    again = txsift(struck, *arguments)
    agree(outcome(struck), outcome(undisturbed), "the graph, the scores and the alerts")
    yield Row(f"`{arguments[0]}` again", again, note="the same graph, scores and alerts")
