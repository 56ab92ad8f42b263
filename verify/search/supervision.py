"""Holds every search to its limits on time and memory, whether or not it calls `tick`.

One thread watches the others. Work that ticks is told of a limit there, and hands in what it has.
Work that goes on regardless is interrupted. No signal is used, so this holds in any thread, on any
system, and beside a timer of the caller's.
"""

import ctypes
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import TypeVar

from verify.kernel.errors import OutOfTime, Overrun
from verify.kernel.verdict import Verdict
from verify.search import memory
from verify.search.options import Options

T = TypeVar("T")
OUT_OF_TIME = "the time limit was reached"
OUT_OF_MEMORY = "the memory limit was reached"
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.75
_GRACE_BYTES = 96 * memory.MIB
# Half an import cannot be made good, and whoever sits in the debugger does not hang.
_UNINTERRUPTIBLE = ("importlib._bootstrap", "bdb")


class OutOfMemory(OutOfTime):
    """Raised by a `tick`. Whatever stops in good order for the clock does so for this too."""


class _Ration:
    """The memory of one search, with all the searches within it."""

    def __init__(self) -> None:
        self._allowed = memory.allowance()
        self._start: memory.Use | None = None
        self._told_at: memory.Use | None = None

    def is_overdrawn(self, thread: int, now: memory.Use) -> bool:
        """A shortage is first left for a tick to report."""
        self._start = self._start or now
        if not memory.is_short(self._start, now, self._allowed):
            self._told_at = None
        elif self._told_at is None:
            self._told_at = now
            _short.add(thread)
        elif memory.growth(self._told_at, now) > _GRACE_BYTES:
            self._told_at = now
            return True
        return False


class _Watch:
    def __init__(self, deadline: Callable[[], float], ration: _Ration) -> None:
        self.deadline, self.ration = deadline, ration
        # A part that starts after the deadline gets a moment, so that many cannot add up to much.
        self.since = time.monotonic() - _GRACE_SECONDS + _POLL_SECONDS
        self.cause = ""  # why it was interrupted
        self.active = True

    def overrun(self, thread: int, now: memory.Use) -> str:
        if self.ration.is_overdrawn(thread, now):
            return OUT_OF_MEMORY
        late = time.monotonic() > max(self.deadline(), self.since) + _GRACE_SECONDS
        return OUT_OF_TIME if late else ""


_watches: dict[int, list[_Watch]] = {}  # for each thread; only the innermost counts
_short: set[int] = set()  # the threads whose next tick is to raise
_watching = threading.Lock()  # held while the watching thread lives


def _after_fork() -> None:
    global _watching
    _watching = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _may_interrupt(thread: int) -> bool:
    frame = sys._current_frames().get(thread)
    return frame is not None and not any(
        each.f_globals.get("__name__") in _UNINTERRUPTIBLE
        for each, _ in traceback.walk_stack(frame)
    )


def _keep_watch() -> None:
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
    while True:
        time.sleep(_POLL_SECONDS)
        if not _watches:
            _watching.release()
            if not (_watches and _watching.acquire(blocking=False)):
                return
        now = memory.use()
        for thread, stack in _watches.copy().items():
            for watch in stack[-1:]:
                if (cause := watch.overrun(thread, now)) and _may_interrupt(thread):
                    # What it unwinds gets time to clean up, before it is interrupted again.
                    watch.since = time.monotonic()
                    arguments = ctypes.c_ulong(thread), ctypes.py_object(Overrun)
                    if watch.active:  # no other thread runs between this test and the call
                        watch.cause = cause
                        interrupt(*arguments)


def heed_memory() -> None:
    """For a `tick` to call."""
    if _short and (thread := threading.get_ident()) in _short:
        _short.discard(thread)
        raise OutOfMemory(OUT_OF_MEMORY)


def supervised(
    work: Callable[[], T], deadline: Callable[[], float], instead: Callable[[str], T]
) -> T:
    """`work()`, or `instead(reason)` if it had to be interrupted. The deadline may move."""
    outer = _watches.get(thread := threading.get_ident(), [])
    watch = _Watch(deadline, outer[-1].ration if outer else _Ration())
    try:
        try:
            _watches[thread] = [*outer, watch]
            if _watching.acquire(blocking=False):
                threading.Thread(target=_keep_watch, name="netproof limits", daemon=True).start()
            with memory.seldom_collecting():
                return work()
        finally:
            watch.active = False
    except Overrun:
        if not watch.cause:
            raise
    except MemoryError:
        watch.cause = OUT_OF_MEMORY
    finally:
        if outer:
            outer[-1].since = time.monotonic()  # it needs a moment to use the result
            _watches[thread] = outer
        else:
            _watches.pop(thread, None)
            _short.discard(thread)
    _short.discard(thread)  # the interruption has reported it
    return instead(watch.cause)


def undecided(reason: str) -> Verdict:
    """The verdict where not even the statement is known."""
    return Verdict(status="undecided", statement="the claim", method="none", reason=reason)


def decide_within_limits(decide: Callable[[Options], Verdict], options: Options) -> Verdict:
    return supervised(lambda: decide(options), lambda: options.deadline, undecided)
