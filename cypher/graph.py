"""A connection to the graph: named queries, the format marker and the one-writer lock."""

import logging
import re
import threading
from base64 import b64decode
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from cypher.dates import is_number, step_on
from cypher.errors import GraphError, TxsiftError
from cypher.lock import Lock
from cypher.queries import query

log = logging.getLogger(__name__)

FORMAT = 2
# In PackStream: a database's id, and the number of its last commit. The Community edition tells
# that number in no other way.
_BOOKMARK = re.compile(rb"\x91\xcc\x10.{16}(?:([\0-\x7f])|[\xc9-\xcb](.+))\x90", re.DOTALL)
type Rows = list[dict[str, Any]]
type Run = Callable[..., Rows]  # run("group/name", **parameters), inside one transaction


@dataclass(frozen=True)
class Step:
    """A complete step. `digest` follows its data and labels; `features` names its columns."""

    step: int
    digest: str
    features: tuple[str, ...]
    size: int


class Graph:
    def __init__(self, driver: neo4j.Driver, database: str | None = None) -> None:
        self.driver, self.database = driver, database
        self.browser = "http://127.0.0.1:7474/browser/"  # where a person can open this graph
        self._turn = threading.RLock()
        self._lock: Lock | None = None
        self._indexed: set[str] = set()

    def read(self, name: str, /, **parameters: object) -> Rows:
        with explained(), self._session() as session:
            return session.execute_read(lambda tx: _runner(tx)(name, **parameters))

    def stream(self, name: str, size: int, /, **parameters: object) -> Generator[list[Any]]:
        """The values of a query's one column, `size` at a time. The graph may change meanwhile."""
        with explained(), self._session(size) as session:
            result = session.run(query(name), parameters)
            while records := result.fetch(size):
                yield [record[0] for record in records]

    def version(self) -> frozenset[str]:
        """Changes with every commit to the database."""
        with explained(), self._session() as session:
            session.execute_read(lambda tx: _runner(tx)("tags/any"))
            return session.last_bookmarks().raw_values

    def content_version(self) -> str | None:
        """Changes with every commit, edits by hand included, but for those of `scores_only`.

        None if it cannot be told, as while another command is writing.
        """
        before = self.version()
        [found] = self.read("graph/identity")
        parts = _BOOKMARK.fullmatch(b64decode(min(before, default="").partition(":")[2] + "=="))
        if len(before) != 1 or not parts or self.version() != before:
            return None
        return f"{found['id']}-{int.from_bytes(parts[1] or parts[2]) - found['score_commits']}"

    def scores_only[Result](self, work: Callable[[Run], Result]) -> Result:
        """`atomically`, for work that changes nothing that a model reads."""

        def counted(run: Run) -> Result:
            result = work(run)
            run("graph/count_score_commit")
            return result

        return self.atomically(counted)

    def write(self, name: str, /, **parameters: object) -> Rows:
        return self.atomically(lambda run: run(name, **parameters))

    def write_beside(self, name: str, /, **parameters: object) -> Rows:
        """A write that is no part of the one writer's work, even if another thread is that."""
        with explained(), self._session() as session:
            return session.execute_write(lambda tx: _runner(tx)(name, **parameters))

    def atomically[Result](self, work: Callable[[Run], Result]) -> Result:
        """Commit all the queries that `work` runs, or none. It may be called again."""

        @neo4j.unit_of_work(metadata=self._lock.tag if self._lock else None)
        def attempt(tx: neo4j.ManagedTransaction) -> Result:
            result = work(_runner(tx))
            self._still_the_writer()
            return result

        with explained(), self._session() as session:
            return session.execute_write(attempt)

    def create_indexes(self, name: str) -> None:
        """Run a file of schema statements, which Neo4j takes only one at a time."""
        if name not in self._indexed:
            with explained():
                for statement in query(name).split(";\n")[:-1]:
                    self.driver.execute_query(statement, database_=self.database)
            self._indexed.add(name)

    @contextmanager
    def writer(self) -> Iterator[None]:
        """Be the graph's only writer, after waiting for any other. May be nested."""
        with self._turn, ExitStack() as held:
            if self._lock is None:
                if not self.check():
                    self.create_indexes("graph/constraints")
                    self.write("graph/create", format=FORMAT)
                lock = Lock(self._session)
                with explained():
                    held.enter_context(lock.held())
                self._lock = lock
                held.callback(setattr, self, "_lock", None)
            yield

    def check(self) -> bool:
        """Whether txsift has written here. Refuses a database that it must not touch."""
        [found] = self.read("graph/marker")
        if found["format"] is None and found["occupied"]:
            raise GraphError(
                "This database holds Tx or Add nodes that txsift did not write. "
                "Point TXSIFT_NEO4J_URI or TXSIFT_NEO4J_DATABASE at another one."
            )
        if (found["format"] or FORMAT) > FORMAT:
            raise GraphError(f"This graph has format {found['format']}; upgrade txsift to open it.")
        return found["format"] is not None

    def prepare(self) -> None:
        """Migrate a graph of format 1, and index one that was imported. Either may be resumed."""
        [found] = self.read("graph/marker")
        if found["format"] == 1 or found["migrating"]:
            with self.writer():
                log.info("Upgrading the graph to format %d", FORMAT)
                # The format changes first, so that no older txsift writes to a graph half done.
                self.write("graph/set_format", format=FORMAT, migrating=True)
                dated = bool(found["window_days"])
                if dated and (first := self.read("derive/stale")[0]["first"]) is not None:
                    self.write("derive/begin", first=first)
                for step in self.read("graph/steps"):
                    self.write("labels/migrate", step=step["step"])
                    self.write("graph/migrate_step", step=step["step"], dated=dated)
                self.create_indexes("graph/indexes")
                self.write("graph/set_format", format=FORMAT, migrating=None)
        if found["imported"]:  # Neo4j's offline importer builds no index
            with self.writer():
                self.create_indexes("graph/constraints")
                self.create_indexes("graph/indexes")
                self.write("graph/indexed")

    def steps(self) -> list[Step]:
        """The complete steps, in order."""
        return [
            Step(s["step"], s["digest"], (*s["file_columns"], *s["own_columns"]), s["size"])
            for s in self.read("graph/steps")
            if s["size"]
        ]

    def digests(self) -> dict[int, str]:
        return {step.step: step.digest for step in self.steps()}

    @property
    def window_days(self) -> int | None:
        """The length of a dated step. None if the steps are numbered, or there are none."""
        days: int | None = self.read("graph/marker")[0]["window_days"]
        return days

    def step_of(self, text: str | int) -> int:
        """The step that a user means by a number, or by a date such as 2024-05-01."""
        text = str(text).strip()
        if is_number(text):
            return int(text)
        if (days := self.window_days) is None:
            raise TxsiftError(f"{text!r} is not a step; this graph's are numbers, such as 34.")
        return step_on(text, days)

    def _session(self, fetch_size: int = -1) -> neo4j.Session:
        return self.driver.session(database=self.database, fetch_size=fetch_size)

    def _still_the_writer(self) -> None:
        try:
            if self._lock:
                self._lock.confirm()
        except (DriverError, Neo4jError) as error:
            raise GraphError(f"Lost the connection to Neo4j. {_RESUME}") from error


