"""Rewrites jars.lock. Run `python -m cypher.server.pin` after changing ROOTS."""

import jgo
import pooch

from cypher.server.jars import LOCK

# 5.24.0 is the last Browser that was published as a jar.
ROOTS = "org.neo4j:neo4j:2026.08.1+org.neo4j.client:neo4j-browser:5.24.0"


def main() -> None:
    lines = []
    for jar in jgo.resolve(ROOTS):
        name = "/".join([*jar.groupId.split("."), jar.artifactId, jar.version, jar.filename])
        lines.append(f"{name} {pooch.file_hash(jar.resolve())}\n")
    LOCK.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
