"""A small picture of a transaction: where its money comes from, and where it goes."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from ml.report.figures import COLOURS, ILLICIT_COLOUR, LICIT_COLOUR, UNKNOWN_COLOUR
from ml.report.page import join
from ml.subgraph import ILLICIT, LICIT, Subgraph

WIDTH, HEIGHT, GAP = 230, 96, 48
MOST = 5  # nodes in a column

KEY = (
    "In each picture the large circle is the alert, with the addresses (squares) that it spends "
    "from on its left and those that it pays on its right. Beyond them are other transactions of "
    "the same step: red is known illicit, green known licit, grey unlabelled, and an orange ring "
    "is an alert. A dashed line is a direct payment."
)

_FILLS = {ILLICIT: ILLICIT_COLOUR, LICIT: LICIT_COLOUR}
_LINE = Markup('<path d="M{} {}L{} {}" stroke="#9aa4b0" stroke-dasharray="{}"/>')
_CIRCLE = Markup(
    '<circle cx="{}" cy="{}" r="{}" fill="{}" stroke="{}" stroke-width="2">'
    "<title>{}</title></circle>"
)
_SQUARE = Markup('<rect x="{}" y="{}" width="8" height="8" fill="{}"><title>{}</title></rect>')
_MORE = Markup('<text x="{}" y="{}" font-size="9" text-anchor="middle" fill="#5a6675">+{}</text>')

type Point = tuple[float, float]


def picture(subgraph: Subgraph, rows: pd.DataFrame, tx: int) -> Markup:
    """`rows` are the step's scored transactions. Of many neighbours, the highest scores show."""
    centre = (WIDTH / 2, (HEIGHT - 10) / 2)
    edges, flows = subgraph.edges, subgraph.flows
    lines: list[Markup] = []
    nodes: list[Markup] = []

    def circle(position: int, at: Point, radius: int) -> Markup:
        row = rows.iloc[position]
        fill, ring = (
            _FILLS.get(row["label"], UNKNOWN_COLOUR),
            COLOURS[1] if row["alert"] else "none",
        )
        return _CIRCLE.format(*at, radius, fill, ring, f"{row['id']}: {row['score']:.2f}")

    def column(members: pd.Index[int], x: float) -> dict[int, Point]:
        shown = members[:MOST]
        if len(members) > MOST:
            nodes.append(_MORE.format(x, HEIGHT - 2, f"{len(members) - MOST:,}"))
        heights = centre[1] + 17 * (np.arange(len(shown)) - (len(shown) - 1) / 2)
        return {member: (x, float(y)) for member, y in zip(shown, heights, strict=True)}

    for spends, side, near, far in ((True, -1, "target", "source"), (False, 1, "source", "target")):
        own = edges.loc[(edges["tx"] == tx) & (edges["spends"] == spends), "add"]
        shared = edges[edges["add"].isin(own) & (edges["tx"] != tx)]
        direct = flows.loc[flows[near] == tx, far]
        others = rows["score"].iloc[np.union1d(shared["tx"], direct)].sort_values(ascending=False)
        txs = column(others.index, centre[0] + 2 * side * GAP)
        shared = shared[shared["tx"].isin(txs)]
        adds = column(pd.Index([*shared["add"], *own]).unique(), centre[0] + side * GAP)
        shared = shared[shared["add"].isin(adds)]
        lines += [_LINE.format(*centre, *at, "none") for at in adds.values()]
        for add, other in set(zip(shared["add"], shared["tx"], strict=True)):
            lines.append(_LINE.format(*adds[add], *txs[other], "none"))
        for other in set(direct).intersection(txs).difference(shared["tx"]):
            lines.append(_LINE.format(*centre, *txs[other], "3"))
        for add, (x, y) in adds.items():
            nodes.append(
                _SQUARE.format(x - 4, y - 4, COLOURS[0], subgraph.adds["address"].iloc[add])
            )
        nodes += [circle(other, at, 5) for other, at in txs.items()]
    return Markup('<svg width="{}" height="{}" role="img" aria-label="{}">{}</svg>').format(
        WIDTH, HEIGHT, "Its neighbourhood", join(*lines, *nodes, circle(tx, centre, 9))
    )
