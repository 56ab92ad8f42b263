"""The supremum of polynomials over cells.

Exact up to degree two. Above that, by the critical points in one variable and by Bernstein
coefficients in several, which give an enclosure.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations, count
from typing import Any, NamedTuple

from flint import arb, arb_poly, fmpq_poly
from gmpy2 import mpq

from verify.kernel.balls import (
    BALLS,
    INFINITY,
    RATIONALS,
    Extended,
    ends,
    from_fmpq,
    precision,
    to_fmpq,
)
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.piecewise.polytope import (
    Cell,
    Point,
    independent,
    mixed,
    pointed,
    simplices,
    solve_linear,
)
from verify.kernel.polynomial import (
    Polynomial,
    columns_of,
    degree,
    derivative,
    homogenised,
    on_line,
    on_simplex,
    value_at,
)
from verify.kernel.reals import is_narrow

_SUBDIVISIONS_PER_DIGIT = 400
_LONGEST_COEFFICIENT = 1500  # bits; FLINT's root finder can stall on longer ones, and never ticks


class Peak(NamedTuple):
    """Where the lower bound was met: at or near `row`, or far along `direction` from it."""

    cell: Cell
    tag: Any
    row: Point
    direction: Point | None = None


class _Task(NamedTuple):
    cell: Cell
    tag: Any
    polynomial: Polynomial
    offset: mpq


class Supremum:
    """lower <= sup <= upper, over all that was added. Call `finish` before reading them."""

    def __init__(self, digits: int, tick: Callable[[], None]) -> None:
        self.lower: Extended = -INFINITY
        self.upper: Extended = -INFINITY
        self.peak: Peak | None = None
        self.trusts: tuple[str, ...] = (RATIONALS,)
        self._digits, self._tick = digits, tick
        self._open: list[tuple[mpq, int, _Task, list[Point]]] = []
        self._order = count()

    def add(self, cell: Cell, polynomial: Polynomial, offset: mpq = ZERO, tag: Any = None) -> None:
        """Take in polynomial + offset on `cell`. If the peak is there, it carries `tag`."""
        order = degree(polynomial)
        if cell.lines:  # those along which nothing changes are dropped
            lines = [line for line in cell.lines if derivative(polynomial, line)]
            cell = Cell(cell.rows, cell.masks, cell.dimension - len(cell.lines) + len(lines), lines)
        for piece in pointed(cell):
            if self.lower == INFINITY:
                return
            task = _Task(piece, tag, polynomial, offset)
            for row in piece.rows:
                if row[0]:
                    self._attained(task, row)
            if order <= 1:
                self._affine(task)
            elif order == 2:
                self._quadratic(task)
            else:
                self._higher(task)

    def finish(self) -> Supremum:
        """Work off the queue, highest bound first: solve segments, and bisect larger simplices."""
        budget = _SUBDIVISIONS_PER_DIGIT * self._digits
        while self._open and -self._open[0][0] > self.lower:
            self._tick()
            bound, _, task, rows = self._open[0]
            if len(rows) > 2 and (budget == 0 or is_narrow(self.lower, -bound, self._digits)):
                self.upper = max(self.upper, -bound)
                break
            heapq.heappop(self._open)
            if len(rows) == 2:
                self._univariate(task, rows[0], [b - a for a, b in zip(*rows)], bounded=True)
            else:
                budget -= 1
                self._bisect(task, rows)
        self._open, self.upper = [], max(self.upper, self.lower)
        return self

    def _reached(self, value: Extended, task: _Task, row: Point, far: Point | None = None) -> None:
        if value > self.lower:
            self.lower, self.peak = value, Peak(task.cell, task.tag, row, far)

    def _attained(self, task: _Task, row: Point) -> None:
        self._reached(value_at(task.polynomial, row) + task.offset, task, row)

    def _affine(self, task: _Task) -> None:
        for ray in task.cell.rows:
            if not ray[0] and value_at(homogenised(task.polynomial, 1), ray) > 0:
                self._reached(INFINITY, task, next(row for row in task.cell.rows if row[0]), ray)

    def _quadratic(self, task: _Task) -> None:
        cell, form = task.cell, homogenised(task.polynomial, 2)
        for row in _stationary_points(cell, form, self._tick):
            self._attained(task, row)
        if cell.is_bounded:
            return
        # By Eaves's theorem, a quadratic attains its supremum, at one of the points above, unless
        # it is unbounded along a half-line. Then it is so from a vertex, in a direction that
        # maximises its top-degree part on the simplices that the rays span. If that maximum is 0,
        # each maximiser is a sum of some that lie in least faces, so those are enough.
        rays, masks = zip(*((r, mask) for r, mask in zip(cell.rows, cell.masks) if not r[0]))
        rank = len(independent(rays, cell.dimension))
        horizon = Cell([[ONE, *ray[1:]] for ray in rays], list(masks), rank - 1)
        top = {monomial: c for monomial, c in form.items() if monomial[0]}
        for _, *far in (*horizon.rows, *_stationary_points(horizon, top, self._tick)):
            if value_at(top, direction := [ZERO, *far]) >= 0:
                for vertex in (row for row in cell.rows if row[0]):
                    self._univariate(task, vertex, direction, bounded=False)

    def _higher(self, task: _Task) -> None:
        cell, columns = task.cell, columns_of(task.polynomial)
        vertices = [row for row in cell.rows if row[0]]
        rays = [row for row in cell.rows if not row[0]]
        if len(columns) == 1:  # then one segment between vertices stands for all
            vertices.sort(key=lambda row: row[columns[0]])
            self._push(task, [vertices[0], vertices[-1]])
        elif not rays:
            for simplex in simplices(cell):
                self._push(task, [cell.rows[i] for i in simplex])
        if not rays:
            return
        spread = mixed(rays, [mpq(i + 1) for i in range(len(rays))])
        for start in vertices:
            for ray in (*rays, spread):
                self._univariate(task, start, ray, bounded=False)
        if len(columns) == 1 or cell.dimension == 1 or not isinstance(self.lower, mpq):
            return
        # The rays tried so far may miss a bump. There is none if no coefficient is positive.
        excess = {**task.polynomial, (): task.polynomial.get((), ZERO) + task.offset - self.lower}
        for simplex in simplices(cell):
            self._tick()
            form = on_simplex(excess, [cell.rows[i] for i in simplex], degree(excess))
            if any(c > 0 for c in form.coeffs()):
                raise Inapplicable("degree three or more, in several unbounded variables")

    def _push(self, task: _Task, rows: list[Point]) -> None:
        """Queue a simplex under its largest Bernstein coefficient, which bounds the polynomial."""
        self._tick()
        order = degree(task.polynomial)
        form = on_simplex(task.polynomial, rows, order)
        coefficients = [
            from_fmpq(c) * math.prod(math.factorial(int(p)) for p in powers)
            for powers, c in form.terms()
        ]
        if len(coefficients) < math.comb(order + len(rows) - 1, order):
            coefficients.append(ZERO)
        bound = max(coefficients) / math.factorial(order) + task.offset
        if bound > self.lower:
            heapq.heappush(self._open, (-bound, next(self._order), task, rows))

    def _bisect(self, task: _Task, rows: list[Point]) -> None:
        columns = columns_of(task.polynomial)
        i, j = max(
            combinations(range(len(rows)), 2),
            key=lambda edge: sum((rows[edge[0]][c] - rows[edge[1]][c]) ** 2 for c in columns),
        )
        middle = [(a + b) / 2 for a, b in zip(rows[i], rows[j])]
        self._attained(task, middle)
        for replaced in (i, j):
            self._push(task, [middle if k == replaced else row for k, row in enumerate(rows)])

    def _univariate(self, task: _Task, start: Point, step: Point, *, bounded: bool) -> None:
        """On start + t * step for t in [0, 1], or in [0, inf). The ends were already tried."""
        self._tick()
        line = on_line(task.polynomial, start, step) + to_fmpq(task.offset)
        if not bounded and line.degree() > 0 and line[line.degree()] > 0:
            self._reached(INFINITY, task, start, step)
            return
        if line.degree() > 2:
            self.trusts = (RATIONALS, BALLS)  # even to rule a root out
        end: Extended = ONE if bounded else INFINITY
        with precision(4 * self._digits + 64 + 2 * line.numer().height_bits()):
            for factor, low, high in real_roots(line.derivative()):
                if high < 0 or low > end:
                    continue
                t = max(low, ZERO)
                row = [a + t * b for a, b in zip(start, step)]
                self._attained(task, row)
                remainder = line % factor  # equal to `line` at the root
                if remainder.degree() <= 0 and low >= 0 and high <= end:
                    self._reached(from_fmpq(remainder[0]), task, row)
                else:
                    root = arb(to_fmpq(low)).union(arb(to_fmpq(high)))
                    self.upper = max(self.upper, ends(arb_poly(remainder)(root))[1])


def real_roots(polynomial: fmpq_poly) -> Iterator[tuple[fmpq_poly, mpq, mpq]]:
    """Each real root's irreducible factor and bounds, which coincide if it is rational."""
    for factor, _ in polynomial.factor()[1]:
        if factor.degree() == 1:
            yield factor, (root := from_fmpq(-factor[0] / factor[1])), root
            continue
        for ball in _irrational_roots(factor):
            low, high = ends(ball)
            if not (isinstance(low, mpq) and isinstance(high, mpq)):
                raise Inapplicable("a root is too large")
            yield factor, low, high


