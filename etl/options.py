"""What a user can tell a load. The command line reads this too, so it imports no library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cypher import HOPS
from cypher.errors import TxsiftError
from cypher.investigate.categories import chosen_category

Kind = Literal[
    "labels", "hashes", "features", "steps", "classes", "edges", "addresses", "export", "tags"
]

TRACE_BUDGET, MOST_TRACE_HOPS = 300, 1_000

# For the command line's help and for Prefect's forms.
HELP = {
    "kind": "What the files are, whatever their names and headers suggest.",
    "only": "Take from the exports only the hashes that this file lists.",
    "category": "For a list of addresses that does not say: sanctions, ransomware, scam, theft, "
    "darknet, extortion, terrorism, illicit, exchange, miner, gambling, service, mixer or own.",
    "name": "Who owns the addresses of a list. By default what it says, or else its file's name.",
    "replace": "Delete what the files leave out, and undo edits made in Neo4j Browser.",
    "keep": "Keep what the files leave out, where the load would otherwise stop.",
    "dry_run": "Say what would happen, and write nothing.",
    "hops": "Also fetch parents this far back, and the addresses' past; 0 for neither.",
    "budget": "The most requests to make for that context, and for addresses' histories.",
    "subjects": "Hashes, addresses, explorers' links to them, or files that list them.",
    "trace_hops": "How far to follow the money.",
    "trace_budget": "The most requests to make for each hash or address.",
    "start": "The first block, by height or date. By default, where the graph ends.",
}


@dataclass(frozen=True)
class LoadOptions:
    window_days: int | None = None  # the length of a step in a new graph of dated transactions
    kind: Kind | None = None
    only: Path | None = None
    replace: bool = False
    keep: bool = False
    dry_run: bool = False
    category: str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if self.category is not None:
            object.__setattr__(self, "category", chosen_category(self.category))
        if self.replace and self.keep:
            raise TxsiftError("--replace and --keep exclude each other; give one of them.")


@dataclass(frozen=True)
class ContextOptions:
    """How much context a scrape fetches. By default it is all that the features read."""

    hops: int = HOPS
    budget: int = 50_000
