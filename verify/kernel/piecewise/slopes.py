"""The rule `slopes`: Lipschitz constants, and largest partial derivatives of any order.

A merge forgets the way back to the input, so here cells merge only if the bijection between them
also keeps the quantity sought: an isometry, or for partial derivatives a signed permutation.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.extrema import Supremum
from verify.kernel.piecewise.pieces import Tick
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
from verify.kernel.piecewise.steps import read_digits, read_side
from verify.kernel.piecewise.tallied import (
    require_derivatives,
    root_of,
    tallied_cells,
    trusted,
)
from verify.kernel.piecewise.tallies import ExtremeTallies, Frame, Tallies, traced
from verify.kernel.polynomial import (
    Polynomial,
    degree,
    derivative,
    times,
    value_at,
    weighted,
)


class _Tilt(NamedTuple):
    """By how much a merged cell's gradient exceeds the kept one's, and the way back to it."""

    gradient: tuple[mpq, ...]
    way: Any = None


def _edges(frame: Frame) -> list[Point]:
    """From the first vertex to the others, in the inputs. The cell has full dimension."""
    return [[row[j] - frame[0][j] for j in range(1, len(frame))] for row in frame[1:]]


def congruence(frame: Frame, inputs: int, *, euclidean: bool) -> Hashable:
    axes = range(1, inputs + 1)
    if euclidean:
        pairs = combinations(frame, 2)
        return tuple(sum(((u[j] - v[j]) ** 2 for j in axes), ZERO) for u, v in pairs)
    offsets = ([row[j] - frame[0][j] for row in frame] for j in axes)
    return tuple(sorted(max(tuple(each), tuple(-x for x in each)) for each in offsets))


def _corners(tilts: Iterable[_Tilt]) -> list[_Tilt]:
    """Those whose gradients are the vertices of the convex hull of all, on a line or in a plane."""

    def turns_left(*path: _Tilt) -> bool:
        (ax, ay), (bx, by), (cx, cy) = ((*tilt.gradient, ZERO)[:2] for tilt in path)
        return (bx - ax) * (cy - ay) > (by - ay) * (cx - ax)

    ordered = sorted(tilts, key=lambda tilt: tilt.gradient)
    corners = {}
    for sweep in (ordered, ordered[::-1]):  # the lower side of the hull, then the upper
        chain: list[_Tilt] = []
        for tilt in sweep:
            while len(chain) > 1 and not turns_left(*chain[-2:], tilt):
                chain.pop()
            chain.append(tilt)
        corners.update({tilt.gradient: tilt for tilt in chain})
    return list(corners.values())


class _Congruent(ExtremeTallies):
    def __init__(self, *, euclidean: bool) -> None:
        self._euclidean = euclidean

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        return congruence(frame, self.program.inputs, euclidean=self._euclidean)


class _Tilted(Tallies[list[_Tilt]]):
    """In one or two inputs, the objectives may differ in their gradients too.

    A slope's size is convex in that difference, so the corners of the differences' hull suffice.
    """

    difference_degree = 1

    def __init__(self, inputs: int, *, euclidean: bool) -> None:
        self._euclidean, self.initial = euclidean, [_Tilt((ZERO,) * inputs)]

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        return congruence(frame, self.program.inputs, euclidean=self._euclidean)

    def merged(
        self, kept: list[_Tilt], other: list[_Tilt], shift: mpq, frame: Frame, other_frame: Frame
    ) -> list[_Tilt]:
        # A gradient is fixed by how much it gains along each edge.
        objective, edges = self.program.polynomial, _edges(other_frame)
        gains = [
            value_at(objective, theirs) - value_at(objective, ours) - shift
            for ours, theirs in zip(frame[1:], other_frame[1:])
        ]
        totals = [[gain + dot(t.gradient, edge) for gain, edge in zip(gains, edges)] for t in other]
        gradients = solve_linear(list(zip(*_edges(frame))), totals) or []
        ways = ((frame, other_frame, tilt.way) for tilt in other)
        return _corners([*kept, *map(_Tilt, map(tuple, gradients), ways)])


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


def partials(
    cell: Cell, polynomial: Polynomial, orders: tuple[int, ...], tick: Tick
) -> Iterator[Polynomial]:
    """Of those `orders` that are above 0, on a cell of full dimension; mixed ones once."""
    rows = _directions(cell, inputs := cell.dimension)
    units = [[ONE if i == j else ZERO for j in range(inputs)] for i in range(inputs)]
    shares = solve_linear([row[1 : inputs + 1] for row in rows], units) or []
    axes = [mixed(rows, weights) for weights in shares]
    pending = [(0, 1, polynomial)]
    while pending:
        first, order, last = pending.pop()
        for axis in range(first, inputs) if order <= max(orders) else ():
            tick()
            if found := derivative(last, axes[axis]):
                pending.append((axis, order + 1, found))
            if order in orders or not found:  # then all of its derivatives are 0 too
                yield found


def _start(ledger: Ledger) -> list[Cell]:
    problem = ledger.problem
    cells = (
        intervals_of(problem.region) if problem.network.inputs == 1 else cells_of(problem.region)
    )
    if problem.measure.euclidean and len(cells) > 1:
        raise Inapplicable("slopes give the Lipschitz constant on a convex domain only")
    if not problem.measure.euclidean and any(c.dimension < problem.network.inputs for c in cells):
        raise Inapplicable("partial derivatives need a domain of full dimension")
    return cells


def check_slopes(ledger: Ledger, step: Json) -> Finding:
    fields(step, "slopes", "rule output digits", "active inactive apart cells")
    norm = ledger.problem.measure
    if norm.p != INFINITY or not any(norm.orders):
        raise Inapplicable(f"this rule does not bound the norm {ledger.problem.norm}")
    require_derivatives(ledger, step)
    problem, digits = ledger.problem, read_digits(step)
    inputs, euclidean = problem.network.inputs, norm.euclidean
    largest = Supremum(digits + 1, ledger.tick)
    start, with_values = _start(ledger), 0 in norm.orders
    tilted = norm.orders == (1,) and inputs <= 2 and start[0].dimension == inputs
    tallies: Tallies[Any] = (
        _Tilted(inputs, euclidean=euclidean) if tilted else _Congruent(euclidean=euclidean)
    )
    for cell, polynomial, tally in tallied_cells(ledger, step, start, tallies):
        for gradient, way in tally if tilted else [_Tilt(())]:
            tilt: Polynomial = {(j,): c for j, c in enumerate(gradient, 1)}
            member = weighted([(1, polynomial), (1, tilt)])
            if euclidean:
                largest.add(
                    cell, _squared_gradient(cell, member, inputs), tag=(way, degree(member))
                )
                continue
            for partial in partials(cell, member, norm.orders, ledger.tick):
                largest.add(cell, partial)
                largest.add(cell, weighted([(-1, partial)]))
        if with_values:
            largest.add(cell, polynomial, tally.high)
            largest.add(cell, weighted([(-1, polynomial)]), -tally.low)
    low, high = largest.finish().lower, largest.upper
    exact: Real | None = None
    witness = None
    if euclidean and isinstance(low, mpq) and (peak := largest.peak):
        way, order = peak.tag
        witness = traced(way, inner_point(peak.cell) if order <= 1 else peak.row, inputs)
        root, low, _ = root_of(low, digits)
        exact = root if largest.lower == high else None
        high = root_of(high, digits)[2] if isinstance(high, mpq) else high
    return Finding(
        method="exact slopes on merged cells",
        uppers={read_side(problem, step): high},
        lower=low,
        witness=witness,
        exact=exact,
        trusts=trusted(ledger, exact=low == high),
    )
