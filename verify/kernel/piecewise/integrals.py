"""The rule `integral`: L^p and Sobolev norms of a piecewise polynomial, for whole p."""

import math
from collections.abc import Hashable
from itertools import pairwise
from typing import Any

from flint import arb, arb_poly, fmpq_poly
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import INFINITY, ends, from_fmpq, precision, to_fmpq
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.extrema import real_roots
from verify.kernel.piecewise.moments import (
    Moments,
    MomentTallies,
    Shifts,
    ShiftTallies,
    determinant,
    in_inputs,
)
from verify.kernel.piecewise.pieces import Tick, by_sign, polynomial_range, vanishes_on
from verify.kernel.piecewise.polytope import Cell, cells_of, disjoint_cells, simplices
from verify.kernel.piecewise.slopes import congruence, partials
from verify.kernel.piecewise.steps import read_digits, read_side
from verify.kernel.piecewise.tallied import require_derivatives, root_of, tallied_cells, trusted
from verify.kernel.piecewise.tallies import Frame, Tallies
from verify.kernel.polynomial import (
    Polynomial,
    degree,
    on_line,
    on_simplex,
    weighted,
)


class SignUnknown(Inapplicable):
    pass


class _CongruentTallies(ShiftTallies):
    """Partial derivatives survive a merge only if it permutes the axes, up to their signs."""

    def likeness(self, frame: Frame, objective: mpq) -> Hashable:
        return objective, congruence(frame, self.program.inputs, euclidean=False)


def integral(cell: Cell, polynomial: Polynomial, tick: Tick, p: int = 1) -> mpq:
    """Of the p-th power over a bounded cell of full dimension, by Dirichlet's formula."""
    order, total = p * degree(polynomial), ZERO
    too_long = math.comb(order + cell.dimension, order) > limits.POLYNOMIAL_TERMS
    if p > 1 and (too_long or order > limits.POLYNOMIAL_DEGREE):
        raise Inapplicable(f"the power {p} of a piece has too many terms")
    for simplex in simplices(cell):
        tick()
        rows = [cell.rows[i] for i in simplex]
        terms = (on_simplex(polynomial, rows, order // p) ** p).terms()
        weights = (from_fmpq(c) * math.prod(math.factorial(int(p)) for p in ps) for ps, c in terms)
        total += determinant(rows) * sum(weights, ZERO)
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
    if any(isinstance(end, float) for height in heights for end in height):
        raise Inapplicable("the values are too large to enclose")
    steps = [(mpq(c) - mpq(b), mpq(d) - mpq(a)) for (a, b), (c, d) in pairwise(heights)]
    low = sum((max(least, -most, ZERO) for least, most in steps), ZERO)
    return low, sum((max(most, -least) for least, most in steps), ZERO)


def _absolute(
    cell: Cell, polynomial: Polynomial, tally: Shifts, p: int, digits: int, tick: Tick
) -> tuple[mpq, mpq]:
    """Bounds on the integral of |polynomial|^p. Unless p is 1, merged constants are equal."""
    if p % 2 == 0:
        return (total := tally.mass * integral(cell, polynomial, tick, p)), total
    if tally.low != tally.high:
        least, most, *_ = polynomial_range(cell, polynomial, tick)
        if not (least >= -tally.low or most <= -tally.high):
            raise SignUnknown("merged cells differ in the sign of the error")
        summed = weighted([(tally.mass, polynomial), (tally.first, {(): ONE})])
        total = abs(integral(cell, summed, tick))
        return total, total
    polynomial, low, high = weighted([(1, polynomial), (tally.low, {(): ONE})]), ZERO, ZERO
    if degree(polynomial) > 1 and cell.dimension > 1:
        polynomial = in_inputs(polynomial, cell)  # only then do its linear factors show
    for part, sign in by_sign(cell, polynomial, tick):
        if sign is not None:
            least = most = sign * integral(part, polynomial, tick, p)
        elif part.dimension == 1 and p * degree(polynomial) <= limits.POLYNOMIAL_DEGREE:
            start, end = part.rows
            line = on_line(polynomial, start, [b - a for a, b in zip(start, end)])
            least, most = variation_on_unit_interval(
                (line**p).integral() * to_fmpq(determinant(part.rows)), digits
            )
        else:
            raise Inapplicable("the error changes sign on a curved surface")
        low, high = low + least, high + most
    return tally.mass * low, tally.mass * high


def check_integral(ledger: Ledger, step: Json) -> Finding:
    """With "equal", cells merge for the L1 norm only if their constants are equal."""
    fields(step, "integral", "rule output digits", "active inactive apart cells equal")
    problem, digits, norm = ledger.problem, read_digits(step), ledger.problem.measure
    if not (isinstance(norm.p, mpq) and norm.p.denominator == 1):
        raise Inapplicable(f"this rule does not bound the norm {problem.norm}")
    p, order = int(norm.p), max(norm.orders)
    require_derivatives(ledger, step)
    cells_of(problem.region)  # refuses an empty domain, which has no cell of full dimension either
    tallies: Tallies[Any] = ShiftTallies(equal_constants=p > 1 or step.get("equal") is True)
    if order:
        tallies = _CongruentTallies(equal_constants=True)
    elif p == 2:
        tallies = MomentTallies(problem.network.inputs)
    low, high, infinite = ZERO, ZERO, False
    for cell, polynomial, tally in tallied_cells(
        ledger, step, disjoint_cells(problem.region), tallies
    ):
        if cell.dimension < problem.network.inputs:
            continue
        if not cell.is_bounded:
            infinite |= not vanishes_on(polynomial, cell)
        elif isinstance(tally, Moments):
            low = high = low + integral(cell, tally.squares(polynomial), ledger.tick)
        else:
            slopes = partials(cell, polynomial, norm.orders, ledger.tick) if order else ()
            for each in (*[polynomial] * (0 in norm.orders), *slopes):
                least, most = _absolute(cell, each, tally, p, digits, ledger.tick)
                low, high = low + least, high + most
    side, method = read_side(problem, step), "exact integration over merged cells"
    if infinite:
        return Finding(method=method, lower=INFINITY)
    root = None
    if p > 1:
        root, least, _ = root_of(low, digits, p)
        root, low, high = root if low == high else None, least, root_of(high, digits, p)[2]
    return Finding(
        method=method,
        uppers={side: high},
        lower=low,
        exact=root,
        trusts=trusted(ledger, exact=low == high),
    )
