"""Keeping Neo4j and Python busy at the same time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from tqdm import tqdm


def each_step[Result](
    work: Callable[[int], Result], steps: Sequence[int], threads: int
) -> Generator[Result]:
    """`work(step)` in threads, a few steps ahead of the reader. The results come in order.

    Closing it drops the steps that have not begun, and waits for the others.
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
    results: Iterable[Result], doing: str, steps: Sequence[int]
) -> Iterable[Result]:
    return tqdm(results, doing, len(steps), unit="step", disable=None, leave=False)
