"""The graph's tags as CSV or as a TagPack, and its wallets as a table. `load` reads tags back."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import yaml

from cypher.graph import Graph
from cypher.support.files import whole
from cypher.support.spreadsheets import write_rows

BATCH = 20_000
WALLET_COLUMNS = ("address", "wallet", "addresses")
# A category as GraphSense's taxonomies word it. The others stay as they are.
_GRAPHSENSE = {
    "sanctions": {"abuse": "sanction"},
    "ransomware": {"abuse": "ransomware"},
    "scam": {"abuse": "scam"},
    "theft": {"abuse": "hacking"},
    "darknet": {"category": "dark_web"},
    "extortion": {"abuse": "extortion"},
    "terrorism": {"abuse": "terrorism"},
    "illicit": {"abuse": "abuse"},
    "mixer": {"category": "mixing_service"},
}


def write_tags(graph: Graph, path: Path) -> int:
    """Returns their number."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        columns = ("address", "name", "category", "reference", "known", "list")
        return write_rows(path, columns, _tags(graph))
    count, today = 0, datetime.now(UTC).date()
    with whole(path) as draft, draft.open("w", encoding="utf-8") as file:
        header = {"title": f"Tags of {today}", "creator": "txsift", "currency": "BTC"}
        file.write(yaml.safe_dump(header, sort_keys=False) + "tags:\n")
        for rows in _tags(graph):
            tags = [
                {"address": address, "label": name, "source": reference or source}
                | _GRAPHSENSE.get(str(category), {"category": category})
                | ({"lastmod": known} if known else {})
                for address, name, category, reference, known, source in rows
            ]
            yaml.dump(tags, file, yaml.CSafeDumper, sort_keys=False, allow_unicode=True)
            count += len(rows)
    return count


def _tags(graph: Graph) -> Iterator[list[list[object]]]:
    for rows in graph.stream("tags/all", BATCH):
        yield [
            [*tag, reference, known and datetime.fromtimestamp(known, UTC), source]
            for *tag, source, reference, known in rows
        ]


def write_wallets(graph: Graph, path: Path) -> int:
    """A row for each address that shares a wallet. Returns their number."""
    return write_rows(path, WALLET_COLUMNS, graph.stream("wallets/all", BATCH))
