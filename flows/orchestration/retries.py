"""The decorator that makes a function a Prefect task, which is retried after a network fault."""

import logging
from typing import Any

from neo4j.exceptions import DriverError, Neo4jError
from prefect import State, task
from prefect.cache_policies import NO_CACHE

from cypher.errors import GraphError
from etl.scrape import ScrapeError

log = logging.getLogger(__name__)


def _is_transient(_task: object, _run: object, state: State[Any]) -> bool:
    """Whether trying again could help. A faulty file or a wrong login fails at once."""
    error = state.data
    cause = error.__cause__ if isinstance(error, GraphError) else None
    transient = isinstance(cause, DriverError | Neo4jError) and cause.is_retryable()
    if transient or (isinstance(error, ScrapeError) and error.temporary):
        log.warning("This attempt failed: %s", error)
        return True
    return False


# The graph is state that Prefect cannot see, so no result of a task may be reused.
retried_task = task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=3,
    retry_delay_seconds=[2, 10, 60],
    retry_condition_fn=_is_transient,
)
