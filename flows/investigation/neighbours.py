"""The layout of a picture of the payments around a transaction, which a reader can expand."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from cypher.graph import Graph

SHOWN = 6  # parents, and children, of one transaction
MOST_EXPANDED = 40
WIDTH, HEIGHT, COLUMN, ROW = 150, 38, 200, 48  # pixels, of a box and from one to the next


@dataclass
class Box:
    """A transaction or, with no `id`, a count of those left out. Parents' columns are below 0."""

    id: str | None
    column: int
    kind: str
    satoshis: int | None = None  # along the payment that led to it
    score: float | None = None
    expandable: bool = False
    left_out: int = 0
    x: float = 0
    y: float = 0


@dataclass
class Neighbours:
    boxes: list[Box]
    links: list[tuple[Box, Box]] = field(default_factory=list)  # payer, then spender
    width: float = 0
    height: float = 0


def neighbours(graph: Graph, id: str, expanded: Collection[str] = ()) -> Neighbours:
    """Its parents and children, and the next hop outward of those that are `expanded`."""
    ids = [id, *list(expanded)[:MOST_EXPANDED]]
    found = {(r["id"], r["side"]): r for r in graph.read("case/neighbours", ids=ids, most=SHOWN)}
    picture, placed = Neighbours([centre := Box(id, 0, "centre")]), {id: centre}
    for box in picture.boxes:  # which grows meanwhile
        for side in (-1, 1):
            if box.column * side < 0 or not (row := found.get((box.id, side))):
                continue
            column, linked = box.column + side, []
            for other, satoshis, score, kind, goes_on in row["links"]:
                if other not in placed:
                    placed[other] = Box(other, column, kind, satoshis, score, goes_on)
                    picture.boxes.append(placed[other])
                linked.append(placed[other])
            if rest := row["count"] - len(linked):
                picture.boxes.append(more := Box(None, column, "more", left_out=rest))
                linked.append(more)
            picture.links += [(box, other) if side > 0 else (other, box) for other in linked]
    _arrange(picture)
    return picture


def _arrange(picture: Neighbours) -> None:
    columns = defaultdict[int, list[Box]](list)
    for box in picture.boxes:
        columns[box.column].append(box)
    picture.height = ROW * max(map(len, columns.values()))
    picture.width = COLUMN * (len(columns) - 1) + WIDTH
    for column, boxes in columns.items():
        for at, box in enumerate(boxes):
            box.x = COLUMN * (column - min(columns))
            box.y = (picture.height - ROW * len(boxes)) / 2 + ROW * at
