"""What a load would take out of the graph, which it may do only with `--replace`."""

from dataclasses import dataclass

from cypher.errors import TxsiftError
from etl.load.content import EDGE_KEY, Content, beyond
from etl.load_result import in_words
from etl.options import LoadOptions


@dataclass(frozen=True)
class Deletions:
    transactions: int = 0
    edges: int = 0
    labels: int = 0
    columns: frozenset[str] = frozenset()
    values: int = 0  # of features, in transactions and columns that stay

    @classmethod
    def between(cls, before: Content, after: Content) -> Deletions:
        if before.txs.empty:
            return cls()
        gone = before.txs.index.difference(after.txs.index)
        links = before.links[~before.links["parent"].isin(gone)]
        edges = len(beyond(before.edges[EDGE_KEY], after.edges)) + len(beyond(links, after.links))
        labels = before.txs["label"].notna() & after.txs["label"].reindex(before.txs.index).isna()
        was, now = before.features.align(after.features, join="inner")
        return cls(
            len(gone),
            edges + len(before.links) - len(links),
            int(labels.sum()),
            frozenset(before.features.columns) - frozenset(after.features.columns),
            int((was.notna() & now.isna()).to_numpy().sum()),
        )

    def __add__(self, other: Deletions) -> Deletions:
        return Deletions(
            self.transactions + other.transactions,
            self.edges + other.edges,
            self.labels + other.labels,
            self.columns | other.columns,
            self.values + other.values,
        )

    def counts(self) -> dict[str, int]:
        return vars(self) | {"columns": len(self.columns)}


def refuse(deletions: Deletions, files: list[str], options: LoadOptions) -> None:
    if deletions != Deletions() and not options.replace:
        named = ", ".join(files[:3]) + f" and {len(files) - 3} more" * (len(files) > 3)
        keep = "" if options.keep else ", or with --keep to keep them and load the rest"
        raise TxsiftError(
            f"Loading {named} would delete {in_words(deletions.counts())}, so nothing was written. "
            f"Run the command with --replace to delete them{keep}."
        )
