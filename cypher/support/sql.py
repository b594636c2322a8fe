"""A DuckDB database on scratch disk, for rows that need not fit in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from cypher.errors import TxsiftError


@contextmanager
def scratch_database(scratch: Path | None) -> Iterator[tuple[Path, duckdb.DuckDBPyConnection]]:
    """An empty database, and the temporary folder under `scratch` that holds it."""
    with (
        TemporaryDirectory(prefix="tables-", dir=scratch) as folder,
        duckdb.connect(
            Path(folder) / "tables.duckdb",
            config={"memory_limit": "600MB", "threads": 2, "autoinstall_known_extensions": False},
        ) as sql,
    ):
        sql.execute("SET enable_progress_bar = false; PRAGMA disable_checkpoint_on_shutdown")
        try:
            yield Path(folder), sql
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            raise TxsiftError(
                f"Cannot keep the rows in {folder}; check that its disk is not full. "
                + str(error).splitlines()[0]
            ) from error
