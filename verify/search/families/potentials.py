"""Sums along the orbit of a tooth g: r(t) + b * r(g(t)) + b^2 * r(g(g(t))) + ...

A potential is a function p with r + b * p(g) <= p. It bounds every partial sum, and with equality
it gives each exactly.
"""

from collections.abc import Callable, Iterator
from itertools import combinations, pairwise, product

from flint import fmpq_mat
from gmpy2 import mpq

from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.families.teeth import Branch, Tooth
from verify.kernel.formula import ONE, ZERO

_HIGHEST_DEGREE, _LONGEST_PERIOD, _IMPROVEMENTS, _MOST_PIECES = 4, 3, 4, 40


def value_of(function: Tooth, t: mpq) -> mpq:
    return next(branch for branch in function if t <= branch.high).at(t)


def _points(*functions: Tooth) -> list[mpq]:
    return sorted({end for function in functions for branch in function for end in branch[:2]})


def _through(points: list[mpq], value: Callable[[mpq], mpq]) -> Tooth:
    branches: list[Branch] = []
    for a, b in pairwise(points):
        slope = (value(b) - value(a)) / (b - a)
        start = branches.pop().low if branches and branches[-1].slope == slope else a
        branches.append(Branch(start, b, slope, value(a) - slope * a))
    return tuple(branches)


def polynomial_potential(g: Tooth, r: Tooth, b: mpq) -> list[mpq] | None:
    """The coefficients of a polynomial p with r + b * p(g) = p."""
    size, rows = _HIGHEST_DEGREE + 1, []
    for low, high in pairwise(_points(g, r)):
        for t in (low + (high - low) * mpq(j, size - 1) for j in range(size)):
            image = value_of(g, t)
            rows.append([*(t**j - b * image**j for j in range(size)), value_of(r, t)])
    reduced, rank = fmpq_mat([list(map(to_fmpq, row)) for row in rows]).rref()
    coefficients = [ZERO] * size
    for row in reduced.tolist()[:rank]:
        if (pivot := next(j for j, c in enumerate(row) if c)) == size:
            return None
        coefficients[pivot] = from_fmpq(row[size])
    return coefficients


def linear_potentials(g: Tooth, r: Tooth, b: mpq) -> list[tuple[mpq, mpq]]:
    """(slope, shift) of those that no other beats everywhere, and of the least constant one."""
    rows = [(t - b * value_of(g, t), 1 - b, value_of(r, t)) for t in _points(g, r)]
    found = [(ZERO, max(least for _, _, least in rows) / (1 - b))]
    for (p, q, u), (s, _, v) in combinations(rows, 2):
        if p != s:
            slope = (u - v) / (p - s)
            shift = (u - p * slope) / q
            if all(x * slope + y * shift >= least for x, y, least in rows):
                found.insert(0, (slope, shift))
    return list(dict.fromkeys(found))


def _periodic_values(g: Tooth, r: Tooth, b: mpq) -> Iterator[mpq]:
    """Of the whole sum, along short cycles and just before them."""
    for period in range(1, _LONGEST_PERIOD + 1) if len(g) ** _LONGEST_PERIOD < 1000 else (1,):
        for cycle in product(g, repeat=period):
            slope, shift = ONE, ZERO
            for branch in cycle:
                slope, shift = branch.slope * slope, branch.at(shift)
            if slope == 1:
                continue
            t, total = shift / (1 - slope), ZERO
            for step, branch in enumerate(cycle):
                if not branch.low <= t <= branch.high:
                    break
                t, total = branch.at(t), total + b**step * value_of(r, t)
            else:
                yield (total := total / (1 - b**period))
                before = ((t - each.shift) / each.slope for each in g if each.slope)
                starts = (s for s in before if g[0].low <= s <= g[-1].high and value_of(g, s) == t)
                yield from (value_of(r, s) + b * total for s in starts)


def _stepped(g: Tooth, r: Tooth, b: mpq, p: Tooth) -> Tooth:
    kinks = {(t - each.shift) / each.slope for each in g if each.slope for t in _points(p)}
    points = sorted({*_points(g, r), *(t for t in kinks if g[0].low < t < g[-1].high)})
    return _through(points, lambda t: value_of(r, t) + b * value_of(p, value_of(g, t)))


def _least(p: Tooth, q: Tooth) -> Tooth:
    points = _points(p, q)
    gaps = [value_of(p, t) - value_of(q, t) for t in points]
    crossings = (
        s + (t - s) * u / (u - v) for (s, u), (t, v) in pairwise(zip(points, gaps)) if u * v < 0
    )
    return _through(sorted({*points, *crossings}), lambda t: min(value_of(p, t), value_of(q, t)))


def piecewise_potential(g: Tooth, r: Tooth, b: mpq) -> Tooth:
    """With as small a maximum as is found. The best cycle's value is tried as a constant, and cut
    down wherever a step leaves room, until no step exceeds it."""

    def constant(value: mpq) -> Tooth:
        return (Branch(g[0].low, g[-1].high, ZERO, value),)

    crude = max(value_of(r, t) for t in _points(r)) / (1 - b)
    best = max(_periodic_values(g, r, b), default=crude)
    for start in (best, crude):
        p = constant(start)
        for _ in range(_IMPROVEMENTS):
            stepped = _stepped(g, r, b, p)
            if len(stepped) > _MOST_PIECES:
                break
            is_potential = all(value_of(stepped, t) <= value_of(p, t) for t in _points(p, stepped))
            if is_potential and start == best:
                return p
            p = _least(p, stepped)
    return p
