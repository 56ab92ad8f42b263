"""A worker process: reads tasks from standard input, and answers on standard output.

For each task it sends READY once the claim is loaded, then what `perform` yields, then DONE or the
error that ended it.
"""

import faulthandler
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from verify.kernel.errors import InputError, InternalError
from verify.suite.launcher import die_with_parent
from verify.suite.loading import Entry, load_family
from verify.suite.tasks import Task, perform

READY, DONE = "ready", "done"
_LEAST_LOADING_SECONDS = 120.0


def patience(task: Task, *, loading: bool) -> float:
    """The seconds of silence after which a worker is taken to hang."""
    return max(task.terms.patience, _LEAST_LOADING_SECONDS if loading else 0)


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


def _exit_if_frozen(seconds: float) -> None:
    """While a call into C hangs, no thread of ours runs. If the runner is killed then, only this
    timer, which is no longer put off, can end us."""
    while True:
        faulthandler.dump_traceback_later(seconds, exit=True)
        time.sleep(_LEAST_LOADING_SECONDS / 10)


def serve() -> None:
    die_with_parent()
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
    task = tasks.get()
    longest = 2 * patience(task, loading=True)  # the same for all tasks, which are of one run
    threading.Thread(target=_exit_if_frozen, args=(longest,), daemon=True).start()
    while True:
        for answer in _answers(task):
            sys.stderr.flush()
            send(answers, answer)
        task = tasks.get()
