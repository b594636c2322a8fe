from pathlib import Path

from tests.builders import rows


def workspace_of(graph):
    """The workspace whose own server the tests' graph is on."""
    [(home,)] = rows(graph, "CALL dbms.listConfig('server.directories.neo4j_home') YIELD value")
    return Path(home).parent
