"""Which source's data replaces which: a stored step plus a load's rows gives the new step."""

from dataclasses import dataclass, replace

import pandas as pd

from etl.load.content import (
    CHAIN_COLUMNS,
    COIN_COLUMNS,
    EDGE_KEY,
    EDGE_TYPES,
    LABEL_COLUMNS,
    LINK_TYPES,
    TX_TYPES,
    Content,
    beyond,
    fingerprint,
)
from etl.options import LoadOptions

LABEL_TABLES = ("labels", "records")
_OF_DATED = ("height", "context", "selected")  # the columns of "chain" that numbered steps ignore


@dataclass(frozen=True)
class Arrivals:
    """A load's rows for one step, by table, under the ids that the graph uses.

    A row's `place` says where in the files it stands.
    """

    tables: dict[str, pd.DataFrame]
    features: dict[str, pd.DataFrame]

    def digest(self) -> str:
        """Of all but the labels. Where a row stands counts only at its first load."""
        tables = {name: rows for name, rows in self.tables.items() if name not in LABEL_TABLES}
        frames = [
            rows.drop(columns=["row", "place", "stays", *_OF_DATED], errors="ignore")
            for rows in tables.values()
        ]
        return fingerprint([pd.DataFrame(columns=[*tables]), *frames], [*self.features.values()])

    def has(self, table: str) -> bool:
        return len(self.tables.get(table, ())) > 0


def merge(content: Content, new: Arrivals, options: LoadOptions, dated: bool) -> Content:
    """A list that repeats some of a step's rows is a new version of the whole, and the result
    lacks what it omits. One that repeats none only adds. The caller decides whether to write it.
    """
    rules = (_members, _hashes, _labels, _own_features, _chain, _address_lists, _edge_list)
    stored = content.txs
    for rule in rules:
        content = rule(content, new, options)
    if dated and new.has("chain"):
        content = _context(content, new, stored)
    return _cases(content, new) if dated else content


def _is_whole(table: str, overlaps: bool, new: Arrivals, options: LoadOptions) -> bool:
    """Whether `table` stands for all of its kind in this step."""
    if options.replace:  # beside a file of steps, a list covers those steps and no others
        return new.has("steps" if "steps" in new.tables else table)
    return overlaps and not options.keep


def _members(content: Content, new: Arrivals, options: LoadOptions) -> Content:
    """The file that gives the steps says who is in them, with their features; the chain adds."""
    if new.has("steps"):
        listed = new.tables["steps"].set_index("id")
        whole = _is_whole("steps", bool(listed["stays"].any()), new, options)
        content = content.of(listed.index if whole else content.txs.index.union(listed.index))
        content = replace(content, txs=content.txs.fillna({"row": listed["row"]}))
        if (given := new.features.get("step_features")) is not None:
            is_all = whole or content.file_features.empty
            features = given if is_all else _overlay(content.file_features, given, erase=False)
            content = replace(content, file_features=features.reindex(content.txs.index))
    elif new.has("chain"):
        content = content.of(content.txs.index.union(pd.Index(new.tables["chain"]["id"])))
    return content


def _hashes(content: Content, new: Arrivals, _: LoadOptions) -> Content:
    if "hashes" not in new.tables:
        return content
    hashes = _present(content, new, "hashes")["hash"]
    before = content.txs.loc[hashes.index]
    # What was scraped under a mistaken hash describes another transaction.
    content = _unscraped(content, before.index[before["time"].notna() & (before["hash"] != hashes)])
    content.txs.loc[hashes.index, "hash"] = hashes
    return content


def _labels(content: Content, new: Arrivals, _: LoadOptions) -> Content:
    if not new.has("labels"):
        return content
    labels, txs = _present(content, new, "labels"), content.txs.copy()
    labels = labels.astype({column: TX_TYPES[column] for column in LABEL_COLUMNS})
    for column in LABEL_COLUMNS:
        txs[column] = (
            labels[column].reindex(txs.index).where(txs.index.isin(labels.index), txs[column])
        )
    return replace(content, txs=txs)


def _own_features(content: Content, new: Arrivals, options: LoadOptions) -> Content:
    """A table of the user's own features adds or corrects its rows, in its columns."""
    if not new.has("own_features"):
        return content
    given = new.features["own_features"]
    given = given[given.index.isin(content.txs.index)]
    return replace(content, own_features=_overlay(content.own_features, given, options.replace))


def _overlay(stored: pd.DataFrame, given: pd.DataFrame, erase: bool) -> pd.DataFrame:
    """A blank cell leaves the stored value, unless it is to `erase` it."""
    both = stored.reindex(columns=stored.columns.union(given.columns, sort=False))
    cells = given if erase else given.fillna(both.loc[given.index, given.columns])
    both.loc[given.index, given.columns] = cells
    return both


