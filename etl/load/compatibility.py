"""Whether a load's steps and feature columns fit the graph's."""

from cypher.errors import InputError, TxsiftError
from cypher.graph import Graph, Rows
from etl.tables import Tables

WINDOW_DAYS = 14


def window(graph: Graph, tables: Tables, asked: int | None, empty: bool) -> int | None:
    """The length of the graph's steps in days, or None where they are numbered."""
    numbered = bool(tables.fetch("SELECT 1 FROM steps LIMIT 1"))
    days = (None if numbered else asked or WINDOW_DAYS) if empty else graph.window_days
    if numbered and days:
        cause = "has numbered steps, and this graph has dated ones; use another TXSIFT_WORKSPACE"
        raise InputError(tables.given["steps"], None, cause)
    if asked and asked != days:
        has = f"steps of {days} days" if days else "numbered steps"
        raise TxsiftError(f"This graph has {has}; drop --window-days, or use another workspace.")
    return days


def require_transactions(tables: Tables) -> None:
    if not tables.fetch("SELECT 1 FROM steps UNION ALL SELECT 1 FROM chain LIMIT 1"):
        with_steps = " A table that has a step column says so with `--as steps`."
        unused = {name.lower() for one in tables.files.values() for name in one.unused_columns}
        raise TxsiftError(
            "The graph is empty, and nothing in these files puts a transaction in a time step. "
            "Add Elliptic's features file or a bulk export, or `txsift scrape` a list of hashes."
            + with_steps
            * any("step" in name for name in unused)
        )


def check_columns(tables: Tables, stored: Rows, removed: set[str]) -> None:
    """Steps must agree on the columns of their file, and no name may stand for two columns."""
    given = set(tables.column("SELECT DISTINCT step FROM steps"))
    columns = {table: matrix.columns for table, matrix in tables.matrices.items()}
    of_file, own = columns.get("step_features", []), set(columns.get("own_features", []))
    compared = "step_features" in columns or not given <= {row["step"] for row in stored}
    in_use = set(of_file)
    for row in stored:
        own.update(row["own_columns"])
        if row["size"] and (row["step"] not in given or "step_features" not in columns):
            in_use.update(row["file_columns"])
            if given and compared and (set(row["file_columns"]) ^ set(of_file)) - removed:
                cause = (
                    f"its {len(of_file)} feature columns are not the {len(row['file_columns'])} "
                    f"that step {row['step']} has; load all steps together"
                )
                raise InputError(tables.given["steps"], None, cause)
    if twice := in_use & own:
        file = tables.given.get("own_features") or tables.given["steps"]
        cause = f"the graph already has a column {min(twice)!r}; rename it"
        raise InputError(file, None, cause)
