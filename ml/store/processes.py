"""Independent jobs that need no graph, in one process for each core of this machine.

A helper ends when its standard input closes, which happens however its parent ends.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Any, cast

import psutil

from cypher.errors import TxsiftError

MOST, BYTES_EACH = 8, 2 * 2**30
# Small matrices gain less from threads than whole jobs do from processes.
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")}


def room() -> int:
    """How many helpers the cores and the free memory allow."""
    return min(os.process_cpu_count() or 1, psutil.virtual_memory().available // BYTES_EACH, MOST)


def in_processes[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[Result]:
    """Yield `job(item)` for each item, in order. Both must be picklable."""
    idle = SimpleQueue[subprocess.Popen[bytes]]()

    def work(item: Item) -> Result:
        helper = idle.get()
        try:
            assert helper.stdin and helper.stdout
            helper.stdin.write(pickle.dumps((job, item)))
            helper.stdin.flush()
            result, error = pickle.load(helper.stdout)
        except (EOFError, BrokenPipeError) as ended:
            cause = "A helper process was killed; free some memory, and run the command again."
            raise TxsiftError(cause) from ended
        finally:
            idle.put(helper)
        if error:
            raise error
        return cast(Result, result)

    with ThreadPoolExecutor(count) as threads, ExitStack() as helpers:
        for _ in range(count):
            helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                env={**os.environ, **_ONE_THREAD, "TQDM_DISABLE": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # so that Ctrl-C reaches only the parent
            )
            helpers.callback(helper.wait)
            helpers.callback(helper.kill)
            idle.put(helper)
        yield from threads.map(work, items)


def _serve() -> None:
    results, jobs = os.fdopen(os.dup(1), "wb"), SimpleQueue[Any]()
    os.dup2(2, 1)  # what a job prints is no result
    logging.basicConfig(format="%(message)s")

    def receive() -> None:
        try:
            while True:
                jobs.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=receive, daemon=True).start()
    while True:
        job, item = jobs.get()
        try:
            outcome: tuple[object, Exception | None] = job(item), None
        except Exception as error:
            error.add_note(traceback.format_exc())
            outcome = None, error
        results.write(pickle.dumps(outcome))
        results.flush()


if __name__ == "__main__":
    _serve()
