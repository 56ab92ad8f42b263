"""What the searches share: the cells in order of urgency, the accuracy to aim for, when to stop."""

import heapq
import math
from abc import ABC, abstractmethod
from itertools import count

from gmpy2 import mpq

from verify.kernel.balls import Extended
from verify.kernel.definedness import doubt_about
from verify.kernel.formula import ZERO
from verify.kernel.formula import bits as bits_of
from verify.kernel.reals import enclose_at
from verify.kernel.smooth.cells import Cell, Move
from verify.kernel.smooth.prepared import prepare
from verify.kernel.smooth.rule import roots_of
from verify.search.attempt import Attempt
from verify.search.smooth.numbers import log_gap, log_size
from verify.search.smooth.refinement import Refiner
from verify.search.smooth.survey import Survey

_MOST_MOVES = 200_000
_CHEAP_WORK = 10_000  # a few tenths of a second
_CAUTIOUS_STRIDE = 8  # so that no single move on a hopeless tie overruns the allowance
_CLOSEST_BITS = 128  # how far past the digits asked for a bound is told apart from the value

ATTAINED = "the bound is attained exactly, or so nearly that ball arithmetic cannot tell"
VANISHING = "the value is 0, or so nearly that ball arithmetic cannot tell"


class Search(ABC):
    """Best first. `size` is the logarithm of a typical value. Use inside `with precision(bits)`."""

    def __init__(self, attempt: Attempt, bits: int, size: float, survey: Survey) -> None:
        self.attempt, self.bits, self.size = attempt, bits, size
        self.prepared = attempt.ledger.shared(prepare)
        self.refiner = Refiner(self.prepared, bits, survey)
        self.roots = attempt.ledger.shared(roots_of)(bits)
        self.is_stalled = False  # the value is known well, and still that settles nothing
        self._queue: list[tuple[Extended, int, Cell]] = []
        self._serials = count(0, -1)  # among equals the newest goes first, to reach a pole soon
        self._obstacle = ""
        goal = attempt.goal
        self._digit_bits = (goal.digits + 1) * math.log2(10) + 1
        self._closest = self._digit_bits + _CLOSEST_BITS
        self._bound: tuple[Extended, Extended] | None = None
        if goal.bound is not None:
            sought = -goal.bound if attempt.problem.measure.is_infimum else goal.bound
            self._bound = (
                enclose_at(sought, 2 * bits) if not isinstance(sought, mpq) else (sought,) * 2
            )
            self._closest += min(bits_of(sought), 1024) if isinstance(sought, mpq) else 0
        at_most = ("<=", ">") if not attempt.problem.measure.is_infimum else (">=", "<")
        self._upper_may_tie = goal.relation in at_most
        self._lower_may_tie = goal.relation not in (*at_most, "==", "!=")
        # A lower bound proves nothing of a target that may be undefined, until the upper is finite.
        proves = goal.relation[0] in ("!", at_most[1])
        self._needs_upper = bool(proves and self.prepared.partial and doubt_about(attempt.ledger))

    @abstractmethod
    def enclosure(self) -> tuple[Extended, Extended]:
        """The bounds that `submit` would prove."""

    @abstractmethod
    def admit(self, cell: Cell) -> None:
        """Take account of a new cell, and `push` it."""

    @abstractmethod
    def choose(self, cell: Cell, wanted: float) -> Move | None:
        """The next move on `cell`, given the error that the whole may have."""

    @abstractmethod
    def retire(self, cell: Cell, *, stuck: bool) -> None:
        """`cell` has left the queue: replaced by others, or `stuck` as it is."""

    @abstractmethod
    def submit(self) -> None: ...

    def on_stall(self) -> None:  # noqa: B027
        """A chance to try for exact values."""

    def push(self, cell: Cell, urgency: Extended) -> None:
        heapq.heappush(self._queue, (-urgency, next(self._serials), cell))

    @property
    def most_urgent(self) -> Extended:
        return -self._queue[0][0] if self._queue else -math.inf

    @property
    def is_tied(self) -> bool:
        """Whether a witness has exactly the value of the bound, or 0 where there is no bound."""
        ledger = self.attempt.ledger
        sought = self._bound or (ZERO, ZERO)
        return self.is_stalled and ledger.witness is not None and sought == (ledger.lower,) * 2

    def _is_decided(self, lower: Extended, upper: Extended) -> bool:
        if self._bound is None or (self._needs_upper and upper == math.inf):
            return False
        low, high = self._bound
        above = upper <= low if self._upper_may_tie else upper < low
        return above or (lower >= high if self._lower_may_tie else lower > high)

    def run(self) -> str:
        """Refine until the goal is settled, or return the reason for giving up."""
        for cell in self.roots:
            self.admit(cell)
        refiner, allowance, was_decided = self.refiner, math.inf, False
        for _ in range(_MOST_MOVES):
            self.attempt.tick()
            lower, upper = self.enclosure()
            gap, scale = log_gap(lower, upper), min(log_size(lower), log_size(upper))
            is_narrow = gap < math.inf and gap <= scale - self._digit_bits
            is_decided = self._is_decided(lower, upper)
            if lower >= upper or not self._queue:
                return self._obstacle
            is_sharp = is_narrow or not self.attempt.options.sharpen
            if is_narrow if self._bound is None else is_decided and is_sharp:
                return ""
            if is_decided and not was_decided:
                was_decided, allowance = True, _allowance(refiner.work)
            # A value that is still not told from 0 is measured against the typical size.
            unit = scale if (lower > 0 or upper < 0) and scale < math.inf else self.size
            if not self.is_stalled and gap <= unit - self._digit_bits:
                self.is_stalled, allowance = True, min(allowance, _allowance(refiner.work))
                self._obstacle = self._obstacle or (VANISHING if self._bound is None else ATTAINED)
                refiner.stride = _CAUTIOUS_STRIDE
                self.on_stall()
                continue
            cell = self._queue[0][2]
            if gap <= unit - self._closest and not self.is_tied:
                return self._obstacle
            move = self.choose(cell, self._wanted(lower, gap, is_decided))
            if move is not None and refiner.work + refiner.cost(cell, move) > allowance:
                return self._obstacle
            cells = () if move is None else refiner.make(cell, move)
            heapq.heappop(self._queue)
            self.retire(cell, stuck=move is None)
            if move is None and is_decided:
                return ""
            if move is None:
                allowance = min(allowance, _allowance(refiner.work))
                self._obstacle = self._obstacle or _stuck(cell)
            for each in cells:
                self.admit(each)
        return self._obstacle or f"Taylor models were still too wide after {_MOST_MOVES} moves"

    def _wanted(self, lower: Extended, gap: float, is_decided: bool) -> float:
        """The error to aim for in new models."""
        known = -math.inf < log_size(lower) < math.inf
        wanted = (log_size(lower) if known else self.size) - self._digit_bits
        if self._bound is not None and not is_decided:
            margin = log_gap(lower, self._bound[0])
            wanted = min(wanted, margin) if self.attempt.options.sharpen else min(margin, self.size)
        # Aim no more than a few dozen bits ahead, and always ahead.
        return min(max(wanted, min(gap, self.size) - 48), gap - 1) - 2


def _allowance(work: float) -> float:
    """The work at which to stop, once the rest is only for digits or is unlikely to succeed."""
    return work + min(2 * work, 8 * _CHEAP_WORK) + _CHEAP_WORK


def _stuck(cell: Cell) -> str:
    if not cell.is_bounded:
        return "interval evaluation does not bound the tails of the unbounded domain closely enough"
    return "Taylor models stay too wide on a cell that is too small to split"
