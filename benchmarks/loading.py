"""The first load beside LOAD CSV, py2neo and Neo4j's offline importer; and adding one step.

Each first load has a new workspace, and a server that has just started.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import etl.files
import etl.load
from benchmarks.data import ALL_SIZES, Data, settings_of
from benchmarks.measure import Row, Timing, agree, median, timed, txsift, watched
from benchmarks.other_loaders import SCHEMA, bulk_merge, importer_arguments, load_csv, run_importer
from cypher.graph import Graph, connect
from cypher.queries import query
from etl.load.removing import remove, select
from etl.options import LoadOptions
from etl.tables import staged
from flows.workspace import open_graph, open_login

SIZES = ALL_SIZES
CONTENT = """
    RETURN COUNT { (:Tx) }, COUNT { (:Illicit) }, COUNT { (:Licit) }, COUNT { (:Add) },
           COUNT { ()-[:IN]->() }, COUNT { ()-[:OUT]->() }, COUNT { ()-[:FLOWS_TO]->() },
           COLLECT { MATCH (t:Tx) RETURN coalesce(t.features, []) ORDER BY t.id LIMIT 3 }
"""
# The alternatives make no address types and no NEXT, so txsift is timed without them too.
EXTRA_QUERIES = ("derive/types", "derive/history")


def run(data: Data) -> Iterator[Row]:
    if data.size != "tenfold":  # where `pipeline` times the load, and pandas would hold it all
        yield from _first_loads(data)
    yield _one_step(data)


def _first_loads(data: Data) -> Iterator[Row]:
    def repeated(load: Callable[..., Timing], *arguments: object) -> Timing:
        return median([load(data, *arguments) for _ in range(data.repeats)])

    with patch("cypher.graph.query", lambda n: "RETURN 1" if n in EXTRA_QUERIES else query(n)):
        ours = repeated(_with_txsift)
    for name, theirs, target in (
        ("batched LOAD CSV", partial(repeated, _with_other, load_csv), "3"),
        ("py2neo's bulk merge", partial(repeated, _with_other, bulk_merge), "3"),
        ("the offline importer", partial(repeated, _with_importer), ""),
    ):
        timing = theirs()
        (content, _), (same, note) = ours.result, timing.result
        agree(content, same, "the loaded graph")
        yield Row("First load", ours, name, timing, target, note)


def _load(graph: Graph, folder: Path, data: Data) -> None:
    with staged(data.scratch) as tables:
        etl.files.read_all([folder], tables)
        etl.load.load(graph, tables, LoadOptions())


def _content(graph: Graph) -> list[object]:
    return graph.driver.execute_query(CONTENT).records[0].values()


def _with_txsift(data: Data) -> Timing:
    with data.empty_graph() as graph:
        timing = watched(os.getpid(), partial(_load, graph, data.folder, data))
        return replace(timing, result=(_content(graph), ""))


def _with_other(data: Data, load: Callable[..., None]) -> Timing:
    workspace = data.new_folder()
    extra = workspace / "neo4j" / "conf" / "extra.conf"
    extra.parent.mkdir(parents=True)
    extra.write_text(f"server.directories.import={data.folder.resolve()}\n")
    with open_login(settings_of(workspace)) as login, connect(*login) as graph:
        for statement in SCHEMA:
            graph.driver.execute_query(statement)
        timing = watched(os.getpid(), partial(load, graph, login, data.folder))
        timing = replace(timing, result=(_content(graph), ""))
    shutil.rmtree(workspace)
    return timing


def _with_importer(data: Data) -> Timing:
    """Preparing its files, importing them, starting the server again and building the indexes."""
    workspace = data.new_folder()
    txsift(workspace, "stats")

    def work() -> tuple[list[object], str]:
        files = timed(partial(importer_arguments, data.folder, workspace))
        itself = timed(partial(run_importer, files.result, workspace / "neo4j"))
        with patch.object(Graph, "check"), open_graph(settings_of(workspace)) as graph:
            for statement in SCHEMA:
                graph.driver.execute_query(statement)
            note = f"{files.seconds:.0f} s for its files, {itself.seconds:.0f} s in the importer"
            return _content(graph), note

    timing = watched(os.getpid(), work)
    shutil.rmtree(workspace)
    return timing


def _one_step(data: Data) -> Row:
    """Both servers are as warm: each has loaded and dropped the step five times before."""
    last, folder = data.last_step()

    def add(graph: Graph) -> Timing:
        runs = []
        for _ in range(5 + 3 * data.repeats):
            remove(graph, select(graph, [], [last] * bool(graph.steps())))
            runs.append(timed(partial(_load, graph, folder, data)))
        return median(runs[5:])

    with data.graph() as full:
        ours = add(full)
    with data.empty_graph() as empty:
        theirs = add(empty)
    return Row("Adding one step", ours, "the same into an empty graph", theirs, "0.67")
