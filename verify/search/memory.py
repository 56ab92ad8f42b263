"""Whether a search has taken all the memory that it may."""

import gc
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from verify.kernel.errors import InputError, quoted

MIB = 2**20
DEFAULT_MEBIBYTES = 4096
_RESERVE = 256 * MIB  # GMP and FLINT abort where an allocation fails, so a search stops well before
_NOTICEABLE = 16 * MIB
_OBJECTS_A_COLLECTION = 200_000  # some 20 MB
# For each version of control groups: its folder, the file with the limit, and the figure for use.
_CONTAINERS = (
    (Path("/sys/fs/cgroup"), "memory.max", "anon"),
    (Path("/sys/fs/cgroup/memory"), "memory.limit_in_bytes", "total_rss"),
)


class Use(NamedTuple):
    """This process's memory, in bytes."""

    mapped: int
    resident: int


def allowance() -> int:
    """The bytes that one search may add to the process."""
    text = os.environ.get("NETPROOF_MEMORY", "").strip() or str(DEFAULT_MEBIBYTES)
    if not re.fullmatch(r"0*[1-9][0-9]{0,11}", text):
        raise InputError(f"NETPROOF_MEMORY: expected a whole number of MiB, found {quoted(text)}")
    return int(text) * MIB


def use() -> Use:
    if sys.platform == "win32":  # where an allocation that fails raises MemoryError
        return Use(0, 0)
    import resource

    try:
        with open("/proc/self/statm", "rb", buffering=0) as file:
            return Use(*(int(n) * resource.getpagesize() for n in file.read(256).split()[:2]))
    except OSError:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return Use(*[peak * (1 if sys.platform == "darwin" else 1024)] * 2)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Networks and proofs are many objects in few cycles. At its usual pace, Python's search for
    cycles takes a fifth of the time."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS_A_COLLECTION:
        yield
        return
    try:
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        yield
    finally:
        gc.set_threshold(*usual)


def _figure(path: Path, name: str) -> int:
    """The number after `name` at the start of a line."""
    return int(f"\n{path.read_text()}".partition(f"\n{name}")[2].split(" kB")[0].split("\n")[0])


def room(now: Use) -> float:
    """The bytes left by the machine, the container and `ulimit`, whichever leaves least."""
    rooms = [math.inf]
    if sys.platform != "win32":
        import resource

        for kind, taken in ((resource.RLIMIT_AS, now.mapped), (resource.RLIMIT_DATA, now.resident)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                rooms.append(limit - taken)
    with suppress(OSError, ValueError):
        rooms.append(1024 * _figure(Path("/proc/meminfo"), "MemAvailable:"))
    for folder, file, figure in _CONTAINERS:
        with suppress(OSError, ValueError):
            rooms.append(_figure(folder / file, "") - _figure(folder / "memory.stat", f"{figure} "))
    return min(rooms)


def growth(start: Use, now: Use) -> int:
    return now.resident - start.resident


def is_short(start: Use, now: Use, allowed: int) -> bool:
    """The margin grows with the search, so that any number of them at once leave some memory."""
    grown = growth(start, now)
    return grown > allowed or (grown > _NOTICEABLE and room(now) < max(_RESERVE, grown // 3))
