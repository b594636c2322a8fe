"""`python -m cypher.server.pin` rewrites jars.lock from ROOTS.

Given the files of Java's -XX:DumpLoadedClassList, it rewrites classes.txt.zst from them instead.
"""

import sys
from compression import zstd
from pathlib import Path

import jgo
import pooch

from cypher.server.classes import LIST
from cypher.server.jars import LOCK

# 5.24.0 is the last Browser that was published as a jar.
ROOTS = "org.neo4j:neo4j:2026.08.1+org.neo4j.client:neo4j-browser:5.24.0"


def pin_jars() -> None:
    lines = []
    for jar in jgo.resolve(ROOTS):
        name = "/".join([*jar.groupId.split("."), jar.artifactId, jar.version, jar.filename])
        lines.append(f"{name} {pooch.file_hash(jar.resolve())}\n")
    LOCK.write_text("".join(lines), "utf-8")


def list_classes(files: list[Path]) -> None:
    """The classes of the classpath, and their lambdas."""
    lines = [line for file in files for line in file.read_text().splitlines()]
    names = {line.split()[0] for line in lines if line[0] not in "#@" and "source:" not in line}
    lambdas = {line for line in lines if line.startswith("@lambda")}
    LIST.write_bytes(zstd.compress("\n".join([*sorted(names), *sorted(lambdas), ""]).encode(), 19))


if __name__ == "__main__":
    if sys.argv[1:]:
        list_classes([*map(Path, sys.argv[1:])])
    else:
        pin_jars()
