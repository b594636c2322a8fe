"""Neo4j's offline importer, which makes a new database several times faster than queries do."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cypher.errors import GraphError
from cypher.server import java
from cypher.server.classes import prepared
from cypher.server.process import exhausted_resource
from cypher.support.files import whole

_MEMORY = ("-Xmn200m", "-Xmx2g", "-XX:+UseParallelGC")
_OPTIONS = ("--input-type=parquet", "--id-type=actual", "--max-off-heap-memory=2g")


def import_files(
    home: Path, nodes: Sequence[Path], edges: Sequence[Path], mirror: str | None
) -> None:
    """Make the database of `home` from Parquet files, wholly or not at all.

    Call it within `sharing.before_first_start`. The files' columns are named as the importer asks.
    """
    folder = Path(os.path.commonpath([*nodes, *edges]))
    # Names without their folder, since the importer takes a path for a regular expression.
    files = [f"--nodes=./{file.name}" for file in nodes]
    files += [f"--relationships=./{file.name}" for file in edges]
    with whole(home / "data") as draft:
        tool = [java.ADMIN, "database", "import", "full", *_OPTIONS, *files, "--", "neo4j"]
        done = subprocess.run(
            java.command(*prepared(mirror), *_MEMORY, *tool),
            cwd=folder,
            env=java.environment(draft.parent),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).split())[:300]
            raise GraphError(
                exhausted_resource(home)
                or f"Neo4j's importer failed, and nothing is loaded: {said}"
            )
