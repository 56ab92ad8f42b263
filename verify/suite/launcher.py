"""Starts worker processes. It imports nothing heavy, so that a command can start its first worker
and do its own imports while that one does the same.

A worker is a new interpreter. A fork would inherit the hash seed of the command, which differs from
run to run, and whatever threads and libraries a claim file has started.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import TypeAlias

Process: TypeAlias = "subprocess.Popen[bytes]"

# New objects between two searches for cycles. Imports and proofs make many, and few cycles.
GC_THRESHOLD = 10_000
# Ctrl-C reaches the whole process group; it is the runner that ends the workers.
_START = (
    "import gc, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"gc.set_threshold({GC_THRESHOLD}); sys.path[:] = sys.argv[1:]; "
    "from verify.suite.worker import serve; serve()"
)
_PR_SET_PDEATHSIG = 1
# The order of sets and of floating-point sums is then the same in every worker.
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


def die_with_parent() -> None:
    """On Linux the system sees to it, however the parent ends and whatever this process does."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


class Launcher:
    """Its workers all get the environment and import path that this process has now, whatever a
    claim file does to them later. They work in `folder`, if one is given."""

    def __init__(self, folder: Path | None = None) -> None:
        paths = map(os.path.abspath, sys.path)
        self._command = [sys.executable, "-P", "-c", _START, *paths]
        self._folder, self._environment = folder, {**os.environ, **_ENVIRONMENT}
        self._spare: Process | None = None

    def start_ahead(self) -> None:
        self._spare = self.launch()

    def launch(self) -> Process:
        spare, self._spare = self._spare, None
        return spare or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._folder,
            env=self._environment,
        )

    def close(self) -> None:
        if self._spare is not None:
            with self.launch() as unused:
                unused.kill()
