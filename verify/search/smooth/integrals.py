"""Adaptive quadrature: refine the cell whose share of the integral is least certain."""

import math

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.formula import ZERO
from verify.kernel.smooth.cells import Cell, Move
from verify.kernel.smooth.prepared import GROUPS, prepare
from verify.kernel.smooth.rule import integrals, taylor_step
from verify.search.attempt import Attempt
from verify.search.sampling import inner_span
from verify.search.smooth.numbers import log_gap, log_size
from verify.search.smooth.progress import Search
from verify.search.smooth.refinement import error_of
from verify.search.smooth.survey import Survey


class IntegralSearch(Search):
    def __init__(self, attempt: Attempt, bits: int, size: float, survey: Survey) -> None:
        self._volume = max(
            sum(log_gap(*inner_span(span)) for span in part.spans)
            for part in attempt.problem.region.parts
        )
        self._exponent = float(attempt.ledger.shared(prepare).exponent or 1)
        super().__init__(attempt, bits, (size + self._volume) / self._exponent, survey)
        self._enclosure: tuple[Extended, Extended] = (ZERO, INFINITY)
        self._moves = self._next_sum = 0

    def enclosure(self) -> tuple[Extended, Extended]:
        # Summing takes time in proportion to the cells, so it is done ever less often.
        if self._moves >= self._next_sum:
            self._next_sum = self._moves + 1 + self._moves // 8
            lows, highs = zip(*integrals(self.prepared, self.roots).values())
            ledger = self.attempt.ledger
            self._enclosure = max(*lows, ledger.lower), min(max(highs), ledger.upper)
        return self._enclosure

    def admit(self, cell: Cell) -> None:
        bounds = cell.enclose()
        gaps = (b - a if isinstance(a, mpq) and isinstance(b, mpq) else INFINITY for a, b in bounds)
        self.push(cell, max(gaps))

    def retire(self, cell: Cell, *, stuck: bool) -> None:
        self._moves += 1

    def choose(self, cell: Cell, wanted: float) -> Move | None:
        norm = log_size(self._enclosure[0]) if self._enclosure[0] > 0 else self.size
        wanted += (self._exponent - 1) * norm
        volume = sum(log_gap(*side) for side in cell.box)
        if self.prepared.slopes:
            volume = max(volume, 0)  # the error in a slope counts in full, at each end
        error = max(error_of(cell, group) for group in GROUPS)
        if error + volume > log_size(self.most_urgent) - 5 or error == math.inf:
            return self.refiner.move_for(cell, min(wanted - self._volume - 2, error - 4))
        for node, (side, inner) in enumerate(zip(cell.box, cell.inner), 1):
            for end in inner:
                if isinstance(end, mpq) and side[0] < end < side[1]:
                    return Move("split", node, end)
        # What is left in doubt is the sign, or the part of the cell that lies in the domain.
        models = (cell.model(each.quantity) for each in self.prepared.objectives if cell.is_inside)
        axes = {
            n for model in models if model is not None for n in self.refiner.varied_axes(model, 1)
        }
        return self.refiner.halving(cell, sorted(axes)) or self.refiner.halving(cell)

    def submit(self) -> None:
        self.attempt.ledger.apply(taylor_step(self.roots, self.bits))
