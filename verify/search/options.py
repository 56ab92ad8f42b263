"""What a caller may ask of the search."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict

if TYPE_CHECKING:
    from verify.kernel.families.family import Theorem

DEFAULT_TIMEOUT = 300.0
DEFAULT_DIGITS = 10
# Decides a theorem that has no parameter and no any_network left.
Judge = Callable[["Theorem", "Options"], Verdict]


class KnownProofs(Protocol):
    def solve(self, problem: Problem, goal: Goal, options: Options) -> Verdict:
        """Replay the steps that are known for this goal; failing that, search with `options`."""

    def decide(self, theorem: Theorem, judge: Judge, options: Options) -> Verdict:
        """The same for a theorem."""


@dataclass(frozen=True, kw_only=True)
class Options:
    deadline: float  # on the clock of time.monotonic
    digits: int = DEFAULT_DIGITS
    sharpen: bool = True  # go on to the value once the bound is decided, where that is cheap
    known: KnownProofs | None = None

    @staticmethod
    def within(seconds: float, *, digits: int = DEFAULT_DIGITS, sharpen: bool = True) -> Options:
        return Options(deadline=time.monotonic() + seconds, digits=digits, sharpen=sharpen)
