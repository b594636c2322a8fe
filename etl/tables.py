"""The tables that every source yields, staged on disk so that memory does not follow the files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cypher.errors import InputError
from cypher.support.sql import scratch_database
from etl.load_result import FileReport

_TEXT, _NUMBER = pa.string(), pa.int64()
_OUTPUT = {"address": _TEXT, "value": _NUMBER}
_LABEL = {
    "id": _TEXT,
    "label": _NUMBER,
    **dict.fromkeys(("category", "source", "author", "note"), _TEXT),
    "known": _NUMBER,
}

# An `id` may also be a transaction's hash, in lower case. `label` is 1 for illicit, 0 for licit
# and null for unknown. Amounts are satoshis. `time` is the block's, and `known` is when a label
# became known, both in Unix seconds. "classes" are a data set's published labels,
# "corrections" the labels of any other file, and "decisions" those of a command, one of which
# may undo the record of a number.
SCHEMAS: dict[str, dict[str, pa.DataType]] = {
    "steps": {"id": _TEXT, "step": _NUMBER},
    "classes": {"id": _TEXT, "label": _NUMBER},
    "corrections": _LABEL,
    "decisions": {**_LABEL, "undoes": _NUMBER},
    "flows": {"source": _TEXT, "target": _TEXT},
    "inputs": {"id": _TEXT, "address": _TEXT},
    "outputs": {"id": _TEXT, "address": _TEXT},
    "hashes": {"id": _TEXT, "hash": _TEXT},
    "chain": {
        "hash": _TEXT,
        "time": _NUMBER,
        "value": _NUMBER,
        "fee": _NUMBER,
        "size": _NUMBER,
        "input_count": _NUMBER,
        "output_count": _NUMBER,
        "spends": pa.list_(_TEXT),
        "inputs": pa.list_(pa.struct({**_OUTPUT, "parent": _TEXT, "index": _NUMBER})),
        "outputs": pa.list_(pa.struct(_OUTPUT)),
        "height": _NUMBER,
    },
    # `slot` is a row of the matrix that add_features keeps.
    "step_features": {"id": _TEXT, "slot": _NUMBER},
    "own_features": {"id": _TEXT, "slot": _NUMBER},
}
# Lists of addresses, which need no transaction and so are not among SCHEMAS.
TAGS = {**dict.fromkeys(("address", "name", "category", "reference"), _TEXT), "known": _NUMBER}
FEATURE_TABLES = ("step_features", "own_features")
PASSED_OVER = "passed over"  # the kind of a file from which nothing is loaded
LINE_BITS = 40  # a row's `place` has its line in these low bits, and its file's number above them


@dataclass
class Matrix:
    """Feature rows in a flat file, so that any step's rows can be read without the rest."""

    path: Path
    names: tuple[str, ...]
    rows: int = 0
    ignored: frozenset[str] = frozenset()

    @property
    def columns(self) -> list[str]:
        """The names of those that are to be loaded."""
        return [name for name in self.names if name not in self.ignored]

    def take(self, slots: NDArray[np.int64]) -> NDArray[np.float64]:
        if not (self.rows and self.names):  # an empty file cannot be mapped
            return np.empty((len(slots), len(self.names)))
        shape = (self.rows, len(self.names))
        return np.array(np.memmap(self.path, np.float64, "r", shape=shape)[slots])


class Tables:
    """What one load brings. Readers add rows in batches; the loader checks and writes them."""

    def __init__(self, folder: Path, sql: duckdb.DuckDBPyConnection) -> None:
        self.folder, self.sql = folder, sql
        self.given: dict[str, str] = {}  # table: the first file that filled it
        self.matrices: dict[str, Matrix] = {}
        self.files: dict[str, FileReport] = {}
        # The files whose transactions come without their blocks, and those that are only context.
        self.selections: set[str] = set()
        self.context: set[str] = set()
        self._numbers: dict[str, int] = {}
        sql.begin()
        for table in (*SCHEMAS, "tags"):
            sql.from_arrow(_schema(table).empty_table()).create(table)
        sql.commit()

    def report(self, file: str) -> FileReport:
        self._numbers.setdefault(file, len(self._numbers))
        return self.files.setdefault(file, FileReport(file))

    @property
    def lists(self) -> list[str]:
        """The files that are lists of addresses."""
        return [file for file, report in self.files.items() if report.kind == "tags"]

    def file_of(self, number: int) -> str:
        return list(self._numbers)[number]

    def add(self, table: str, file: str, rows: pa.Table | pd.DataFrame) -> None:
        """Append rows: the table's columns in SCHEMAS, and `line`, each row's number in `file`.

        A column that is left out is null. An empty batch still says that the load has this table.
        """
        if table in SCHEMAS:
            self.given.setdefault(table, file)
        self.report(file)
        batch = pa.table(rows)
        place = pc.add(batch["line"].cast(_NUMBER), self._numbers[file] << LINE_BITS)
        batch = batch.append_column("file", pa.repeat(file, len(batch)))
        batch = batch.append_column("place", place)
        schema = _schema(table)
        for name in set(schema.names) - set(batch.column_names):
            batch = batch.append_column(name, pa.nulls(len(batch)))
        self.sql.from_arrow(batch.select(schema.names).cast(schema)).insert_into(table)

    def fetch(self, query: str, *parameters: object) -> list[Any]:
        return self.sql.execute(query, parameters).fetchall()

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.fetch(query, *parameters)]

    def add_features(
        self,
        table: str,
        file: str,
        rows: pa.Table | pd.DataFrame,
        names: Sequence[str],
        values: NDArray[np.float64],
    ) -> None:
        """Append feature rows (NaN where blank) for `rows`, which has `id` and `line`.

        "step_features" are the columns of the file that gives the steps, "own_features" any other.
        """
        matrix = self.matrices.setdefault(table, Matrix(self.folder / table, tuple(names)))
        if matrix.names != tuple(names):
            cause = f"its features differ from those of {self.given[table]}; load each by itself"
            raise InputError(file, None, cause)
        with matrix.path.open("ab") as out:
            out.write(np.ascontiguousarray(values, np.float64).tobytes())
        slots = pa.array(np.arange(matrix.rows, matrix.rows + len(values)))
        matrix.rows += len(values)
        self.add(table, file, pa.table(rows).append_column("slot", slots))


def _schema(table: str) -> pa.Schema:
    return pa.schema({**SCHEMAS.get(table, TAGS), "file": _TEXT, "line": _NUMBER, "place": _NUMBER})


@contextmanager
def staged(scratch: Path | None = None) -> Iterator[Tables]:
    """Empty tables in a temporary folder under `scratch`."""
    with scratch_database(scratch) as (folder, sql):
        yield Tables(folder, sql)
