"""The first load beside LOAD CSV and Neo4j's offline importer; and adding one step.

Each side goes from the same files and an empty folder to a stopped server that holds the same
indexed graph, with address types and NEXT. The alternatives derive those with txsift's queries.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import etl.files
import etl.load
from benchmarks.data import Data
from benchmarks.measure import Row, Timing, agree, in_turn, median, timed, txsift, watched
from benchmarks.other_loaders import connected, with_importer, with_load_csv
from cypher.graph import Graph
from etl.load.removing import remove, select
from etl.options import LoadOptions
from etl.tables import staged

CONTENT = """
    RETURN COUNT { (:Tx) }, COUNT { (:Illicit) }, COUNT { (:Licit) }, COUNT { (:Add_A) },
           COUNT { (:Add_B) }, COUNT { (:Add_C) }, COUNT { ()-[:IN]->() }, COUNT { ()-[:OUT]->() },
           COUNT { ()-[:FLOWS_TO]->() }, COUNT { ()-[:NEXT]->() },
           COLLECT { MATCH (t:Tx) WHERE t.id > '' RETURN coalesce(t.features, []) ORDER BY t.id
                     LIMIT 3 }
"""


def run(data: Data) -> Iterator[Row]:
    contents = {}

    def side(name: str, load: Callable[[Path], Timing]) -> Timing:
        timing = load(workspace := data.new_folder())
        if name not in contents:
            with connected(workspace) as session:
                contents[name] = session.run(CONTENT).single().values()
            agree(contents["txsift"], contents[name], "the loaded graph")
        shutil.rmtree(workspace)
        return timing

    def other(load: Callable[[Path, Path], float], workspace: Path) -> Timing:
        return watched(os.getpid(), partial(load, folder, workspace))

    folder = data.folder
    loads = {
        "txsift": lambda workspace: txsift(workspace, "load", folder),
        "batched LOAD CSV": partial(other, with_load_csv),
        "the offline importer, fed by DuckDB": partial(other, with_importer),
    }
    ours, *others = in_turn(data.repeats, *(partial(side, *one) for one in loads.items()))
    targets = ("2" if data.size == "small" else "3", "1")
    for name, theirs, target in zip([*loads][1:], others, targets, strict=True):
        note = f"{theirs.result:.0f} s of that derive types and NEXT"
        yield Row("First load", ours, name, theirs, target, note)
    yield _one_step(data)


def _load(graph: Graph, folder: Path, data: Data) -> None:
    with staged(data.scratch) as tables:
        etl.files.read_all([folder], tables)
        etl.load.load(graph, tables, LoadOptions())


def _one_step(data: Data) -> Row:
    """Both servers are as warm: each has loaded and dropped the step three times before."""
    last, folder = data.last_step()

    def add(graph: Graph) -> Timing:
        runs = []
        for _ in range(3 + data.repeats):
            remove(graph, select(graph, [], [last] * bool(graph.steps())))
            runs.append(timed(partial(_load, graph, folder, data)))
        return median(runs[3:])

    with data.graph() as full:
        ours = add(full)
    with data.empty_graph() as empty:
        theirs = add(empty)
    return Row("Adding one step", ours, "the same into an empty graph", theirs, "0.67")
