"""A trace, for the command, the desk and its API."""

from cypher.errors import UnknownError
from cypher.graph import Graph
from cypher.investigate.ledger import Ledger, Remote
from cypher.investigate.tracing import NotFound, Start, Trace, Tracer


def follow_money(
    graph: Graph, remote: Remote | None, start: Start, back: bool, hops: int
) -> tuple[str, Trace]:
    """Its title, and the trace. Its notes say what the server could not give."""
    notes = remote.notes if remote else []
    try:
        found = Tracer(Ledger.of(graph, remote), back, hops).trace(start)
    except NotFound as error:
        cause = f"{start} is not loaded. {notes[0]}" if notes else str(error)
        raise UnknownError(cause) from error
    found.notes += dict.fromkeys(notes)
    return f"Where the money of {start} {'came from' if back else 'went'}", found
