"""Labels from tags: as in Elliptic, a transaction takes the class of the wallet that spends.

They are worked out when they are read, so they follow the tags, and any other label outranks them.
"""

from typing import NamedTuple

from cypher.graph import Graph


class TagLabel(NamedTuple):
    """`known` is when the sender's tag became known, or None for a tag without a date."""

    id: str
    step: int
    row: int | None
    label: int
    known: int | None
    hash: str
    was_tagged: bool  # whether the sender had its tag at the time
    has_label: bool  # of any other kind, or a record that withdrew one


def tagged_senders(graph: Graph) -> list[TagLabel]:
    """Each transaction whose sender has a tag, CoinJoins, mixers and mere context apart."""
    if not (graph.window_days and graph.read("tags/any")[0]["found"]):
        return []
    return [TagLabel(*row) for rows in graph.stream("tags/labels", 20_000) for row in rows]


def tag_labels(graph: Graph) -> list[TagLabel]:
    return [one for one in tagged_senders(graph) if not one.has_label]
