"""A temporary DuckDB database, which spills to scratch disk the rows that do not fit in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from cypher.errors import TxsiftError

_SETTINGS: dict[str, Any] = {
    "memory_limit": "600MB",
    "threads": 2,
    "autoinstall_known_extensions": False,
}
_NO_ROOM = (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.FatalException)


@contextmanager
def scratch_database(scratch: Path | None) -> Iterator[tuple[Path, duckdb.DuckDBPyConnection]]:
    """An empty database, and the temporary folder under `scratch` that it spills to."""
    with (
        TemporaryDirectory(prefix="tables-", dir=scratch) as folder,
        duckdb.connect(config=_SETTINGS | {"temp_directory": str(Path(folder) / "spilled")}) as sql,
    ):
        sql.execute("SET enable_progress_bar = false")
        try:
            yield Path(folder), sql
        except _NO_ROOM as error:
            raise TxsiftError(
                f"Cannot keep the rows in {folder}; check that its disk is not full. "
                + str(error).splitlines()[0]
            ) from error
