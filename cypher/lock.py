"""The one-writer lock: a Neo4j transaction that has written one node and never commits.

Neo4j ends that transaction when the connection closes, so a holder that is killed leaves nothing to
clean up. After a network failure the connection can look open for hours. So the holder also sends
heartbeats, and a waiting writer terminates the transactions of a holder whose heartbeats stop.
"""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from uuid import uuid4

import neo4j
from neo4j.exceptions import DriverError, Neo4jError

from cypher.queries import query

log = logging.getLogger(__name__)

BEAT_SECONDS = 3  # between heartbeats
MAX_MISSED_HEARTBEATS = 20


class Lock:
    """`tag` is the metadata that marks a transaction as this holder's."""

    def __init__(self, connect: Callable[[], neo4j.Session]) -> None:
        self.tag = {"txsift_writer": uuid4().hex}
        self._connect, self._confirming = connect, threading.Lock()
        self._transaction: Future[neo4j.Transaction] = Future()

    @contextmanager
    def held(self) -> Iterator[None]:
        released = threading.Event()
        # In a thread, because the driver cannot abandon a blocked query on Ctrl-C.
        holder = threading.Thread(target=self._hold, args=[released], daemon=True)
        holder.start()
        try:
            self._wait()
            yield
        finally:
            released.set()
            if self._transaction.done():
                holder.join()

    def confirm(self) -> None:
        """Send a heartbeat. Raises the driver's error if the lock has been lost."""
        with self._confirming:
            self._transaction.result().run(query("lock/take")).consume()

    def _hold(self, released: threading.Event) -> None:
        try:
            with self._connect() as session:
                transaction = session.begin_transaction({**self.tag, "txsift_lock": True}, 0)
                transaction.run(query("lock/take")).consume()
                self._transaction.set_result(transaction)
                with suppress(DriverError, Neo4jError):  # the next commit reports the lost lock
                    while not released.wait(BEAT_SECONDS):
                        self.confirm()
                released.wait()
        except Exception as error:
            if not self._transaction.done():
                self._transaction.set_exception(error)

    def _wait(self) -> None:
        if not wait([self._transaction], BEAT_SECONDS).done:
            log.info("Waiting for another writer of this graph")
        unchanged: Counter[tuple[str, int]] = Counter()
        while not wait([self._transaction], BEAT_SECONDS).done:
            with self._connect() as session:
                for writer, heartbeats in session.run(query("lock/holders")).values():
                    unchanged[writer, heartbeats] += 1
                    if unchanged[writer, heartbeats] > MAX_MISSED_HEARTBEATS:
                        log.info("That writer has lost its connection; taking over")
                        session.run(query("lock/evict"), writer=writer).consume()
        self._transaction.result()
