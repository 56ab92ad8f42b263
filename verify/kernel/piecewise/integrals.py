"""The rule `integral`: L1 and L2 norms of a piecewise polynomial."""

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from flint import arb, arb_poly, fmpq_mat, fmpq_poly
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, ends, from_fmpq, precision, to_fmpq
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE, ZERO, call
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.extrema import real_roots
from verify.kernel.piecewise.fold import Frame, Tallies
from verify.kernel.piecewise.peel import read_digits, read_side
from verify.kernel.piecewise.pieces import Tick, by_sign, polynomial_range
from verify.kernel.piecewise.polynomial import (
    Polynomial,
    degree,
    on_line,
    on_simplex,
    times,
    vanishes_on,
    weighted,
)
from verify.kernel.piecewise.polytope import Cell, Point, cells_of, disjoint_cells, simplices
from verify.kernel.piecewise.tallied import require_norm, tallied_cells, trusted
from verify.kernel.reals import enclose_real


class SignUnknown(Inapplicable):
    pass


class Moments(NamedTuple):
    """Sums of v, v*c and v*c^2 over the merged cells, and the range of c.

    c is a cell's constant, and v its volume in units of the cell that stands for it.
    """

    mass: mpq = ONE
    first: mpq = ZERO
    second: mpq = ZERO
    low: mpq = ZERO
    high: mpq = ZERO


def _determinant(frame: Sequence[Point]) -> mpq:
    """d! times the volume of a simplex of full dimension."""
    size = len(frame)
    if size == 2:
        return abs(frame[1][1] - frame[0][1])
    return abs(from_fmpq(fmpq_mat([list(map(to_fmpq, row[:size])) for row in frame]).det()))


class MomentTallies(Tallies[Moments]):
    initial = Moments()

    def __init__(self, *, equal_constants: bool) -> None:
        self._equal_constants = equal_constants

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        return objective if self._equal_constants else None

    def merged(
        self, kept: Moments, other: Moments, shift: mpq, frame: Frame, other_frame: Frame
    ) -> Moments:
        ratio = _determinant(other_frame) / _determinant(frame)
        first = other.first + shift * other.mass
        second = other.second + shift * (other.first + first)
        return Moments(
            kept.mass + ratio * other.mass,
            kept.first + ratio * first,
            kept.second + ratio * second,
            min(kept.low, other.low + shift),
            max(kept.high, other.high + shift),
        )


def integral(cell: Cell, polynomial: Polynomial) -> mpq:
    """Over a bounded cell of full dimension, by Dirichlet's formula on each simplex."""
    order, total = degree(polynomial), ZERO
    for simplex in simplices(cell):
        rows = [cell.rows[i] for i in simplex]
        terms = on_simplex(polynomial, rows, order).terms()
        weights = (from_fmpq(c) * math.prod(math.factorial(int(p)) for p in ps) for ps, c in terms)
        total += _determinant(rows) * sum(weights, ZERO)
    return total / math.factorial(order + cell.dimension)


def variation_on_unit_interval(line: fmpq_poly, digits: int) -> tuple[mpq, mpq]:
    """Bounds on the integral of |line'| over [0, 1]: the sum of its rises and falls."""
    with precision(4 * digits + 64 + 2 * line.numer().height_bits()):
        roots = sorted((a, b) for _, a, b in real_roots(line.derivative()) if b > 0 and a < 1)
        # Disjoint enclosures that lie in [0, 1] put the roots in order.
        places = [(ZERO, ZERO), *roots, (ONE, ONE)]
        if any(before[1] > after[0] for before, after in pairwise(places)):
            raise Inapplicable("two roots are too close to be told apart")
        heights = [
            (from_fmpq(line(to_fmpq(a))),) * 2
            if a == b
            else ends(arb_poly(line)(arb(to_fmpq(a)).union(arb(to_fmpq(b)))))
            for a, b in places
        ]
    steps = [(mpq(c) - mpq(b), mpq(d) - mpq(a)) for (a, b), (c, d) in pairwise(heights)]
    low = sum((max(least, -most, ZERO) for least, most in steps), ZERO)
    return low, sum((max(most, -least) for least, most in steps), ZERO)


def _absolute(
    cell: Cell, polynomial: Polynomial, tally: Moments, digits: int, tick: Tick
) -> tuple[mpq, mpq]:
    if tally.low != tally.high:
        least, most, *_ = polynomial_range(cell, polynomial, tick)
        if not (least >= -tally.low or most <= -tally.high):
            raise SignUnknown("merged cells differ in the sign of the error")
        total = abs(integral(cell, weighted([(tally.mass, polynomial), (tally.first, {(): ONE})])))
        return total, total
    polynomial, low, high = weighted([(1, polynomial), (tally.low, {(): ONE})]), ZERO, ZERO
    for part, sign in by_sign(cell, polynomial, tick):
        if sign is not None:
            least = most = sign * integral(part, polynomial)
        elif part.dimension == 1:
            start, end = part.rows
            line = on_line(polynomial, start, [b - a for a, b in zip(start, end)])
            least, most = variation_on_unit_interval(
                line.integral() * to_fmpq(_determinant(part.rows)), digits
            )
        else:
            raise Inapplicable("the error changes sign on a curved surface")
        low, high = low + least, high + most
    return tally.mass * low, tally.mass * high


def _squared(cell: Cell, polynomial: Polynomial, tally: Moments) -> mpq:
    parts = (tally.mass, times(polynomial, polynomial)), (2 * tally.first, polynomial)
    return integral(cell, weighted([*parts, (tally.second, {(): ONE})]))


def check_integral(ledger: Ledger, step: Json) -> Finding:
    """With "equal", cells merge only if their constants are equal."""
    fields(step, "integral", "rule output digits", "active inactive cells equal")
    require_norm(ledger, "l1", "l2")
    problem, digits = ledger.problem, read_digits(step)
    cells_of(problem.region)  # refuses an empty domain, which has no cell of full dimension either
    tallies = MomentTallies(equal_constants=step.get("equal") is True)
    low, high, infinite = ZERO, ZERO, False
    for cell, polynomial, tally in tallied_cells(
        ledger, step, disjoint_cells(problem.region), tallies
    ):
        if cell.dimension < problem.network.inputs:
            continue
        if not cell.is_bounded:
            infinite |= not vanishes_on(polynomial, cell)
        elif problem.norm == "l2":
            low = high = low + _squared(cell, polynomial, tally)
        else:
            least, most = _absolute(cell, polynomial, tally, digits, ledger.tick)
            low, high = low + least, high + most
    side, method = read_side(problem, step), "exact integration over merged cells"
    if infinite:
        return Finding(method=method, lower=INFINITY)
    root = call("sqrt", low) if problem.norm == "l2" else None
    if root is not None:
        low, high = enclose_real(root, digits)
    return Finding(
        method=method,
        uppers={side: high},
        lower=low,
        exact=root,
        trusts=trusted(ledger, exact=low == high),
    )
