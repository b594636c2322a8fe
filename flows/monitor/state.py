"""What the monitor remembers between its runs, in the workspace's monitor/ folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from cypher.errors import TxsiftError
from cypher.support.files import whole
from flows.monitor.inbox import Deliveries

FORMAT = 1


class Memory(BaseModel):
    format: int = FORMAT
    deliveries: Deliveries = {}
    lesson: str | None = None  # what the last attempt to train was given
    runs: list[str] = []  # those that the monitor trained; it scores with the last
    graph: str | None = None  # the state of the graph when all of it had last been scored
    due: list[int] = []  # steps whose alerts are still to be issued
    issued: list[str] = []
    outgoing: str | None = None  # the name under which the draft is to be published


class Ledger:
    """An alert is issued exactly once, wherever a run is killed.

    Its CSV is written as a draft, then recorded here, and only then moved to alerts/.
    """

    def __init__(self, workspace: Path) -> None:
        self.folder, self.alerts = workspace / "monitor", workspace / "alerts"
        self.file, self.draft = self.folder / "memory.json", self.folder / "draft.csv"
        self.memory = self._read() if self.file.exists() else Memory()

    def save(self) -> None:
        with whole(self.file) as draft:
            draft.write_text(self.memory.model_dump_json(), "utf-8")

    def issue(self, names: list[str]) -> Path | None:
        """Record that the due steps are dealt with, and publish the draft that lists `names`."""
        self.memory.due = []
        if names:
            self.memory.issued += names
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
def open_ledger(workspace: Path) -> Iterator[Ledger]:
    """One monitor at a time. Finishes the publishing that a killed one had begun."""
    with FileLock(workspace / "monitor" / "lock"):
        ledger = Ledger(workspace)
        ledger.publish()
        yield ledger
