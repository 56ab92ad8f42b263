"""A time limit for work that never looks at the clock, such as loading or one long step."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SECONDS = 10**8


class Overrun(BaseException):
    """Can arise between any two lines. It is no `Exception`, so that no engine catches it and
    goes on with half-changed data."""


def _ring(number: int, frame: object) -> None:
    raise Overrun


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Raise `Overrun` inside after `seconds`. Does nothing on Windows or off the main thread."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_SECONDS))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
