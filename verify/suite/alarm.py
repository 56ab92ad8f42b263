"""A time limit for work that may also wait or sleep, such as loading or a claim's own code."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from verify.kernel.errors import Overrun as Overrun

_SHORTEST_SECONDS, _LONGEST_SECONDS = 1e-6, 10**8


def _ring(number: int, frame: object) -> None:
    raise Overrun


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Raise `Overrun` inside after `seconds`. Does nothing on Windows or off the main thread.

    A process has one timer. Whoever holds it already, such as pytest-timeout, keeps their deadline.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    start, (outer, _) = time.monotonic(), signal.getitimer(signal.ITIMER_REAL)
    if 0 < outer <= seconds:
        yield
        return
    previous = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_SECONDS))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        if outer:
            left = start + outer - time.monotonic()
            signal.setitimer(signal.ITIMER_REAL, max(left, _SHORTEST_SECONDS))


def disarm() -> None:
    """Cancel the alarm that is set, if any."""
    if hasattr(signal, "setitimer") and signal.getsignal(signal.SIGALRM) is _ring:
        signal.setitimer(signal.ITIMER_REAL, 0)
