"""Making label records of the desk's reviews, each once, whatever interrupts that."""

from pathlib import Path

from cypher.graph import Graph
from cypher.investigate.reviews import SOURCE, decisions


def record_pending(graph: Graph, scratch: Path | None) -> None:
    """Waits for a running load only if there is a review to record.

    A review of a transaction that has left the graph stays pending until that returns.
    """
    keys = graph.read("reviews/pending")[0]["keys"]
    while keys and decisions(graph, keys):
        with graph.writer():
            for id, found in decisions(graph, keys).items():
                for review in found.reviews:
                    if review.pending:
                        _record(graph, id, review.key, scratch)
        keys = graph.read("reviews/pending")[0]["keys"]


def _record(graph: Graph, id: str, key: str, scratch: Path | None) -> None:
    """Write the review's record unless that exists, and take it back if the review is undone."""
    from etl.load.labelling import Decision, decide  # slow to import, and seldom needed

    now = decisions(graph, [id])[id]
    review = next(one for one in now.reviews if one.key == key)
    number = review.record
    if (record := now.record_of(review)) is None:
        number = max((one["number"] for one in now.records), default=0) + 1
        graph.write("reviews/begin", key=key, record=number)
        facts = review.author, review.note, review.category, int(review.time)
        decide(graph, [id], Decision(review.decision, SOURCE, *facts), scratch)
    if review.undone_by and (record is None or "rank" in record):
        undo = Decision(None, SOURCE, review.undone_by, "Undone", undoes=number)
        decide(graph, [id], undo, scratch)
    graph.write("reviews/done", key=key, undone=bool(review.undone_by))
