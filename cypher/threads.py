"""Keeping Neo4j busy on more than one core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

Result = TypeVar("Result")


@contextmanager
def each_step(
    work: Callable[[int], Result], steps: Sequence[int], doing: str, threads: int
) -> Iterator[Iterator[Result]]:
    """`work(step)` in threads: the results in order, with a progress bar.

    Leaving the block early drops the steps that have not begun, and waits for the others.
    """
    pool = ThreadPoolExecutor(threads)
    try:
        results = pool.map(work, steps)
        with tqdm(results, doing, len(steps), unit="step", disable=None, leave=False) as bar:
            yield iter(bar)
    finally:
        pool.shutdown(cancel_futures=True)
