"""A folder into which files keep arriving, in any order: labels may come before their transactions.

Each file, zip or folder in it is one load, so that a faulty one holds up no other.
"""

import hashlib
import logging
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from cypher.errors import GraphError, TxsiftError
from cypher.graph import Graph
from etl.files import read_all
from etl.load import load
from etl.load.removed import absent, leave_out, removed
from etl.load_result import describe
from etl.options import LoadOptions
from etl.tables import staged

log = logging.getLogger(__name__)

_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".filepart", ".tmp", "~")
# Tables in which a later file corrects an earlier one.
_CORRECTABLE = ("corrections", "classes", "own_features")


class Delivery(BaseModel):
    """What became of one version of a file or folder."""

    version: str
    refused: str | None = None
    done: bool = False
    tried_on: str | None = None  # the transactions that the graph held at the last attempt
    hashes: list[str] = []  # listed here, and not in the graph
    waiting: dict[str, list[str]] | None = None  # by table, the ids whose rows have yet to apply

    @property
    def outcome(self) -> str:
        return self.refused or ("loaded" if self.done else "some rows wait for their transactions")


type Deliveries = dict[str, Delivery]  # by name, in order of arrival


def look(inbox: Path, known: Deliveries, settle_seconds: float) -> Deliveries:
    """`known` without what has left the inbox, and then what is new or changed and at rest."""
    inbox.mkdir(parents=True, exist_ok=True)
    found = _versions(inbox)
    new = {n: v for n, v in found.items() if n not in known or known[n].version != v[1]}
    if new:
        age = time.time() - max(changed for changed, _ in new.values())
        time.sleep(min(max(settle_seconds - age, 0), settle_seconds))
        again = _versions(inbox)
        new = {name: version for name, version in new.items() if again.get(name) == version}
    kept = {n: d for n, d in known.items() if n in found and d.version == found[n][1]}
    return kept | {
        name: Delivery(version=new[name][1]) for name in sorted(new, key=new.__getitem__)
    }


def _versions(inbox: Path) -> dict[str, tuple[float, str]]:
    """When each entry last changed, and a mark that follows its files' sizes and times."""
    versions = {}
    for path in sorted(inbox.iterdir()):
        files = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))
        files = [file for file in files if not file.name.startswith((".", "~$"))]
        unfinished = any(file.name.lower().endswith(_UNFINISHED) for file in [path, *files])
        if files and not unfinished and not path.name.startswith("."):
            with suppress(FileNotFoundError):  # it is being moved
                stats = [(file.relative_to(inbox), file.stat()) for file in files]
                marks = [(f"{name}", stat.st_size, stat.st_mtime_ns) for name, stat in stats]
                # The time of change, since a copy may keep an old time of modification.
                versions[path.name] = (max(stat.st_ctime for _, stat in stats), _digest(marks))
    return versions


def receive(
    graph: Graph, inbox: Path, deliveries: Deliveries, window_days: int | None, scratch: Path
) -> list[str]:
    """Load what is new, and what has waited for transactions that are now here.

    Updates `deliveries`, and returns the names of those that it tried.
    """
    tried = {}
    for transactions_only in (True, False):
        for name, delivery in deliveries.items():
            again = delivery.tried_on is not None
            if delivery.done or (again and transactions_only):
                continue
            if delivery.tried_on != _holdings(graph):
                try:
                    _load(graph, inbox / name, deliveries, transactions_only, window_days, scratch)
                except GraphError:
                    raise
                except TxsiftError as error:
                    log.warning("%s", error)
                    delivery.done, delivery.refused, delivery.hashes = True, str(error), []
                tried[name] = True
    return list(tried)


def _load(
    graph: Graph,
    path: Path,
    deliveries: Deliveries,
    transactions_only: bool,
    window_days: int | None,
    scratch: Path,
) -> None:
    delivery = deliveries[path.name]
    with staged(scratch) as tables:

        def column(table: str, name: str = "id") -> list[str]:
            return tables.column(f"SELECT DISTINCT {name} FROM {table} ORDER BY ALL")

        read_all([path], tables)
        brings_transactions = bool(tables.given.keys() & {"steps", "chain"})
        if transactions_only and not brings_transactions:
            return
        # Rows that applied before must not apply again, over a later file's corrections.
        for table, ids in (delivery.waiting or {}).items():
            tables.sql.execute(f"DELETE FROM {table} WHERE id NOT IN (SELECT unnest(?))", [ids])
        leave_out(graph, tables)
        labelled = set(tables.column("SELECT id FROM corrections WHERE label IS NOT NULL"))
        complete = False
        if (
            graph.steps()
            or (tables.lists and not tables.given)
            or column("steps")
            or column("chain", "hash")
        ):
            result = load(graph, tables, LoadOptions(window_days))
            log.info("%s", "\n".join(describe(result)))
            complete = not result["rows_without_transaction"]
        # A file of steps would seem to omit what came after it, so it is never loaded twice.
        delivery.done = complete or "steps" in tables.given
        delivery.tried_on, delivery.hashes, delivery.waiting = _holdings(graph), [], None
        if not delivery.done:
            delivery.hashes = absent(graph, column("hashes", "hash"))
            delivery.waiting = {table: absent(graph, column(table)) for table in _CORRECTABLE}
    for earlier in islice(deliveries.values(), list(deliveries).index(path.name)):
        if earlier.waiting:
            earlier.waiting["corrections"] = sorted(set(earlier.waiting["corrections"]) - labelled)


def to_scrape(graph: Graph, deliveries: Deliveries) -> list[str]:
    """The hashes, in the inbox or in the graph, that have yet to come from the chain."""
    hashes = [row["hash"] for row in graph.read("scrape/pending")]
    if graph.window_days is not None or not graph.steps():  # a numbered step takes no newcomer
        listed = [hash for delivery in deliveries.values() for hash in delivery.hashes]
        gone = removed(graph).keys
        hashes += [hash for hash in listed if hash not in gone]
    return list(dict.fromkeys(hashes))


def _holdings(graph: Graph) -> str:
    return _digest([(row["step"], row["size"]) for row in graph.read("graph/steps")])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