def _chain(content: Content, new: Arrivals, options: LoadOptions) -> Content:
    """The chain's record of a transaction stands for all its address edges and spent hashes."""
    if not new.has("chain"):
        return content
    chain = _present(content, new, "chain")
    fresh = _unscraped(content, chain.index)
    for column in ("hash", *CHAIN_COLUMNS):
        fresh.txs.loc[chain.index, column] = chain[column]
    payments = new.tables["payments"]
    edges = beyond(content.edges, payments[EDGE_KEY]) if options.keep else fresh.edges
    links = (content if options.keep else fresh).links
    spent = new.tables["spends"].assign(by_hash=True)
    return replace(
        content,
        txs=fresh.txs if options.replace else fresh.txs.fillna({"size": content.txs["size"]}),
        edges=_stack(content, edges, payments, EDGE_TYPES),
        links=_stack(content, links, spent, LINK_TYPES),
    )


def _context(content: Content, new: Arrivals, stored: pd.DataFrame) -> Content:
    """A transaction that comes with its block has all its context, and one that comes singly none.

    What is stored never loses context, and becomes mere context only through `remove --before`.
    """
    chain, txs = _present(content, new, "chain"), content.txs.copy()
    is_new, singly = ~chain.index.isin(stored.index), chain["selected"] | chain["context"]
    txs.loc[chain.index, "height"] = chain["height"].fillna(txs["height"])
    txs.loc[chain.index, COIN_COLUMNS] = chain[COIN_COLUMNS]
    txs.loc[chain.index[~singly], ["hops", "history"]] = pd.NA
    txs.loc[chain.index[singly & is_new], "hops"] = 0
    txs.loc[chain.index[~chain["context"]], "context"] = pd.NA
    txs.loc[chain.index[chain["context"] & is_new], "context"] = True
    return replace(content, txs=txs)


def _cases(content: Content, new: Arrivals) -> Content:
    """A transaction that a user lists or labels is no longer only another's context."""
    named = [id for name in ("hashes", "labels") if new.has(name) for id in new.tables[name]["id"]]
    txs = content.txs
    return replace(content, txs=txs.assign(context=txs["context"].mask(txs.index.isin(named))))


def _address_lists(content: Content, new: Arrivals, options: LoadOptions) -> Content:
    """The chain's edges outrank the lists', which have no amounts."""
    edges, scraped = content.edges, content.txs.index[content.txs["time"].notna()]
    for table, spends in (("inputs", True), ("outputs", False)):
        if (listed := new.tables.get(table)) is not None:
            unknown = pd.Series(index=listed.index[:0], dtype="Int64")
            listed = listed.assign(spends=spends, value=unknown)[~listed["id"].isin(scraped)]
            side, others = (edges[edges["spends"] == kind] for kind in (spends, not spends))
            overlaps = len(beyond(listed, side[EDGE_KEY])) < len(listed)
            if _is_whole(table, overlaps, new, options):
                side = side[side["id"].isin(scraped)]
            edges = pd.concat(
                [others, _stack(content, side, listed, EDGE_TYPES)], ignore_index=True
            )
    return replace(content, edges=edges)


def _edge_list(content: Content, new: Arrivals, options: LoadOptions) -> Content:
    if "flows" not in new.tables:
        return content
    links, listed = content.links, new.tables["flows"].assign(by_hash=False)
    if _is_whole("flows", len(beyond(listed, links)) < len(listed), new, options):
        links = links[links["by_hash"]]
    return replace(content, links=_stack(content, links, listed, LINK_TYPES))


def _present(content: Content, new: Arrivals, table: str) -> pd.DataFrame:
    """A table's rows by id, but for transactions that the file of steps has just dropped."""
    rows = new.tables[table].set_index("id")
    return rows[rows.index.isin(content.txs.index)]


def _unscraped(content: Content, ids: pd.Index[str]) -> Content:
    """A copy in which these transactions have no amounts, address edges or spent hashes."""
    txs, links = content.txs.copy(), content.links
    txs.loc[ids, CHAIN_COLUMNS] = pd.NA
    txs.loc[ids, COIN_COLUMNS] = None
    edges = content.edges[~content.edges["id"].isin(ids)]
    return replace(
        content, txs=txs, edges=edges, links=links[~(links["by_hash"] & links["id"].isin(ids))]
    )


def _stack(
    content: Content, old: pd.DataFrame, new: pd.DataFrame, types: dict[str, str]
) -> pd.DataFrame:
    """`old`, and those rows of `new` that it lacks and whose transactions are in `content`."""
    new = new.loc[new["id"].isin(content.txs.index), list(types)].astype(types)
    return pd.concat([old, beyond(new, old)], ignore_index=True).astype(types)
