"""The rule `slopes`: Lipschitz constants and largest partial derivatives.

A merge forgets the way back to the input, so here cells merge only if the bijection between them
also keeps the quantity sought: an isometry, or for partial derivatives a signed permutation.
"""

from collections.abc import Hashable, Iterator
from itertools import combinations

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE, ZERO, Real, call
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.extrema import Supremum
from verify.kernel.piecewise.fold import Extremes, ExtremeTallies, Frame, traced
from verify.kernel.piecewise.peel import read_digits, read_side
from verify.kernel.piecewise.polynomial import (
    Polynomial,
    degree,
    derivative,
    times,
    value_at,
    weighted,
)
from verify.kernel.piecewise.polytope import (
    Cell,
    Point,
    cells_of,
    dot,
    independent,
    inner_point,
    intervals_of,
    mixed,
    solve_linear,
)
from verify.kernel.piecewise.tallied import require_continuous, require_norm, tallied_cells, trusted
from verify.kernel.reals import enclose_real


class _Congruent(ExtremeTallies):
    def __init__(self, inputs: int, *, euclidean: bool) -> None:
        self._axes, self._euclidean = range(1, inputs + 1), euclidean

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        if self._euclidean:
            pairs = combinations(frame, 2)
            return tuple(sum(((u[j] - v[j]) ** 2 for j in self._axes), ZERO) for u, v in pairs)
        offsets = ([row[j] - frame[0][j] for row in frame] for j in self._axes)
        return tuple(sorted(max(tuple(each), tuple(-x for x in each)) for each in offsets))


class _Tilted(_Congruent):
    """In one input, the objectives may differ in slope too. The extremes are those of that tilt."""

    up_to_affine = True

    def merged(
        self, kept: Extremes, other: Extremes, shift: mpq, frame: Frame, other_frame: Frame
    ) -> Extremes:
        if len(frame) == 1:
            return kept
        length = frame[1][1] - frame[0][1]
        if other_frame[1][1] - other_frame[0][1] != length:
            other = Extremes(-other.high, -other.low, other.to_high, other.to_low)
        ours, theirs = (value_at(self.program.polynomial, each[1]) for each in (frame, other_frame))
        return super().merged(kept, other, (theirs - ours - shift) / length, frame, other_frame)


def _directions(cell: Cell, inputs: int) -> list[Point]:
    """Directions within the cell, as rows, whose input parts are a basis of all such."""
    origin = next(row for row in cell.rows if row[0])
    rows = [[a - row[0] * b for a, b in zip(row, origin)] for row in (*cell.rows, *cell.lines)]
    return [rows[i] for i in independent([row[: inputs + 1] for row in rows], cell.dimension)]


def _squared_gradient(cell: Cell, polynomial: Polynomial, inputs: int) -> Polynomial:
    """Within the cell's affine hull: the sum of the squared slopes along an orthogonal basis."""
    basis: list[tuple[Point, mpq]] = []
    for row in _directions(cell, inputs):
        for other, square in basis:
            share = dot(row[: inputs + 1], other) / square
            row = [a - share * b for a, b in zip(row, other)]
        basis.append((row, dot(row[: inputs + 1], row)))
    slopes = ((derivative(polynomial, row), square) for row, square in basis)
    return weighted((1 / square, times(slope, slope)) for slope, square in slopes)


def _partials(cell: Cell, polynomial: Polynomial, inputs: int) -> Iterator[Polynomial]:
    rows = _directions(cell, inputs)
    axes = [[ONE if i == j else ZERO for j in range(inputs)] for i in range(inputs)]
    for weights in solve_linear([row[1 : inputs + 1] for row in rows], axes) or []:
        yield derivative(polynomial, mixed(rows, weights))


def _start(ledger: Ledger) -> list[Cell]:
    problem = ledger.problem
    cells = (
        intervals_of(problem.region) if problem.network.inputs == 1 else cells_of(problem.region)
    )
    if problem.norm == "lipschitz" and len(cells) > 1:
        raise Inapplicable("slopes give the Lipschitz constant on a convex domain only")
    if problem.norm != "lipschitz" and any(c.dimension < problem.network.inputs for c in cells):
        raise Inapplicable("partial derivatives need a domain of full dimension")
    return cells


def _root(square: Extended, digits: int, end: int) -> Extended:
    return enclose_real(call("sqrt", square), digits)[end] if isinstance(square, mpq) else square


def check_slopes(ledger: Ledger, step: Json) -> Finding:
    fields(step, "slopes", "rule output digits", "active inactive cells")
    require_norm(ledger, "lipschitz", "partial", "w1inf")
    require_continuous(ledger, step)
    problem, digits = ledger.problem, read_digits(step)
    inputs, euclidean = problem.network.inputs, problem.norm == "lipschitz"
    largest = Supremum(digits + 1, ledger.tick)
    tilted = inputs == 1 and problem.norm != "w1inf"
    tallies = (_Tilted if tilted else _Congruent)(inputs, euclidean=euclidean)
    for cell, polynomial, extremes in tallied_cells(ledger, step, _start(ledger), tallies):
        low_tilt, high_tilt, *ways = extremes if tilted else Extremes()
        # A slope's size is convex in the tilt, so the two extreme tilts suffice.
        for tilt, way in dict(zip((low_tilt, high_tilt), ways)).items():
            member = weighted([(1, polynomial), (tilt, {(1,): ONE})])
            if euclidean:
                largest.add(
                    cell, _squared_gradient(cell, member, inputs), tag=(way, degree(member))
                )
                continue
            for partial in _partials(cell, member, inputs):
                largest.add(cell, partial)
                largest.add(cell, weighted([(-1, partial)]))
        if problem.norm == "w1inf":
            largest.add(cell, polynomial, extremes.high)
            largest.add(cell, weighted([(-1, polynomial)]), -extremes.low)
    low, high = largest.finish().lower, largest.upper
    exact: Real | None = None
    witness = None
    if euclidean:
        if isinstance(low, mpq) and low == high:
            exact = call("sqrt", low)
        if (peak := largest.peak) is not None and low < INFINITY:
            way, order = peak.tag
            witness = traced(way, inner_point(peak.cell) if order <= 1 else peak.row, inputs)
        low, high = _root(low, digits, 0), _root(high, digits, 1)
    return Finding(
        method="exact slopes on merged cells",
        uppers={read_side(problem, step): high},
        lower=low,
        witness=witness,
        exact=exact,
        trusts=trusted(ledger, exact=low == high),
    )
