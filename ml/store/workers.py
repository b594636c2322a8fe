"""Where independent pieces of work run: in this process, or wherever the caller sends them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from tqdm import tqdm

from cypher.graph import Graph
from cypher.support.threads import each_step


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many jobs run at once."""
        ...

    def map[Item, Result](
        self, job: Callable[[Graph, Item], Result], items: Sequence[Item], description: str
    ) -> Iterator[Result]:
        """Yield `job(graph, item)` for each item, in order.

        A job may run on another machine, and twice. So it is a module-level function, or a
        partial of one, over small values such as steps and paths, and writes files atomically.
        """
        ...


@dataclass(frozen=True)
class InProcess:
    """Runs the jobs in `size` threads, with a progress bar."""

    graph: Graph
    size: int = 1

    def map[Item, Result](
        self, job: Callable[[Graph, Item], Result], items: Sequence[Item], description: str
    ) -> Iterator[Result]:
        work = partial(job, self.graph)
        results = each_step(work, items, self.size) if self.size > 1 else (work(i) for i in items)
        with closing(results):
            yield from tqdm(results, description, len(items), disable=None, leave=False)
