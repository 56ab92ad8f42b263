"""Shares tasks out among threads, so that each file is loaded, and its caches filled, only once."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import TypeVar

from verify.suite.loading import Origin
from verify.suite.tasks import Task

T = TypeVar("T")


class Queues:
    """A taker stays with one file. It joins another's only when no file is left untouched."""

    def __init__(self, origins: Sequence[Origin]) -> None:
        by_origin: dict[Origin, deque[int]] = {}
        for index, origin in enumerate(origins):
            by_origin.setdefault(origin, deque()).append(index)
        self._untouched = iter(by_origin.values())
        self._current: dict[int, deque[int]] = {}
        self._lock = threading.Lock()

    def take(self, taker: int) -> int:
        """The index of the next task. Call it once for each."""
        with self._lock:
            queue = self._current.get(taker) or next(self._untouched, None)
            self._current[taker] = queue = queue or max(self._current.values(), key=len)
            return queue.popleft()


def map_by_file(threads: Executor, run: Callable[[Task], T], tasks: Sequence[Task]) -> Iterator[T]:
    """As `threads.map(run, tasks)`."""
    queues, results = Queues([task.origin for task in tasks]), [Future[T]() for _ in tasks]

    def run_next() -> None:
        index = queues.take(threading.get_ident())
        try:
            results[index].set_result(run(tasks[index]))
        except Exception as error:
            results[index].set_exception(error)

    for _ in tasks:
        threads.submit(run_next)
    for index, result in enumerate(results):
        yield result.result()
        results[index] = Future()  # so that certificates do not pile up
