"""What a caller may ask of the search."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Protocol

from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict

DEFAULT_TIMEOUT = 300.0
DEFAULT_DIGITS = 10


class KnownProofs(Protocol):
    def solve(self, problem: Problem, goal: Goal, options: Options) -> Verdict:
        """Replay the steps that are known for this goal; failing that, search with `options`."""


@dataclass(frozen=True, kw_only=True)
class Options:
    deadline: float  # on the clock of time.monotonic
    digits: int = DEFAULT_DIGITS
    sharpen: bool = True  # go on to the value once the bound is decided, where that is cheap
    known: KnownProofs | None = None

    @staticmethod
    def within(seconds: float, *, digits: int = DEFAULT_DIGITS, sharpen: bool = True) -> Options:
        return Options(deadline=time.monotonic() + seconds, digits=digits, sharpen=sharpen)
