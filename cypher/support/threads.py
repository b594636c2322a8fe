"""Runs work on several time steps in threads, so that Neo4j and Python work at the same time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from tqdm import tqdm


def each_step[Step, Result](
    work: Callable[[Step], Result], steps: Iterable[Step], threads: int
) -> Generator[Result]:
    """Yield `work(step)` for each step in order, computed in threads a few steps in advance.

    Closing the generator cancels the steps that have not begun, and waits for the others.
    """
    pool = ThreadPoolExecutor(threads)
    futures = (pool.submit(work, step) for step in steps)
    try:
        ahead = deque(islice(futures, threads + 1))
        while ahead:
            result = ahead.popleft().result()
            ahead.extend(islice(futures, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def progress[Result](
    results: Iterable[Result], doing: str, steps: Sized, unit: str = "step"
) -> Iterable[Result]:
    return tqdm(results, doing, len(steps), unit=unit, disable=None, leave=False)
