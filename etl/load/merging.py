"""Which source's data replaces which: a stored step plus a load's rows gives the new step."""

from dataclasses import dataclass, replace

import pandas as pd

from etl.load.content import CHAIN_COLUMNS, EDGE_TYPES, LINK_TYPES, Content, fingerprint


@dataclass(frozen=True)
class Arrivals:
    """A load's rows for one step, by table, under the ids that the graph uses.

    A table in `whole` gives all of its kind for the step, so what it omits is removed.
    """

    tables: dict[str, pd.DataFrame]
    features: dict[str, pd.DataFrame]
    whole: frozenset[str]

    def digest(self) -> str:
        # A row number counts only at a transaction's first load.
        frames = [rows.drop(columns="row", errors="ignore") for rows in self.tables.values()]
        frames += [matrix.index.to_frame() for matrix in self.features.values()]
        kinds = pd.DataFrame(columns=[*self.tables, *self.features, "whole", *sorted(self.whole)])
        return fingerprint([kinds, *frames], list(self.features.values()))


def merge(content: Content, new: Arrivals) -> Content:
    for rule in (_members, _hashes, _labels, _features, _chain, _address_lists, _edge_list):
        content = rule(content, new)
    return content


def _members(content: Content, new: Arrivals) -> Content:
    """The file that gives the steps says who is in them; the chain only adds."""
    if "steps" in new.whole:
        rows = new.tables["steps"].set_index("id")["row"]
        content = content.of(rows.index)
        return replace(content, txs=content.txs.fillna({"row": rows}))
    if "chain" in new.tables:
        return content.of(content.txs.index.union(pd.Index(new.tables["chain"]["id"])))
    return content


def _hashes(content: Content, new: Arrivals) -> Content:
    if "hashes" not in new.tables:
        return content
    hashes = new.tables["hashes"].set_index("id")["hash"]
    before = content.txs.loc[hashes.index]
    # What was scraped under a mistaken hash describes another transaction.
    content = _unscraped(content, before.index[before["time"].notna() & (before["hash"] != hashes)])
    content.txs.loc[hashes.index, "hash"] = hashes
    return content


def _labels(content: Content, new: Arrivals) -> Content:
    """Corrections outrank class files."""
    txs = content.txs.copy()
    open_to_classes = txs["corrected"].isna()
    if "classes" in new.tables:
        classes = new.tables["classes"].set_index("id")["label"]
        if "classes" not in new.whole:
            open_to_classes &= txs.index.isin(classes.index)
        txs["label"] = txs["label"].mask(open_to_classes, classes.reindex(txs.index))
    if "corrections" in new.tables:
        corrections = new.tables["corrections"].set_index("id")["label"]
        txs.loc[corrections.index, "label"] = corrections
        txs.loc[corrections.index, "corrected"] = True
    return replace(content, txs=txs)


def _features(content: Content, new: Arrivals) -> Content:
    """A table of the user's own features adds or corrects its rows, in its columns."""
    if "steps" in new.whole:
        given = new.features.get("step_features", content.file_features[[]])
        content = replace(content, file_features=given.reindex(content.txs.index))
    if (own := new.features.get("own_features")) is not None and len(own):
        columns = content.own_features.columns.union(own.columns, sort=False)
        features = content.own_features.reindex(columns=columns)
        features.loc[own.index, own.columns] = own
        content = replace(content, own_features=features)
    return content


def _chain(content: Content, new: Arrivals) -> Content:
    if "chain" not in new.tables:
        return content
    chain = new.tables["chain"].set_index("id")
    content = _unscraped(content, chain.index)
    for column in ("hash", *CHAIN_COLUMNS):
        content.txs.loc[chain.index, column] = chain[column]
    spent = new.tables["spends"].assign(by_hash=True)
    return replace(
        content,
        edges=_stack(content.edges, new.tables["payments"], EDGE_TYPES),
        links=_stack(content.links, spent, LINK_TYPES),
    )


def _address_lists(content: Content, new: Arrivals) -> Content:
    """The chain's edges outrank the lists', which have no amounts."""
    edges, scraped = content.edges, content.txs.index[content.txs["time"].notna()]
    for table, spends in (("inputs", True), ("outputs", False)):
        if table in new.whole:
            edges = edges[(edges["spends"] != spends) | edges["id"].isin(scraped)]
        if (listed := new.tables.get(table)) is not None:
            listed = listed[~listed["id"].isin(scraped)].assign(spends=spends, value=None)
            edges = _stack(edges, listed, EDGE_TYPES, distinct=table not in new.whole)
    return replace(content, edges=edges)


def _edge_list(content: Content, new: Arrivals) -> Content:
    if "flows" not in new.tables:
        return content
    links = content.links[content.links["by_hash"]] if "flows" in new.whole else content.links
    listed = new.tables["flows"].assign(by_hash=False)
    return replace(content, links=_stack(links, listed, LINK_TYPES, distinct=True))


def _unscraped(content: Content, ids: pd.Index[str]) -> Content:
    """A copy in which these transactions have no amounts, address edges or spent hashes."""
    txs, links = content.txs.copy(), content.links
    txs.loc[ids, CHAIN_COLUMNS] = pd.NA
    edges = content.edges[~content.edges["id"].isin(ids)]
    return replace(
        content, txs=txs, edges=edges, links=links[~(links["by_hash"] & links["id"].isin(ids))]
    )


def _stack(
    old: pd.DataFrame, new: pd.DataFrame, types: dict[str, str], distinct: bool = False
) -> pd.DataFrame:
    both = pd.concat([old, new[list(types)].astype(types)], ignore_index=True)
    return both.drop_duplicates() if distinct else both
