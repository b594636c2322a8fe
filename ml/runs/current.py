"""The workspace's current run, which every command and flow uses, and the record of its changes."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from cypher.errors import TxsiftError
from cypher.graph import Graph
from cypher.support.files import whole

log = logging.getLogger(__name__)

FILE = "current.json"


class Change(BaseModel):
    run: str
    since: datetime
    by: str


_CHANGES = TypeAdapter(list[Change])


def changes(runs: Path) -> list[Change]:
    """Oldest first."""
    try:
        return _CHANGES.validate_json((runs / FILE).read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError:
        raise TxsiftError(
            f"{runs / FILE} is damaged; delete it, and choose a run with `txsift ml use`"
        ) from None


def name(runs: Path, saved: Sequence[str]) -> str:
    """The last run that was made current and is still `saved` or, without any, the latest."""
    return next((one.run for one in reversed(changes(runs)) if one.run in saved), saved[-1])


def change(runs: Path, run: str, was: str | None, by: str) -> None:
    with FileLock(runs / ".current.lock"), whole(runs / FILE) as draft:
        new = Change(run=run, since=datetime.now(UTC), by=by)
        draft.write_bytes(_CHANGES.dump_json([*changes(runs), new], indent=2))
    if was and was != run:
        log.info("The current run is now %s, in place of %s. Stored scores stay.", run, was)


def publish(graph: Graph, runs: Path, saved: Sequence[str]) -> None:
    """Tell the graph which run is current, for the saved query `alerts`."""
    graph.scores_only(lambda query: query("scores/current_run", run=name(runs, saved)))
