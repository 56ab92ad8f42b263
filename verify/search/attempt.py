"""One attempt at a goal: what every engine is handed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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
    """A ledger, the goal that it should settle, and the time left. A lemma's has an `owner`."""

    def __init__(
        self,
        problem: Problem,
        goal: Goal,
        options: Options,
        ledger: Ledger | None = None,
        owner: Attempt | None = None,
    ) -> None:
        self.problem, self.goal, self.options = problem, goal, options
        self.deadline = options.deadline
        self.ledger = ledger or Ledger(problem)
        self.ledger.tick = self.tick
        self.is_lemma = owner is not None
        self.doing = self.open_lemma = ""  # for the reason: the engine's work, and where it stuck
        self._owners: tuple[Attempt, ...] = (*owner._owners, owner) if owner else ()
        self._start = time.process_time()  # moved on by each pause
        self._pauses: Iterator[float] = iter(())
        self._due = self._pause_at = INFINITY  # in work done, and at the earliest on the clock

    def tick(self) -> None:
        if (now := time.monotonic()) >= self.deadline:
            raise OutOfTime
        heed_memory()
        for each in self._owners:
            if now > each._pause_at:
                self._pause(each)
        if now > self._pause_at:
            self._pause(self)

    @property
    def worked(self) -> float:
        """Processor time, without the pauses."""
        return time.process_time() - self._start

    def pause_for(self, pauses: Iterator[float]) -> None:
        """`pauses` yields seconds of work, here or on lemmas, after which a tick resumes it."""
        self._pauses, self._due = pauses, self.worked + next(pauses, INFINITY)
        self._pause_at = time.monotonic() + self._due - self.worked

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """For the check of a step that is known to settle the goal: no pause could save time."""
        due, self._due, self._pause_at = self._due, INFINITY, INFINITY
        try:
            yield
        finally:
            self._due, self._pause_at = due, time.monotonic() + due - self.worked

    def _pause(self, whose: Attempt) -> None:
        if (left := whose._due - whose.worked) > 0:
            whose._pause_at = time.monotonic() + left
            return
        line, began, worked = [*self._owners, self], time.monotonic(), time.process_time()
        for each in line:
            each._pause_at = INFINITY
        try:
            whose._due = whose.worked + next(whose._pauses, INFINITY)
        finally:
            for each in line:
                each._start += time.process_time() - worked
                each._pause_at = began if each._due < INFINITY else INFINITY
            # A lemma loses none of its own time, and ends when its owner does.
            for each in line[line.index(whose) + 1 :]:
                each.deadline = min(each.deadline + time.monotonic() - began, whose.deadline)
        if self.is_late:
            raise OutOfTime

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline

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
