"""Worker processes under watch: one that crashes or hangs costs only the instance that it was on.

Pools such as those of multiprocessing and joblib fail all pending work when a process dies, and
cannot end a single one.
"""

import signal
import subprocess
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

from verify.kernel.errors import InternalError
from verify.search.supervision import undecided
from verify.suite.launcher import Launcher, Process
from verify.suite.results import Instance
from verify.suite.tasks import Task
from verify.suite.worker import DONE, READY, patience, received, send


class _Lost(Exception):
    """The worker is dead. The message is the reason to give for its instance."""


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"the worker exited with code {code}"
    return f"the worker crashed or was killed ({signal.strsignal(-code)})"


class _Worker:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.requests = cast("IO[bytes]", self.process.stdin)
        self._answers = SimpleQueue[Any]()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        try:
            for answer in received(cast("IO[bytes]", self.process.stdout)):
                self._answers.put(answer)
        except Exception as error:
            self._answers.put(InternalError(f"a worker's answer cannot be read: {error!r}"))
        self._answers.put(None)

    def answer(self, seconds: float) -> Any:
        try:
            answer = self._answers.get(timeout=seconds)
        except Empty:
            self.stop()
            raise _Lost("the time limit was reached, and the worker had to be stopped") from None
        if answer is None:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
            raise _Lost(_cause_of_death(self.stop()))
        return answer

    def stop(self) -> int:
        self.process.kill()
        with suppress(OSError):
            self.requests.close()
        return self.process.wait()


class Pool:
    """Keeps a worker for each thread that calls `run`."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._lock = launcher, threading.Lock()
        self._workers: dict[int, _Worker] = {}
        self._closed = False

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers.values():
                worker.stop()

    def _worker(self) -> _Worker:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise InternalError("the run is over")
            if thread not in self._workers or self._workers[thread].process.poll() is not None:
                self._workers[thread] = _Worker(self._launcher.launch())
            return self._workers[thread]

    def run(self, task: Task) -> list[Instance] | Exception:
        """An error is returned, so that a run can raise the first in order rather than in time."""
        results: list[Instance] = []
        while cases := task.cases[len(results) :]:
            worker, found = self._worker(), dict[int, Instance]()
            send(worker.requests, task._replace(cases=cases))
            loading, attacking = True, False
            try:
                while (answer := worker.answer(patience(task, loading=loading))) != DONE:
                    if isinstance(answer, Exception):
                        return answer
                    found.update([] if answer == READY else [answer])
                    loading, attacking = False, len(found) == len(cases)
            except _Lost as loss:
                if not attacking:
                    found[len(found)] = Instance(cases[len(found)].parameters, undecided(str(loss)))
            results += found.values()
        return results
