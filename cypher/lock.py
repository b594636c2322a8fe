"""A lock that lives in the graph: a transaction that has written one node and never commits.

Neo4j ends it when the connection goes, so a holder that is killed leaves nothing to clean up.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

import neo4j

log = logging.getLogger(__name__)


@contextmanager
def holding(connect: Callable[[], neo4j.Session], write: str) -> Iterator[neo4j.Transaction]:
    """The transaction, once its query `write` has got through."""
    acquired: Future[neo4j.Transaction] = Future()
    released = threading.Event()

    # In a thread, because the driver cannot abandon a blocked query when the user presses Ctrl-C.
    def hold() -> None:
        try:
            with connect() as session:
                transaction = session.begin_transaction(timeout=0)
                transaction.run(write).consume()
                acquired.set_result(transaction)
                released.wait()
        except Exception as error:
            if not acquired.done():
                acquired.set_exception(error)

    holder = threading.Thread(target=hold, daemon=True)
    holder.start()
    try:
        if not wait([acquired], timeout=3).done:
            log.info("Waiting for another writer of this graph")
        yield acquired.result()
    finally:
        released.set()
        if acquired.done():
            holder.join()
