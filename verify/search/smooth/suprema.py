"""Branch and bound for an extremum, or for the supremum of a derivative."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import cast

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, above, ball
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.region import Part, Span
from verify.kernel.smooth.cells import Cell, Move
from verify.kernel.smooth.models import Model, span
from verify.kernel.smooth.peaks import clipped
from verify.kernel.smooth.prepared import inner_box
from verify.kernel.smooth.rule import probe, taylor_step
from verify.search.attempt import Attempt
from verify.search.sampling import corners, mixture
from verify.search.smooth.numbers import along, finite, log_gap, log_size, simplest
from verify.search.smooth.progress import Search
from verify.search.smooth.refinement import RANGES, NeedsPrecision
from verify.search.smooth.survey import Survey

_GRID = 2**40  # points are multiples of this share of a cell
_NEAR_END = 1 - mpq(1, _GRID)


class SupremumSearch(Search):
    def __init__(self, attempt: Attempt, bits: int, size: float, survey: Survey) -> None:
        super().__init__(attempt, bits, size, survey)
        self._best: Extended = -INFINITY  # a model's lower bound at `_point`
        self._point: tuple[Cell, list[mpq]] | None = None
        self._stuck: Extended = -INFINITY
        if self.prepared.almost_everywhere:
            self._probe()  # to decline a domain without interior before any work is done

    def enclosure(self) -> tuple[Extended, Extended]:
        ledger = self.attempt.ledger
        return max(self._best, ledger.lower), min(max(self.most_urgent, self._stuck), ledger.upper)

    def admit(self, cell: Cell) -> None:
        upper = max(high for _, high in cell.enclose())
        for index, (_, high) in enumerate(cell.enclose()):
            if high > self._best and (found := self._peak(cell, index)) is not None:
                self._consider(cell, *found)
        self.push(cell, upper)
        if upper < self._best:
            cell.release()

    def retire(self, cell: Cell, *, stuck: bool) -> None:
        if stuck:
            self._stuck = max(self._stuck, *(high for _, high in cell.enclose()))

    def _peak(self, cell: Cell, index: int | None = None) -> tuple[Model, list[arb]] | None:
        """The model of an objective, by default that with the highest bound, and where it peaks."""
        bounds = cell.enclose()
        index = max(range(len(bounds)), key=lambda i: bounds[i][1]) if index is None else index
        objective = self.prepared.objectives[index]
        model, peak = cell.model(objective.quantity), cell.peaks[index] if cell.peaks else None
        return None if model is None or not peak else (model * objective.sign, list(peak))

    def _consider(self, cell: Cell, model: Model, peak: list[arb]) -> None:
        space = self.refiner.space
        if not -above(-space.value(model, peak)) > self._best:
            return
        for where in self._feasible(cell, peak):
            value = -above(-space.value(model, list(map(ball, where))))
            if value > self._best:
                self._best, self._point = value, (cell, list(map(along, cell.box, where)))

    def _feasible(self, cell: Cell, peak: list[arb]) -> list[list[mpq]]:
        """Points of the cell near `peak`, in the cell's own coordinates."""
        space, slacks = self.refiner.space, cell.slacks()
        if len(slacks) < len(cell.limits) - len(peak):
            return []
        for slack in slacks:
            short, slopes = space.value(slack, peak).lower(), space.slopes(slack)
            length = sum((slope * slope for slope in slopes), arb(0))
            if short <= 0 < length:
                step = (arb(1) / 2**20 * length.sqrt() - short * 1.01) / length
                peak = [clipped((t + step * slope).mid()) for t, slope in zip(peak, slopes)]
        where = []
        for node, t in enumerate(peak, 1):
            (_, low_open), (_, high_open) = cell.limits[node]
            share = mpq(int((t * _GRID).mid().floor().unique_fmpz() or 0), _GRID)
            where.append(
                min(max(share, -_NEAR_END if low_open else -ONE), _NEAR_END if high_open else ONE)
            )
        if all(space.value(slack, list(map(ball, where))) > 0 for slack in slacks):
            return [where]
        return self._vertices(cell)

    def _vertices(self, cell: Cell) -> list[list[mpq]]:
        """Where closed linear limits leave no room around the peak, the corners that they cut."""
        graph, dimension, cuts = self.prepared.cache.graph, self.prepared.dimension, []
        if self.prepared.almost_everywhere or any(
            n for limit in cell.limits.values() for _, n in limit
        ):
            return []
        box = list(map(finite, cell.box))
        for node in list(cell.limits)[dimension:]:
            if max(form := graph.opened({node: ONE})) > dimension:
                return []
            row = [form.get(index, ZERO) for index in range(dimension + 1)]
            for end, sign in zip(cell.limits[node].ends, (1, -1)):
                if isinstance(end, mpq):
                    cuts.append(tuple(c * sign for c in (row[0] - end, *row[1:])))
        return [
            [(2 * x - a - b) / (b - a) if a < b else ZERO for x, (a, b) in zip(point, box)]
            for point in corners(Part(tuple(Span(*side) for side in box), tuple(cuts)))
        ]

    def choose(self, cell: Cell, wanted: float) -> Move | None:
        if self.most_urgent < self._best:
            return None
        # Interval evaluation has exact ends: on a small cell it may settle a tie that no ball can.
        is_ranged = RANGES in cell.tried
        move = None if self.is_tied and not is_ranged else self._refining(cell, wanted)
        if move is None and not is_ranged:
            return RANGES
        if (move is None or not cell.is_bounded) and not self.prepared.almost_everywhere:
            # No model sees a value that is taken at an isolated point, or far out.
            self.attempt.offer(tuple(simplest(*finite(side)) for side in cell.box), self.bits)
        return move

    def _refining(self, cell: Cell, wanted: float) -> Move | None:
        refiner, upper = self.refiner, self.most_urgent
        if (found := self._peak(cell)) is None:
            return refiner.move_for(cell, wanted)
        model, peak = found
        value = refiner.space.value(model, peak)
        error, middle = log_size(value.rad()), above(value.mid())
        if middle < self._best:
            # This cell only has to get below the best value so far.
            wanted = max(wanted, min(log_gap(middle, self._best), self.size) - 4)
        # While the model varies by more than its error, halving discards much of the cell.
        spare = log_size(span(model).rad()) - 4 - wanted
        can_wait = spare > error - wanted
        if error > wanted and not (self.is_tied and can_wait):
            is_fresh = all(notes is None or notes.limits is cell.limits for notes in cell.notes)
            # The peak may lie beyond a limit of the cell, and then above the bound.
            reached = max(middle, self._best) if middle <= upper else self._best
            if is_fresh or error > log_gap(reached, upper) - 3:
                return refiner.move_for(cell, wanted, spare=max(spare, 0))
        move = refiner.for_limits(cell) or refiner.halving(cell, self._bent_axes(cell, model))
        if move is None:
            refiner.require_precision(cell, wanted)
            if self.is_stalled and any(low < high for low, high in cell.box):
                raise NeedsPrecision
        return move

    def _bent_axes(self, cell: Cell, model: Model) -> list[int]:
        """The axis with the largest share in the nonlinear terms, which the bound overestimates."""
        is_box = len(cell.limits) == self.prepared.dimension
        return self.refiner.varied_axes(model, 2) if is_box else []

    def on_stall(self) -> None:
        if self._point is not None and self.attempt.problem.is_extremum:
            cell, point = self._point
            for play in (ONE, ONE / 2**12):
                reaches = ((high - low) * play for low, high in map(finite, cell.box))
                tidy = [simplest(x - reach, x + reach) for x, reach in zip(point, reaches)]
                self.attempt.offer(tuple(tidy), self.bits)
            self._offer(cell, point)

    def _offer(self, cell: Cell, point: list[mpq]) -> None:
        """A coordinate that is not surely inside an irrational end is moved onto that end."""
        for part in self._parts_of(cell):
            inside = [
                cast(Real, span.low if x < least else span.high if x > most else x)
                for x, span, (least, most) in zip(point, part.spans, cell.inner)
            ]
            self.attempt.offer(tuple(inside), self.bits)

    def _parts_of(self, cell: Cell) -> list[Part]:
        parts = self.prepared.problem.region.parts
        return [part for part in parts if inner_box(part, self.bits) == cell.inner]

    def submit(self) -> None:
        step = taylor_step(self.roots, self.bits)
        if self.prepared.almost_everywhere:
            step["probe"] = [[str(low), str(high)] for low, high in self._probe()]
        self.attempt.ledger.apply(step)
        if self._point is not None and not self.prepared.almost_everywhere:
            self._offer(*self._point)

    def _probe(self) -> list[tuple[mpq, mpq]]:
        """The best of some tiny boxes inside the domain."""
        found = []
        widths = [b - a for a, b in map(finite, self.roots[0].box)] if self.roots else []
        reaches = [width / 2 ** (self.bits - 8) for width in widths]
        for point in self._probe_points(widths) if widths else ():
            box = [(x - reach, x + reach) for x, reach in zip(point, reaches)]
            with suppress(Rejected):
                found.append((probe(self.prepared, box), box))
        if not found:
            raise Inapplicable("no box of full dimension was found inside the domain")
        return max(found)[1]

    def _probe_points(self, widths: list[mpq]) -> Iterator[Sequence[mpq]]:
        """The middle, and points just beside the best one, which may lie on an edge or a kink."""
        cell = self.roots[0] if self._point is None else self._point[0]
        if not (hull := corners(self._parts_of(cell)[0])):
            return
        yield (middle := mixture(hull, [1] * len(hull)))
        if self._point is not None:
            best, nudge = self._point[1], ONE / 2 ** (self.bits - 56)
            yield (inward := mixture([tuple(best), middle], [1 - nudge, nudge]))
            for axis, sign in product(range(min(len(widths), 4)), (256, -256)):
                shift = sign * nudge * widths[axis]
                yield [x + shift * (i == axis) for i, x in enumerate(inward)]
