"""Runs claims in worker processes, here or on a cluster, with the same results either way."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from verify.kernel.errors import InputError
from verify.search.options import DEFAULT_TIMEOUT
from verify.suite.cache import cache_folder
from verify.suite.loading import Entry
from verify.suite.pool import Pool
from verify.suite.results import Instance, Outcome
from verify.suite.tasks import Overrides, Task, outcome_of, plan

Results = Iterator[list[Instance] | Exception]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _results(tasks: Sequence[Task], jobs: int | None, scheduler: str | None) -> Iterator[Results]:
    if scheduler is None:
        with ThreadPoolExecutor(jobs or _cores()) as threads, closing(Pool()) as pool:
            yield threads.map(pool.run, tasks)
    else:
        from verify.suite.cluster import cluster_results

        with cluster_results(tasks, scheduler) as results:
            yield results


def run_claims(
    entries: Sequence[Entry],
    overrides: Overrides | None = None,
    *,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    scheduler: str | None = None,
    cache: bool = False,
    finished: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """`timeout` is per instance. `finished` is shown each outcome as soon as it is complete."""
    overrides = overrides or {}
    for name in overrides:
        if not any(name in entry.claim.parameter_names for entry in entries):
            raise InputError(f"--set {name}: no selected claim has such a parameter")
    folder = cache_folder() if cache else None
    plans = [plan(entry, overrides, timeout, folder) for entry in entries]
    outcomes = []
    with _results([task for tasks in plans for task in tasks], jobs, scheduler) as results:
        for entry, tasks in zip(entries, plans):
            instances: list[Instance] = []
            for _, result in zip(tasks, results):
                if isinstance(result, Exception):
                    raise result
                instances += result
            outcomes.append(outcome_of(entry, instances))
            finished(outcomes[-1])
    return outcomes
