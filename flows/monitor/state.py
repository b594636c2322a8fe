"""What the monitor remembers between its runs, in the workspace's monitor/ folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from cypher.errors import TxsiftError
from cypher.support.files import whole
from flows.monitor.inbox import Deliveries
from flows.settings import Settings
from ml.scoring.issuing import NewAlerts

FORMAT = 1


class Memory(BaseModel, serialize_by_alias=True):
    """The content of memory.json."""

    format: int = FORMAT
    deliveries: Deliveries = {}
    # A digest of the labels and columns at the last attempt to train.
    training_digest: str | None = Field(default=None, alias="lesson")
    runs: list[str] = []  # those that the monitor trained; it scores with the last
    # A digest of the graph's steps when all of them had last been scored.
    graph_digest: str | None = Field(default=None, alias="graph")
    due: list[int] = []  # steps whose alerts are still to be issued
    issued: list[str] = []  # each alert's hash, or else its id
    issued_per_step: dict[int, int] = {}
    outgoing: str | None = None  # the name under which the draft is to be published


class MonitorState:
    """The monitor's files. An alert is issued exactly once, at whatever point a run is killed.

    Its CSV is written as a draft, then recorded here, and only then moved to alerts/.
    """

    def __init__(self, workspace: Path) -> None:
        self.folder, self.alerts = workspace / "monitor", workspace / "alerts"
        self.file, self.draft = self.folder / "memory.json", self.folder / "draft.csv"
        self.memory = self._read() if self.file.exists() else Memory()

    def save(self) -> None:
        with whole(self.file) as draft:
            draft.write_text(self.memory.model_dump_json(), "utf-8")

    def issue(self, new: NewAlerts) -> Path | None:
        """Record that the due steps are dealt with, and publish the draft that lists `new`."""
        self.memory.due = []
        self.memory.issued_per_step = new.issued_per_step
        if new.keys:
            self.memory.issued += new.keys
            self.memory.outgoing = f"{datetime.now(UTC):%Y-%m-%d-%H%M%S-%f}"[:-3] + ".csv"
        self.save()
        return self.publish()

    def publish(self) -> Path | None:
        if self.memory.outgoing is None:
            return None
        path = self.alerts / self.memory.outgoing
        if self.draft.exists():
            self.alerts.mkdir(exist_ok=True)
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
    """One monitor at a time. Finishes the publishing that a killed one had begun."""
    with FileLock(settings.path("monitor") / "lock"):
        state = MonitorState(settings.workspace)
        state.publish()
        yield state
