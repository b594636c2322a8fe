"""Where independent jobs run: in this process, or on the Dask cluster that the settings name."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from tqdm import tqdm

from cypher.errors import TxsiftError
from cypher.graph import Graph
from flows.orchestration.api import NO_ANALYTICS
from flows.settings import Settings
from flows.workspace import open_graph
from ml.store.workers import InProcess, Workers

log = logging.getLogger(__name__)

CONNECT_SECONDS = 15
WORKER_SECONDS = 120
JOBS_AHEAD = 4  # for each worker; results wait in the cluster's memory until their turn

# Seeds and thread pools belong to a process, so two jobs in one would not be repeatable.
_one_job = threading.Lock()


def check_cluster(settings: Settings) -> None:
    """Refuse a scheduler that cannot be used, without connecting to anything."""
    if not settings.dask_scheduler:
        return
    if not all(map(find_spec, ("prefect_dask", "distributed"))):
        raise TxsiftError(
            "TXSIFT_DASK_SCHEDULER is set, but Dask is not installed. In your clone of txsift, "
            'run: pip install ".[cluster]"'
        )
    if not settings.neo4j_uri:
        raise TxsiftError(
            "A cluster needs a Neo4j that its workers can reach; set TXSIFT_NEO4J_URI, or unset "
            "TXSIFT_DASK_SCHEDULER."
        )


@contextmanager
def open_workers(graph: Graph, settings: Settings) -> Iterator[Workers]:
    """This process, unless TXSIFT_DASK_SCHEDULER is set."""
    check_cluster(settings)
    if not settings.dask_scheduler:
        yield InProcess(graph)
        return
    with (
        _connected(settings.dask_scheduler) as client,
        NamedTemporaryFile(prefix="cluster-", dir=settings.scratch) as token,
    ):
        yield OnDask(client, Shared(version("txsift"), _identity(graph), Path(token.name)))


@dataclass(frozen=True)
class Shared:
    """What a worker must have in common with the command, for its results to be the same."""

    release: str
    database: str
    token: Path  # a file in the command's workspace


@dataclass(frozen=True)
class OnDask:
    """Jobs go as plain calls: a Prefect task would carry Prefect's API password along with it."""

    client: Any  # Dask's, which has no type annotations
    shared: Shared

    @property
    def size(self) -> int:
        return max(len(self.client.nthreads()), 1)

    def map[Item, Result](
        self, job: Callable[[Graph, Item], Result], items: Sequence[Item], description: str
    ) -> Iterator[Result]:
        from distributed import KilledWorker

        calls = (_Call(self.shared, job, item) for item in items)
        futures = (self.client.submit(_work, call, pure=False) for call in calls)
        ahead = deque(islice(futures, JOBS_AHEAD * self.size))
        try:
            for _ in tqdm(items, desc=description, disable=None, leave=False):
                result = ahead.popleft().result()
                ahead.extend(islice(futures, 1))
                yield result
        except KilledWorker as error:
            raise TxsiftError(
                f"{description}: one job killed several Dask workers in turn; give them more "
                "memory (`dask worker --memory-limit`)."
            ) from error
        except CancelledError as error:
            raise TxsiftError("Lost the Dask scheduler; run the command again.") from error


@dataclass(frozen=True)
class _Call:
    """Wraps the arguments, since Dask would read a tuple among them as a task of its own."""

    shared: Shared
    job: Callable[[Graph, Any], Any]
    item: Any


def _work(call: _Call) -> Any:
    """On a worker, which logs in to Neo4j from its own environment: no password is sent."""
    settings, shared = Settings(), call.shared
    if (release := version("txsift")) != shared.release:
        raise TxsiftError(f"A Dask worker has txsift {release}; install {shared.release} there.")
    if not settings.neo4j_uri:
        raise TxsiftError(
            "A Dask worker has no TXSIFT_NEO4J_URI; start it with the Neo4j settings."
        )
    if not shared.token.exists():
        raise TxsiftError(
            f"A Dask worker cannot see {shared.token.parent}; mount the workspace at the same "
            "path on every machine."
        )
    with _one_job, open_graph(settings) as graph:
        if _identity(graph) != shared.database:
            raise TxsiftError("A Dask worker reaches another database; check its TXSIFT_NEO4J_*.")
        return call.job(graph, call.item)


def _identity(graph: Graph) -> str:
    return str(graph.read("graph/identity")[0]["id"])


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ.update(NO_ANALYTICS)
    from distributed.exceptions import WorkerStartTimeoutError
    from prefect_dask.client import PrefectDaskClient

    try:
        client: Any = PrefectDaskClient(  # type: ignore[no-untyped-call]
            address, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise TxsiftError(
            f"No Dask scheduler answers at {address}; start it, or correct TXSIFT_DASK_SCHEDULER "
            "(tcp://host:8786)."
        ) from error
    with client:
        if not client.nthreads():
            log.info("Waiting for a Dask worker")
            try:
                client.wait_for_workers(1, WORKER_SECONDS)
            except WorkerStartTimeoutError as error:
                advice = f"start one with `dask worker {address}`"
                raise TxsiftError(f"The Dask scheduler has no worker; {advice}.") from error
        yield client
