"""The HBTBD data set, rebuilt from the graph: its transactions, features and statistics."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cypher.graph import Graph
from ml.features import AGGREGATED, LOCAL, NAMED
from ml.reproduce import elliptic
from ml.reproduce.study import Study, paper_split
from ml.splits import Split, require_labels
from ml.store import Store
from ml.subgraph import ADDRESS_TYPES, ILLICIT, Subgraph

CUTS = (29, 34)
TOTALS = (
    *("received", "sent", "balance", "tx_count"),
    *("unconfirmed_tx_count", "unconfirmed_received", "unconfirmed_sent", "unspent_tx_count"),
)
MIN_TOTALS_SHARE = (
    0.9  # as a share of addresses; with fewer, having totals would itself be a signal
)


def choose_split(store: Store, labels: pd.DataFrame) -> tuple[Split, str]:
    """The split of the labelled transactions with addresses, and a sentence on who is left out."""
    require_labels(labels)
    txs = pd.concat(store.txs(step) for step in labels["step"].unique())
    covered = labels["id"].isin(txs.loc[txs["has_addresses"], "id"])
    if not covered.any():
        return paper_split(labels, store.steps, CUTS), (
            "No addresses are loaded, so all labelled transactions take part, GCN, GAT and "
            "EvolveGCN run on FLOWS_TO, and HAN and MAGNN cannot run."
        )
    rows, left_out = labels[covered].reset_index(drop=True), labels.loc[~covered, "label"]
    illicit = int((left_out == ILLICIT).sum())
    note = f"The {len(rows):,} labelled transactions with addresses take part."
    if len(left_out):
        note += f" {illicit:,} illicit and {len(left_out) - illicit:,} licit ones have none."
    return paper_split(rows, store.steps, CUTS, "labelled and have addresses"), note


def feature_sets(supplied: tuple[str, ...]) -> tuple[dict[str, tuple[str, ...]], str]:
    """The local (LF) and all (AF) features, and a sentence that says what they are."""
    if elliptic.has_columns(supplied):
        local, every = elliptic.LOCAL_COLUMNS, elliptic.COLUMNS
        note = f"LF is feature_1 to {local[-1]}, and AF is feature_1 to {every[-1]}."
    elif supplied:
        local, every = supplied, tuple(dict.fromkeys(supplied + AGGREGATED))
        note = (
            f"The graph's {len(local)} feature columns stand in for LF. For AF, {len(AGGREGATED)} "
            "features of each transaction's neighbourhood, derived from the graph, are added."
        )
    else:
        local, every = LOCAL, NAMED
        note = (
            "The graph has no feature columns, so features derived from the graph stand in for "
            f"LF ({len(local)} local ones) and AF (those and {len(AGGREGATED)} of the "
            "neighbourhood)."
        )
    return {"LF": local, "AF": every}, note


@dataclass(frozen=True)
class Totals:
    """`values` has the paper's eight address features by address, or is None if they are unused."""

    values: pd.DataFrame | None
    note: str

    @classmethod
    def of(cls, graph: Graph) -> Totals:
        rows = graph.read("reproduce/totals", names=list(TOTALS))
        found = [row for row in rows if row["fetched"]]
        coverage = f"{len(found):,} of the {len(rows):,} addresses"
        if not found or len(found) < MIN_TOTALS_SHARE * len(rows):
            return cls(
                None,
                "Address features are counts and sums up to each step. The paper's are lifetime "
                f"totals, which the graph has for {f'only {coverage}' if found else 'no address'}; "
                "`txsift scrape --totals` fetches them.",
            )
        days = [row["fetched"] for row in found]
        index = pd.Index([row["address"] for row in found])
        return cls(
            pd.DataFrame([row["totals"] for row in found], index, list(TOTALS), float),
            f"Address features are the paper's eight lifetime totals, for {coverage}, as fetched "
            f"on {' to '.join(sorted({min(days), max(days)}))}. They include what happened after "
            "each transaction, so the encoders see the future. No other txsift command uses them.",
        )

    def save_in(self, store: Store) -> None:
        """For the jobs: the values are too large to send with each."""
        if self.values is not None:
            self.values.to_parquet(store.folder / "totals")

    @staticmethod
    def saved_in(store: Store) -> pd.DataFrame | None:
        path = store.folder / "totals"
        return pd.read_parquet(path) if path.exists() else None

    @property
    def digest(self) -> str:
        return "" if self.values is None else f"{pd.util.hash_pandas_object(self.values).sum():x}"


def statistics(study: Study) -> pd.DataFrame:
    """Table 2. As there, the training data includes the validation steps."""
    rows, columns = study.split.rows, {}
    for name, parts in (("train", ("train", "val")), ("test", ("test",))):
        steps = study.split.steps(*parts)
        counts = pd.DataFrame(_counts(study.store.subgraph(step)) for step in steps).sum()
        columns[name] = {"Tx": int(rows["part"].isin(parts).sum()), **counts.to_dict()}
    table = pd.DataFrame(columns)
    if not table.iloc[1:].any(axis=None):  # with no address loaded, a zero would be no count
        table = table.iloc[:1]
    return table.assign(total=table.sum(axis=1)).rename_axis("count_of").reset_index()


def _counts(subgraph: Subgraph) -> dict[str, int]:
    """An address that touches d transactions has d² metapath instances."""
    pairs = subgraph.edges[["tx", "add"]].drop_duplicates()
    degree = np.bincount(pairs["add"], minlength=len(subgraph.adds))
    degrees = {
        f"Add_{kind}": degree[subgraph.address_types == at] for at, kind in enumerate(ADDRESS_TYPES)
    }
    return {name: len(of_kind) for name, of_kind in degrees.items()} | {
        f"Tx-{name}-Tx": int(of_kind @ of_kind) for name, of_kind in degrees.items()
    }


def labels_by_step(study: Study) -> pd.DataFrame:
    """Figure 2."""
    rows = study.split.rows
    classes = rows[["step", "part"]].assign(illicit=rows["label"], licit=1 - rows["label"])
    return classes.groupby(["step", "part"]).sum().reset_index()
