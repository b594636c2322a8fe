"""Writing one batch of dated transactions, together with all that is derived from it.

The cost follows the batch: neither the rest of its step nor the history is read.
"""

from collections import defaultdict

import pandas as pd

from cypher.context import PAST_DAYS
from cypher.dates import DAY
from cypher.derive import addresses
from cypher.derive.addresses import Activity
from cypher.graph import Run
from cypher.investigate import wallets
from etl.load.content import Content
from etl.load.difference import Difference, cells, distinct

BATCH = 5_000  # stored transactions that are moved or removed at once
_DIGESTS = 2**256


class BatchWrite:
    """Built without the graph, so that one batch can be prepared while another is written.

    Unless `pruning`, it clears the scores, and splits the wallets, that rest on what it changes.
    """

    def __init__(self, step: int, before: Content, after: Content, pruning: bool = False):
        self.step, self.pruning = step, pruning
        self.difference = difference = Difference.between(before, after)
        self.columns = list(after.own_features)
        self.changed = difference.changes_anything or self.columns != list(before.own_features)
        rewired = pd.concat([difference.new_edges, difference.deleted_edges])["id"]
        stored = before.txs.index
        self.altered = stored[
            stored.isin(difference.reshaped.union(difference.deleted)) | stored.isin(rewired)
        ]
        self.written = difference.new.append(self.altered.difference(difference.deleted))
        self.queries = difference.transaction_queries(to_score=True)
        self.addresses = distinct(difference.new_edges["address"])
        self.edges = difference.edge_parameters(self.addresses)
        self.activity = _activity(before.of(self.altered).edges, after.of(self.written).edges)
        self.joined = spent_together(after.of(self.written))
        kept = {spent.addresses for spent in self.joined}
        self.parted = [
            one for one in spent_together(before.of(self.altered)) if one.addresses not in kept
        ]
        self.checksum = after.checksum() - before.checksum()

    def __call__(self, run: Run) -> None:
        if not self.changed:
            return
        step, difference = self.step, self.difference
        [totals] = run("load/read_totals", step=step)
        if len(self.columns) > len(difference.before.own_features.columns):
            run("load/add_columns", step=step, count=len(self.columns))
        altered, written = self.altered.tolist(), self.written.tolist()
        keys = sorted({*written, *difference.after.txs.loc[self.written, "hash"].dropna()})
        children = run("flows/children", ids=altered, keys=keys)[0]["ids"]
        if difference.changes_structure and not self.pruning:
            self._clear_scores(run, children)
        if altered or children:
            run("flows/unlink", ids=sorted({*altered, *children}))
        if altered:
            run("scores/clear", ids=altered)

        adds = addresses.update(run, step, self.activity)
        difference.delete(run, step, [])
        for query, rows in self.queries:
            run(query, step=step, rows=rows)
        if len(self.addresses):
            nodes = [adds.nodes[address] for address in self.addresses.tolist()]
            lists = {"stored_addresses": [], "nodes": nodes, "new_addresses": []}
            run("load/edges", step=step, **lists, **self.edges)
        edges = difference.after.edges
        beside_busy = edges.loc[edges["address"].isin(adds.busy), "id"].unique().tolist()
        addresses.index_edges(run, adds.reindexed, beside_busy)
        run("flows/link", ids=sorted({*written, *children}.difference(difference.deleted)))
        if len(difference.reshaped):  # one of them may have ceased to be mere context
            run("scores/clear", ids=difference.reshaped.tolist())
        self._update_wallets(run)
        if not self.pruning:
            relabelled = difference.relabelled.tolist()
            run("rules/queue", ids=sorted({*written, *children}), relabelled=relabelled)

        before, after = difference.before, difference.after
        paths = zip(totals["metapaths"] or [0, 0, 0], "ABC", strict=True)
        facts = {
            "size": totals["size"] + len(after.txs) - len(before.txs),
            "with_addresses": (totals["with_addresses"] or 0)
            + after.edges["id"].nunique()
            - before.edges["id"].nunique(),
            "metapaths": [count + adds.metapaths[kind] for count, kind in paths],
            "digest": f"{(int(totals['digest'], 16) + self.checksum) % _DIGESTS:064x}",
            "file_columns": [],
            "own_columns": self.columns,
        }
        run("load/record_totals", step=step, facts=facts)

    def _update_wallets(self, run: Run) -> None:
        if self.parted and self.pruning:
            run("wallets/remember", rows=[list(spent) for spent in self.parted])
        elif self.parted:
            wallets.split(run, [spent.addresses[0] for spent in self.parted])
        wallets.join(run, self.joined)

    def _clear_scores(self, run: Run, children: list[str]) -> None:
        """Transactions that come in order are in the past of none, so then this reads nothing."""
        run("scores/outdate", step=self.step)
        sides = [(self.difference.before, self.altered), (self.difference.after, self.written)]
        txs = pd.concat([content.txs.loc[ids, ["time", "height"]] for content, ids in sides])
        txs = txs.dropna(subset="time").fillna({"height": -1})
        uses = []
        earliest = {name: int(txs[name].min()) for name in ("time", "height") if len(txs)}
        if earliest and run("scores/any_later", **earliest)[0]["found"]:
            edges = pd.concat([content.edges for content, _ in sides]).join(txs, "id", "inner")
            spans = edges.groupby("address", as_index=False).agg(
                first=("time", "min"), last=("time", "max"), height=("height", "min")
            )
            uses = list(zip(*(cells(column) for _, column in spans.items()), strict=True))
        if uses or children:
            asked = {"uses": uses, "children": children, "seconds": PAST_DAYS * DAY}
            run("scores/clear", ids=run("scores/dependants", step=self.step, **asked)[0]["ids"])


def spent_together(content: Content) -> list[wallets.Spent]:
    edges, txs = content.edges, content.txs
    inputs = edges[
        edges["spends"] & edges["id"].isin(txs.index[txs["coinjoin"].isna() & txs["time"].notna()])
    ]
    inputs, senders = inputs[inputs.duplicated("id", keep=False)], defaultdict(list)
    for id, address in zip(inputs["id"].tolist(), inputs["address"].tolist(), strict=True):
        senders[id].append(address)
    times = txs["time"].loc[list(senders)].tolist()
    return [
        wallets.Spent(time, tuple(sorted(one)))
        for time, one in zip(times, senders.values(), strict=True)
    ]


def _activity(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, Activity]:
    """By address, what the edges `after` add to those `before`, which they replace."""

    def counted(edges: pd.DataFrame, sign: int) -> pd.DataFrame:
        spends, value = edges["spends"], edges["value"].fillna(0).astype("int64")
        columns = {
            "spends": spends,
            "receipts": ~spends,
            "change": edges.duplicated(["id", "address"]),
            "sent": value * spends,
            "received": value * ~spends,
        }
        return sign * pd.DataFrame(columns).astype("int64").set_index(edges["address"])

    both = pd.concat([counted(before, -1), counted(after, 1)])
    sums = both.groupby(level=0, sort=False).sum()
    return dict(
        zip(sums.index.tolist(), map(Activity._make, sums.to_numpy().tolist()), strict=True)
    )
