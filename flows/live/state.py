"""What the monitor and `txsift follow` remember, in the workspace's monitor/ folder."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from cypher.errors import TxsiftError
from cypher.graph import Graph, Rows
from cypher.support.files import whole, write_whole
from cypher.support.spreadsheets import as_text
from flows.live.inbox import Deliveries
from flows.settings import Settings
from ml.runs import Run
from ml.scoring.issuing import NewAlerts, write_new

log = logging.getLogger(__name__)

FORMAT = 2


class Memory(BaseModel, serialize_by_alias=True):
    """The content of memory.json."""

    format: int = FORMAT
    deliveries: Deliveries = {}
    # A digest of the labels and columns at the last attempt to train.
    training_digest: str | None = Field(default=None, alias="lesson")
    run: str | None = None  # the workspace's current run, when the monitor last looked
    # A digest of the graph's steps when its labels were last compared with `training_digest`.
    graph_digest: str | None = Field(default=None, alias="graph")
    # The sizes of the steps that a run was trained on before the monitor first ran. They are not
    # new, so it leaves each alone unless it grows.
    history: dict[int, int] = {}
    issued: list[str] = []  # each alert's hash, or else its id
    issued_per_step: dict[int, int] = {}  # the model's
    by_rule: list[str] = []  # those of `issued` that a rule raised
    outgoing: str | None = None  # the path in alerts/ at which the draft is to be published


class MonitorState:
    """The monitor's files. An alert is issued or withdrawn once, whenever a run is killed.

    Its CSV is written as a draft, then recorded here, and only then moved to alerts/.
    """

    def __init__(self, workspace: Path) -> None:
        self.folder, self.alerts = workspace / "monitor", workspace / "alerts"
        self.file, self.draft = self.folder / "memory.json", self.folder / "draft.csv"
        self.memory = self._read() if self.file.exists() else Memory()

    def save(self) -> None:
        self.memory.format = FORMAT
        write_whole(self.file, self.memory.model_dump_json())

    def issue(
        self, graph: Graph, run: Run | None, budget: int | None, since: int = 0
    ) -> tuple[NewAlerts, Path | None]:
        """Publish the graph's new alerts from time `since` on."""
        memory, path = self.memory, None
        with graph.writer():
            new = write_new(
                graph,
                run,
                self.draft,
                issued=set(memory.issued),
                issued_per_step=memory.issued_per_step,
                budget=budget,
                since=since,
            )
            if new.keys:
                memory.issued += new.keys
                memory.by_rule += new.by_rule
                memory.issued_per_step = new.issued_per_step
                path = self._send("")
            if new.settled:
                graph.write("scores/issued", ids=new.settled)
        if new.over_budget:
            log.warning(
                "%d more alerts were not issued, because their steps have had all that their "
                "budget allows. `txsift query alerts` lists the highest scores.",
                new.over_budget,
            )
        return new, path

    def withdraw(self, orphaned: Rows) -> int:
        """Publish which of these transactions were issued, so that they can be issued again."""
        memory, issued = self.memory, set(self.memory.issued)
        if gone := [tx for tx in orphaned if tx["hash"] in issued]:
            frame = pd.DataFrame(gone)
            with whole(self.draft) as draft:
                frame.assign(id=as_text(frame["id"])).to_csv(draft, index=False)
            hashes = set(frame["hash"])
            memory.issued = [key for key in memory.issued if key not in hashes]
            by_rule = hashes.intersection(memory.by_rule)
            memory.by_rule = [key for key in memory.by_rule if key not in by_rule]
            counts = Counter(memory.issued_per_step)
            counts.subtract(tx["step"] for tx in gone if tx["hash"] not in by_rule)
            memory.issued_per_step = {step: max(count, 0) for step, count in counts.items()}
            self._send("withdrawn/")
        return len(gone)

    def _send(self, folder: str) -> Path | None:
        self.memory.outgoing = f"{folder}{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}"[:-3] + ".csv"
        self.save()
        return self.publish()

    def publish(self) -> Path | None:
        if self.memory.outgoing is None:
            return None
        path = self.alerts / self.memory.outgoing
        if self.draft.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self.draft.rename(path)
        self.memory.outgoing = None
        self.save()
        return path

    def _read(self) -> Memory:
        try:
            memory = Memory.model_validate_json(self.file.read_bytes())
        except ValidationError as error:
            raise TxsiftError(
                f"{self.file} is damaged or from a later txsift; restore it, or delete it to have "
                "the inbox loaded and every alert issued again."
            ) from error
        if memory.format > FORMAT:
            raise TxsiftError(f"{self.file} is from a later txsift; upgrade to open it.")
        return memory


@contextmanager
def open_state(settings: Settings) -> Iterator[MonitorState]:
    """For one process at a time. Finishes the publishing that a killed one had begun."""
    with FileLock(settings.path("monitor") / "lock"):
        state = MonitorState(settings.workspace)
        state.publish()
        yield state
