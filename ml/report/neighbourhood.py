"""The layout of a small picture of a transaction: where its money comes from, and where it goes.

templates/neighbourhood.html draws it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ml.report.charts import COLOURS, ILLICIT_COLOUR, LICIT_COLOUR, UNKNOWN_COLOUR
from ml.subgraph import ILLICIT, LICIT, Subgraph

WIDTH, HEIGHT, GAP = 230, 96, 48
MAX_COLUMN_NODES = 5

_FILLS = {ILLICIT: ILLICIT_COLOUR, LICIT: LICIT_COLOUR}


class Point(NamedTuple):
    x: float
    y: float


class Line(NamedTuple):
    start: Point
    end: Point
    dashed: bool = False


class Square(NamedTuple):
    at: Point
    title: str
    fill: str = COLOURS[0]


class Circle(NamedTuple):
    at: Point
    title: str
    radius: int
    fill: str
    ring: str


@dataclass(frozen=True)
class Picture:
    width: int = WIDTH
    height: int = HEIGHT
    lines: list[Line] = field(default_factory=list)
    addresses: list[Square] = field(default_factory=list)
    transactions: list[Circle] = field(default_factory=list)
    hidden: list[tuple[Point, int]] = field(default_factory=list)  # nodes left out of a column


def picture(subgraph: Subgraph, rows: pd.DataFrame, tx: int) -> Picture:
    """`rows` are the step's scored transactions. Of many neighbours, the highest scores show."""
    drawn, centre = Picture(), Point(WIDTH / 2, (HEIGHT - 10) / 2)
    edges, flows, addresses = subgraph.edges, subgraph.flows, subgraph.adds["address"]

    def circle(position: int, at: Point, radius: int) -> Circle:
        row = rows.iloc[position]
        fill = _FILLS.get(row["label"], UNKNOWN_COLOUR)
        ring = COLOURS[1] if row["alert"] else "none"
        return Circle(at, f"{row['id']}: {row['score']:.2f}", radius, fill, ring)

    def column(members: pd.Index[int], x: float) -> dict[int, Point]:
        shown = members[:MAX_COLUMN_NODES]
        if len(members) > len(shown):
            drawn.hidden.append((Point(x, HEIGHT - 2), len(members) - len(shown)))
        heights = centre.y + 17 * (np.arange(len(shown)) - (len(shown) - 1) / 2)
        return {member: Point(x, float(y)) for member, y in zip(shown, heights, strict=True)}

    for spends, side, near, far in ((True, -1, "target", "source"), (False, 1, "source", "target")):
        own = edges.loc[(edges["tx"] == tx) & (edges["spends"] == spends), "add"]
        shared = edges[edges["add"].isin(own) & (edges["tx"] != tx)]
        direct = flows.loc[flows[near] == tx, far]
        others = rows["score"].iloc[np.union1d(shared["tx"], direct)].sort_values(ascending=False)
        txs = column(others.index, centre.x + 2 * side * GAP)
        shared = shared[shared["tx"].isin(txs)]
        adds = column(pd.Index([*shared["add"], *own]).unique(), centre.x + side * GAP)
        shared = shared[shared["add"].isin(adds)]
        drawn.lines.extend(Line(centre, at) for at in adds.values())
        for add, other in set(zip(shared["add"], shared["tx"], strict=True)):
            drawn.lines.append(Line(adds[add], txs[other]))
        for other in set(direct).intersection(txs).difference(shared["tx"]):
            drawn.lines.append(Line(centre, txs[other], dashed=True))
        drawn.addresses.extend(Square(at, addresses.iloc[add]) for add, at in adds.items())
        drawn.transactions.extend(circle(other, at, 5) for other, at in txs.items())
    drawn.transactions.append(circle(tx, centre, 9))
    return drawn
