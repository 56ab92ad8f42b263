from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from verify.suite.sharing import Queues, map_by_file


def test_a_worker_stays_with_its_file_until_only_others_are_left():
    queues = Queues("aabbbbc")
    assert [queues.take(taker) for taker in (1, 2, 1, 1, 2, 1, 2)] == [0, 2, 1, 6, 3, 4, 5]


def test_results_and_errors_come_in_the_order_of_the_tasks():
    tasks = [SimpleNamespace(origin=origin, n=n) for n, origin in enumerate("abab", -3)]
    with ThreadPoolExecutor(2) as threads:
        results = map_by_file(threads, lambda task: 6 // task.n, tasks)
        assert [next(results) for _ in range(3)] == [-2, -3, -6]
        with pytest.raises(ZeroDivisionError):
            next(results)
