"""Neo4j's offline importer, which makes a new database several times faster than queries do."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cypher.errors import GraphError
from cypher.server import java
from cypher.server.classes import prepared
from cypher.server.process import full_disk
from cypher.support.files import whole

_FLAGS = (
    *("-Xmn200m", "-Xmx2g", "-XX:+UseSerialGC"),
    # By default the JIT compiler takes more of the CPU than the import does.
    *("-XX:FreqInlineSize=50", "-XX:InlineSmallCode=500", "-XX:MaxInlineLevel=5"),
)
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
        with subprocess.Popen(
            java.command(*prepared(mirror), *_FLAGS, *tool),
            cwd=folder,
            env=java.environment(draft.parent),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        ) as importer:
            try:
                said = _errors_of(importer, home)
            finally:
                importer.kill()
        if importer.returncode:
            cause = f"Neo4j's importer failed, and nothing is loaded: {said[-400:]}"
            raise GraphError(full_disk(home) or cause)


def _errors_of(importer: subprocess.Popen[bytes], home: Path) -> str:
    """Waits for its end. On a full disk it would try to write for ever."""
    while not full_disk(home):
        with suppress(subprocess.TimeoutExpired):
            return " ".join(importer.communicate(timeout=0.5)[1].decode(errors="replace").split())
    return ""
