"""What the graph holds beyond the loaded rows: address types, totals, NEXT, FLOWS_TO, counts,
wallets and the rules' alerts.

Numbered steps are derived whole, after a load. A dated graph is kept up by each batch that is
written, and is derived whole only on request.
"""

from cypher.derive import dated, numbered
from cypher.graph import Graph
from cypher.investigate import rules


def derive(graph: Graph, everything: bool = False) -> int:
    """Derive what is outstanding, and clear the scores that it outdates. Returns how many steps."""
    if not graph.check() or not (everything or _is_due(graph)):
        return 0
    with graph.writer():
        create_indexes(graph)
        steps = (dated.derive if graph.window_days else numbered.derive)(graph, everything)
        if graph.window_days:
            rules.apply(graph)
        return steps


def create_indexes(graph: Graph, dated: bool = False) -> None:
    """`dated` is for an empty graph that is about to get dated transactions."""
    graph.create_indexes("graph/indexes")
    if dated or graph.window_days:
        graph.create_indexes("graph/dated_indexes")
        graph.create_indexes("graph/tag_indexes")


def _is_due(graph: Graph) -> bool:
    [due] = graph.read("derive/stale")
    return due["first"] is not None or due["rebuild"] or due["checks"]
