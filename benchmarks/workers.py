"""The built-in suite on one worker and on two, by the clock. It needs an idle machine."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

from benchmarks.audit import audits
from benchmarks.harness import Row


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        options = (["--no-cache", f"--jobs={jobs}"] for jobs in (1, 2))
        one, two = audits(folder, *options, repeats=1, wall=True)
        yield Row("The built-in suite on two workers", two, "one worker", one, 1.6, 2000, 60)
