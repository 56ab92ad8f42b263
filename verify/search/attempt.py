"""One attempt at a goal: what every engine is handed."""

import time
from collections.abc import Callable

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.errors import OutOfTime, Rejected
from verify.kernel.ledger import Ledger, Point
from verify.kernel.problem import Problem
from verify.kernel.reals import compare, is_narrow
from verify.kernel.verdict import Goal, status_of
from verify.kernel.witness import DEFAULT_BITS, witness_step
from verify.search.options import Options
from verify.search.supervision import heed_memory


def ticker(deadline: float) -> Callable[[], None]:
    def tick() -> None:
        if time.monotonic() > deadline:
            raise OutOfTime
        heed_memory()

    return tick


class Attempt:
    """A ledger, the goal that it should settle, and the time left."""

    def __init__(
        self, problem: Problem, goal: Goal, options: Options, ledger: Ledger | None = None
    ) -> None:
        self.problem, self.goal, self.options = problem, goal, options
        self.deadline = options.deadline
        self.ledger = ledger or Ledger(problem)
        self.ledger.tick = self.tick
        self._pause_at = INFINITY
        self._pause: Callable[[], None] = lambda: None

    def tick(self) -> None:
        if (now := time.monotonic()) > self.deadline:
            raise OutOfTime
        heed_memory()
        if now > self._pause_at:
            self._pause_at = INFINITY
            self._pause()

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        """Interrupt the engine once for `action`. Processor time counts, so load has no say."""
        due = time.process_time() + seconds

        def pause() -> None:
            if (left := due - time.process_time()) > 0:
                self._pause_at = time.monotonic() + left
            else:
                action()

        self._pause_at, self._pause = time.monotonic() + seconds, pause

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    @property
    def decided(self) -> bool:
        return status_of(self.ledger, self.goal) != "undecided"

    @property
    def has_value(self) -> bool:
        return is_narrow(self.ledger.lower, self.ledger.upper, self.goal.digits)

    def within_bound(self, upper: Extended) -> bool:
        """Whether a side that is at most `upper` can no longer spoil the claimed bound."""
        relation, bound, _ = self.goal
        flipped = self.problem.measure.is_infimum
        if bound is None or relation[0] != (">" if flipped else "<"):
            return False
        if not isinstance(upper, mpq):
            return upper < 0
        sign = compare(upper, -bound if flipped else bound)
        return sign == -1 or (sign == 0 and relation.endswith("="))

    def offer(self, point: Point, bits: int = DEFAULT_BITS) -> None:
        """Submit a candidate witness. One outside the region is ignored."""
        try:
            self.ledger.apply(witness_step(point, bits))
        except Rejected:
            return
