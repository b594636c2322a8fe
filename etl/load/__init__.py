"""The one loader: staged tables into the graph, a step to a transaction."""

from contextlib import closing
from functools import partial
from itertools import compress
from typing import Any

from cypher.derive import derive
from cypher.errors import InputError, TxsiftError
from cypher.graph import Graph, Run
from cypher.support.threads import each_step, progress
from etl.load import writing
from etl.load.arrivals import arrivals, steps
from etl.load.content import Content
from etl.load.merging import merge
from etl.load.placing import place
from etl.tables import Tables

WINDOW_DAYS = 14
STEPS_AT_ONCE = 2


def load(graph: Graph, tables: Tables, window_days: int | None = None) -> dict[str, Any]:
    """Check the tables, write the steps that they change, and derive. Returns counts.

    `window_days` is the length of a step in a new graph of dated transactions.
    """
    with graph.writer():
        stored = {row["step"]: row for row in graph.read("graph/steps")}
        window_days = _window(graph, tables, window_days, empty=not stored)
        if stored:
            graph.create_indexes("graph/indexes")
        unplaced = place(graph, tables, window_days)
        _check_columns(tables, stored)

        if not stored:
            graph.write("graph/set_window", days=window_days)
        moved = _move(graph, tables)
        added = dict(_rows(tables, "SELECT step, count(*) - count(old_id) FROM defined"))
        # A step that these very rows were last loaded into needs nothing.
        loaded = {s: row["loaded"] for s, row in stored.items() if not (s in moved or added.get(s))}
        wanted = steps(tables)
        wrote = each_step(partial(_load_step, graph, tables, loaded), wanted, STEPS_AT_ONCE)
        with closing(wrote):
            changed = moved | set(compress(wanted, list(progress(wrote, "Loading", wanted))))
        derive(graph)
    return {
        "new_transactions": sum(added.values()),
        "changed_steps": len(changed),
        "unchanged_steps": len(set(wanted) - changed),
        "rows_without_transaction": sum(unplaced.values()),
    }


def _rows(tables: Tables, select: str) -> list[Any]:
    return tables.sql.execute(f"{select} GROUP BY ALL ORDER BY ALL").fetchall()


def _window(graph: Graph, tables: Tables, asked: int | None, empty: bool) -> int | None:
    """The length of the graph's steps in days, or None where they are numbered."""
    [(numbered, dated)] = tables.sql.execute(
        "SELECT EXISTS (FROM steps), EXISTS (FROM chain)"
    ).fetchall()
    if empty and not (numbered or dated):
        raise TxsiftError(
            "The graph is empty, and nothing in these files puts a transaction in a time step. "
            "Add Elliptic's features file or a bulk export, or `txsift scrape` a list of hashes."
        )
    days = (None if numbered else asked or WINDOW_DAYS) if empty else graph.window_days
    if numbered and days:
        cause = "has numbered steps, and this graph has dated ones; use another TXSIFT_WORKSPACE"
        raise InputError(tables.given["steps"], None, cause)
    if asked and asked != days:
        has = f"steps of {days} days" if days else "numbered steps"
        raise TxsiftError(f"This graph has {has}; drop --window-days, or use another workspace.")
    return days


def _check_columns(tables: Tables, stored: dict[int, dict[str, Any]]) -> None:
    """Steps must agree on the columns of their file, and no name may stand for two columns."""
    replaced = {step for (step,) in _rows(tables, "SELECT step, FROM steps")}
    names = {table: list(matrix.names) for table, matrix in tables.matrices.items()}
    of_file, own = set(names.get("step_features", [])), set(names.get("own_features", []))
    for step, row in stored.items():
        own.update(row["own_columns"])
        if step not in replaced and row["size"]:
            of_file.update(row["file_columns"])
            if replaced and row["file_columns"] != names.get("step_features", []):
                cause = (
                    f"its {len(names.get('step_features', []))} feature columns are not the "
                    f"{len(row['file_columns'])} that step {step} has; load all steps together"
                )
                raise InputError(tables.given["steps"], None, cause)
    if twice := of_file & own:
        file = tables.given.get("own_features") or tables.given["steps"]
        raise InputError(file, None, f"the graph already has a column {min(twice)!r}; rename it")


def _move(graph: Graph, tables: Tables) -> set[int]:
    """Take transactions to their new step or id, with all they have. Returns the steps touched."""
    moves = _rows(tables, "SELECT old_step, step, list([old_id, id]) FROM moves")
    for source, target, renamed in moves:
        graph.atomically(partial(_carry, source=source, target=target, renamed=dict(renamed)))
    return {step for move in moves for step in move[:2]}


def _carry(run: Run, source: int, target: int, renamed: dict[str, str]) -> None:
    left = Content.read(run, source)
    staying = left.without(list(renamed))
    writing.write(run, source, left, staying)
    reached = Content.read(run, target)
    writing.write(run, target, reached, reached.joined(left.without(staying.txs.index), renamed))


def _load_step(graph: Graph, tables: Tables, loaded: dict[int, str], step: int) -> bool:
    new = arrivals(tables, step)
    digest = new.digest()
    if digest == loaded.get(step):
        return False

    def update(run: Run) -> bool:
        before = Content.read(run, step)
        return writing.write(run, step, before, merge(before, new), digest)

    return graph.atomically(update)
