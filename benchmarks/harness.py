"""Times one job in a process of its own, so that memory is its own and a hang can be ended."""

import math
import multiprocessing
import os
import re
import resource
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

# Called with a job's arguments, it does the untimed set-up (imports, inputs) and returns the work.
Job = Callable[..., Callable[[], Any]]


class Timing(NamedTuple):
    seconds: float | None  # the best processor time of the repeats; None past the time limit
    megabytes: float
    answer: Any
    at_least: float = 0  # for a single run that was stopped


class Row(NamedTuple):
    """One line of the table. `least_ratio` is the goal for the peer's time over ours."""

    work: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    least_ratio: float | None = None
    most_megabytes: float | None = None
    most_seconds: float | None = None


def _processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _peak_megabytes() -> float:
    # A process's own ru_maxrss starts at its parent's, so Linux's high-water mark is read instead.
    status = Path("/proc/self/status")
    own = re.findall(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else []
    return max([*map(int, own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss]) / 1024


def _child(pipe: Connection, job: Job, args: tuple[Any, ...], repeats: int, wall: bool) -> None:
    clock, times = time.perf_counter if wall else _processor_time, []
    for _ in range(repeats):
        work = job(*args)
        start = clock()
        answer = work()
        times.append(clock() - start)
    pipe.send(Timing(min(times), _peak_megabytes(), answer))


def _spent(pid: int | None) -> float:
    """The processor time of a job that is about to be stopped, less a second for its set-up."""
    status = Path(f"/proc/{pid}/stat")
    ticks = status.read_text().rpartition(")")[2].split()[11:13] if status.exists() else []
    return max(0, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") - 1)


def measure(
    job: Job, *args: Any, repeats: int = 3, limit: float = 60, wall: bool = False
) -> Timing:
    """The best of `repeats` runs of `job(*args)()`, given `limit` seconds in all."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(sender, job, args, repeats, wall))
    process.start()
    sender.close()
    try:
        timing: Timing = (
            receiver.recv()
            if receiver.poll(limit)
            else Timing(None, 0, None, _spent(process.pid) / repeats)
        )
    finally:
        process.kill()
        process.join()
    return timing


def in_turns(*measurements: Callable[[], Timing], rounds: int = 4) -> list[Timing]:
    """The best of each. A short job can fall wholly into a slow spell of a shared machine."""
    taken = [[each() for each in measurements] for _ in range(rounds)]
    return [min(timings, key=lambda timing: timing.seconds or math.inf) for timings in zip(*taken)]


def require(condition: object, message: str) -> None:
    """A time counts only for a right answer."""
    if not condition:
        raise SystemExit(f"wrong answer: {message}")
