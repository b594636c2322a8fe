"""What a user can tell a load. The command line reads this too, so it imports no library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cypher import HOPS
from cypher.errors import TxsiftError

Kind = Literal["labels", "hashes", "features", "steps", "classes", "edges", "addresses", "export"]

# For the command line's help and for Prefect's forms.
HELP = {
    "kind": "What the files are, whatever their names and headers suggest.",
    "only": "Take from the exports only the hashes that this file lists.",
    "replace": "Delete what the files leave out, and undo edits made in Neo4j Browser.",
    "keep": "Keep what the files leave out, where the load would otherwise stop.",
    "dry_run": "Say what would happen, and write nothing.",
    "hops": "Also fetch parents this far back, and the addresses' past; 0 for neither.",
    "budget": "The most requests to make for that context.",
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

    def __post_init__(self) -> None:
        if self.replace and self.keep:
            raise TxsiftError("--replace and --keep exclude each other; give one of them.")


@dataclass(frozen=True)
class ContextOptions:
    """How much context a scrape fetches. By default it is all that the features read."""

    hops: int = HOPS
    budget: int = 50_000
