"""Whole commands, from start to exit: a first audit, and a second from the cache."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import Row, Timing, measure, require

CLAIMS = """
from verify import Box, claim, sup_error
from constructions.mult import mult

@claim(m=range(1, 65))
def error(m):
    return sup_error(mult(m), "x*y", on=Box(x=(0, 1), y=(0, 1))) <= f"2^-{m}"
"""
_LIMIT = 900


def command(folder: str, *arguments: str) -> Callable[[], tuple[int, bytes]]:
    def work() -> tuple[int, bytes]:
        run = subprocess.run(
            [sys.executable, "-m", "verify", *arguments],
            cwd=folder,
            env={**os.environ, "NETPROOF_CACHE": f"{folder}/cache"},
            capture_output=True,
        )
        baseline = Path(folder, "reports/baseline.json")
        return run.returncode, baseline.read_bytes() if baseline.exists() else b""

    return work


def audits(folder: str, first: list[str], second: list[str], **how: Any) -> list[Timing]:
    timings = [
        measure(command, folder, "audit", "--update", *options, limit=_LIMIT, **how)
        for options in (first, second)
    ]
    before, after = (timing.answer for timing in timings)
    require(before is not None and before[0] == 0 and before == after, "the two audits differ")
    return timings


def _twice(folder: str, *targets: str) -> list[Timing]:
    options = [*targets, "--jobs=1"]
    return audits(folder, options, options, repeats=1)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        Path(folder, "sweep.py").write_text(CLAIMS)
        first, second = _twice(folder, "sweep.py")
        yield Row("Second audit of Mult_m, m = 1..64", second, "the first audit", first, 3)
    with TemporaryDirectory() as folder:
        first, second = _twice(folder)
        yield Row("Second audit of the built-in suite", second, "the first audit", first, 3)
