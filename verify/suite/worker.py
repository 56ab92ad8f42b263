"""A worker process: reads tasks from standard input, and answers on standard output.

For each task it sends READY once the claim is loaded, then what `perform` yields, then DONE or the
error that ended it.
"""

import faulthandler
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from verify.kernel.errors import InputError, InternalError
from verify.suite.loading import Entry, load_family
from verify.suite.tasks import Task, perform

READY, DONE = "ready", "done"
_LEAST_LOADING_SECONDS = 120.0
_LONGEST_WAIT = 10**6


def patience(task: Task, *, loading: bool) -> float:
    """The seconds of silence after which a worker is taken to hang. A search that heeds its time
    limit stops well before, and keeps its enclosure."""
    seconds = min(1.25 * task.timeout + 5, _LONGEST_WAIT)
    return max(seconds, _LEAST_LOADING_SECONDS) if loading else seconds


def received(pipe: IO[bytes]) -> Iterator[Any]:
    with pipe, suppress(EOFError, pickle.UnpicklingError):  # the other end may die in mid-message
        while True:
            yield pickle.load(pipe)


def send(pipe: IO[bytes], message: object) -> None:
    with suppress(OSError):  # the reader finds out that the other end is gone
        pipe.write(pickle.dumps(message))
        pipe.flush()


def _answers(task: Task) -> Iterator[object]:
    try:
        family = load_family(task.origin)
        if task.name not in family.claims:
            raise InputError(f"{task.origin}: the claim {task.name} vanished during the run")
        yield READY
        yield from perform(Entry(family, task.name, family.claims[task.name]), task)
        yield DONE
    except InputError as error:
        yield InputError(str(error))
    except Exception:
        yield InternalError(f"in a worker:\n{traceback.format_exc()}")


def serve() -> None:
    # The pipes move to private descriptors, out of reach of whatever a claim reads or prints.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks = SimpleQueue[Task]()

    def listen() -> None:
        for task in received(requests):
            tasks.put(task)
        os._exit(0)  # the runner is gone

    threading.Thread(target=listen, daemon=True).start()
    while True:
        task = tasks.get()
        for answer in _answers(task):
            sys.stderr.flush()
            send(answers, answer)
            # If the runner is killed while we hang inside C, only this timer can end us.
            faulthandler.dump_traceback_later(2 * patience(task, loading=True), exit=True)
        faulthandler.cancel_dump_traceback_later()