def _irrational_roots(factor: fmpq_poly) -> list[arb]:
    if factor.degree() == 2:
        c, b, a = factor.coeffs()
        return [
            (s * arb(b * b - 4 * a * c).sqrt() - b) / (2 * a) for s in (-1, 1) if b * b > 4 * a * c
        ]
    if factor.numer().height_bits() > _LONGEST_COEFFICIENT:
        raise Inapplicable("the coefficients are too long to isolate roots")
    roots: list[Any] = factor.complex_roots()
    # FLINT gives real roots, and only those, an imaginary part that is exactly zero.
    return [ball.real for ball, _ in roots if ball.imag.is_zero()]


def _stationary_points(cell: Cell, form: Polynomial, tick: Callable[[], None]) -> Iterator[Point]:
    """With the vertices, they include a maximiser of the quadratic `form` on the cell's simplices.

    Take a maximiser in the least face of any simplex. The quadratic is strictly concave on
    that face, or it could be moved to a smaller one; so it is the face's only stationary point.
    """
    rows, quadratic = cell.rows, [(a, b, c) for (a, b), c in form.items() if a]

    def concave(i: int, j: int) -> bool:
        """Strictly so, along the edge between two vertices, or else along a ray among the two."""
        tick()
        u, v = rows[i], rows[j]
        if u[0] and v[0]:
            return sum([c * (u[a] - v[a]) * (u[b] - v[b]) for a, b, c in quadratic], ZERO) < 0
        return value_at(form, v if u[0] else u) < 0

    if not any(concave(i, j) for i, j in combinations(range(len(rows)), 2)):
        return
    joined = cache(concave)

    @cache
    def polar(i: int, j: int) -> mpq:
        u, v = rows[i], rows[j]
        return sum([c * (u[a] * v[b] + u[b] * v[a]) for (a, b), c in form.items()], ZERO)

    def faces(chosen: tuple[int, ...], rest: Sequence[int]) -> Iterator[tuple[int, ...]]:
        for k, i in enumerate(rest):
            yield (*chosen, i)
            yield from faces((*chosen, i), [j for j in rest[k + 1 :] if joined(i, j)])

    seen: set[tuple[int, ...]] = set()
    for simplex in simplices(cell):
        tick()
        for face in faces((), sorted(simplex)):
            if len(face) == 1 or face in seen:
                continue
            tick()
            seen.add(face)
            # Lagrange's conditions, for shares under which column 0 adds up to 1.
            weights = [rows[i][0] for i in face]
            system = [[*(polar(min(i, j), max(i, j)) for j in face), rows[i][0]] for i in face]
            solved = solve_linear([*system, [*weights, ZERO]], [[ZERO] * len(face) + [ONE]])
            if solved and min(shares := solved[0][:-1]) > 0:
                yield mixed([rows[i] for i in face], shares)
