"""Runs claims in worker processes, here or on a cluster, with the same results either way."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain

from verify.suite.launcher import Launcher
from verify.suite.loading import Entry
from verify.suite.pool import Pool
from verify.suite.results import Instance, Outcome
from verify.suite.sharing import map_by_file
from verify.suite.tasks import Task, Terms, outcome_of, plan

Results = Iterator[list[Instance] | Exception]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """So that workers are stopped, here and on a cluster, before this process ends."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _results(
    tasks: Sequence[Task], launcher: Launcher, jobs: int | None, scheduler: str | None
) -> Iterator[Results]:
    if scheduler is None:
        with ThreadPoolExecutor(jobs or _cores()) as threads, closing(Pool(launcher)) as pool:
            yield map_by_file(threads, pool.run, tasks)
    else:
        from verify.suite.cluster import cluster_results

        with cluster_results(tasks, scheduler) as results:
            yield results


def run_claims(
    entries: Sequence[Entry],
    terms: Terms,
    *,
    launcher: Launcher,
    jobs: int | None,
    scheduler: str | None,
    finished: Callable[[Outcome], None],
) -> list[Outcome]:
    """`finished` is shown each outcome as soon as it is complete."""
    plans = [plan(entry, terms) for entry in entries]
    outcomes = []
    work = list(chain.from_iterable(plans))
    with _unwinding_on_sigterm(), _results(work, launcher, jobs, scheduler) as results:
        for entry, tasks in zip(entries, plans):
            instances: list[Instance] = []
            for _, result in zip(tasks, results):
                if isinstance(result, Exception):
                    raise result
                instances += result
            outcomes.append(outcome_of(entry, instances))
            finished(outcomes[-1])
    return outcomes