class NoGraph(Graph):
    """A database that does not exist yet, for planning its first load. Every read is empty."""

    def __init__(self) -> None:
        pass

    def read(self, name: str, /, **parameters: object) -> Rows:
        return []


_RESUME = "Nothing is half-written: run the command again."


@contextmanager
def connect(uri: str, user: str, password: str, database: str | None = None) -> Iterator[Graph]:
    with checked(uri, user, password, database) as graph:
        graph.prepare()
        yield graph


@contextmanager
def checked(uri: str, user: str, password: str, database: str | None = None) -> Iterator[Graph]:
    """A connection to a graph that may yet need its migration or its indexes."""
    wrong = "The Neo4j address must look like bolt://host:7687, with no user or password in it."
    if not uri.lower().startswith(("bolt", "neo4j")):  # such as Browser's address
        raise GraphError(wrong)
    try:
        driver = neo4j.GraphDatabase.driver(
            uri,
            auth=(user, password),
            notifications_min_severity="OFF",
            telemetry_disabled=True,
            max_transaction_retry_time=5,
        )
    except (ConfigurationError, ValueError) as error:
        raise GraphError(wrong) from error
    with driver:
        try:
            driver.verify_connectivity()
        except AuthError as error:
            cause = f"Neo4j at {uri} refused the login; check TXSIFT_NEO4J_USER and _PASSWORD."
            raise GraphError(cause) from error
        except (DriverError, Neo4jError, ValueError) as error:
            raise GraphError(f"No Neo4j answers at {uri}; check that it is running.") from error
        graph = Graph(driver, database)
        graph.check()
        yield graph


class _Unlogged(list[object]):
    """The driver takes the repr of all parameters for its debug log, even with logging off.

    For a step's features that costs ten times as much as sending them.
    """

    def __repr__(self) -> str:
        return f"<{len(self)} values>"


def _runner(tx: neo4j.ManagedTransaction) -> Run:
    def run(name: str, /, **parameters: object) -> Rows:
        values = {key: _Unlogged(v) if isinstance(v, list) else v for key, v in parameters.items()}
        # Record.data() would walk every element of every list.
        return [dict(record) for record in tx.run(query(name), values)]

    return run


@contextmanager
def explained() -> Iterator[None]:
    """Turns what can go wrong around a correct query into a message for the user."""
    try:
        yield
    except DriverError as error:
        raise GraphError(f"Lost the connection to Neo4j. {_RESUME}") from error
    except Neo4jError as error:
        said = " ".join(f"{error.message}".split())[:300]
        if "Memory" in error.code:
            said = "it ran out of memory; raise its heap (TXSIFT_HEAP_MB for txsift's own server)"
        elif error.code.startswith("Neo.DatabaseError"):
            said += " Check that its disk is not full"
        raise GraphError(f"Neo4j failed: {said.rstrip('.')}. {_RESUME}") from error
