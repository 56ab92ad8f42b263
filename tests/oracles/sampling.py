"""Smooth problems: floats find the peaks, and mpmath gives the values there.

An extremum is enclosed on one side only, which is rigorous. The other norms, for one analytic
function of modest size on an interval, are estimates to within `TOLERANCE`.
"""

import math
from fractions import Fraction
from itertools import pairwise, product

import mpmath

from oracles.program import INF, SIGNS, Truth, Unsupported, half_spaces, height, number, residuals

TOLERANCE = Fraction(1, 10**7)
_GRID = {1: 96, 2: 12, 3: 5}
_REACH = Fraction(16)  # where an unbounded domain is cut off
_STEP = Fraction(1, 10**30)


def _peak(function, box):
    """The best point that a compass search finds from the best three points of a grid."""
    count = _GRID[len(box)]
    box = [(float(a), float(b)) for a, b in box]
    grid = product(*({a + (b - a) * k / count for k in range(count + 1)} for a, b in box))
    found = []
    for best, point in sorted(((function(point), point) for point in grid), reverse=True)[:3]:
        share = 1 / count
        for _ in range(60):
            moves = (
                (*point[:j], min(max(point[j] + sign * share * (b - a), a), b), *point[j + 1 :])
                for j, (a, b) in enumerate(box)
                for sign in (1, -1)
            )
            value, move = max((function(move), move) for move in moves)
            best, point, share = (value, move, share) if value > best else (best, point, share / 4)
            if share < 1e-10:
                break
        found.append((best, point))
    return max(found)[1]


def _largest(rough, exact, box):
    point = _peak(rough, box)
    return exact([min(max(Fraction(x), a), b) for x, (a, b) in zip(point, box)])


def _sign_changes(function, low, high):
    grid = [low + (high - low) * k / 256 for k in range(257)]
    for (a, first), (b, last) in pairwise((x, function(x) > 0) for x in grid):
        if first != last:
            for _ in range(45):
                a, b = (
                    ((a + b) / 2, b) if (function((a + b) / 2) > 0) == first else (a, (a + b) / 2)
                )
            yield a


def _estimate(rough, exact, span, norm):
    def slope(point):
        return (rough([point[0] + 1e-5]) - rough([point[0] - 1e-5])) / 2e-5

    def exact_slope(point):
        return (exact([point[0] + _STEP]) - exact([point[0] - _STEP])) / (2 * _STEP)

    low, high = map(float, span)
    if norm in ("l1", "l2"):
        ends = [low, *_sign_changes(lambda x: rough([x]), low, high), high]
        power = 1 if norm == "l1" else 2
        return Fraction(mpmath.fp.quad(lambda x: abs(rough([x])) ** power, ends) ** (1 / power))
    if norm == "variation":
        bends = _sign_changes(lambda x: slope([x + 1e-4]) - slope([x - 1e-4]), low, high)
        slopes = (exact_slope([Fraction(x)]) for x in (span[0], *bends, span[1]))
        return sum(abs(b - a) for a, b in pairwise(slopes))
    pairs = [(slope, exact_slope), *[(rough, exact)] * (norm == "w1inf")]
    return max(
        _largest(lambda p, f=f: abs(f(p)), lambda p, h=h: abs(h(p)), [span]) for f, h in pairs
    )


def _extremum(network, program, part, signs):
    """The best value found on one part of the domain; -inf if no point of it was met."""
    rows = half_spaces(part)
    cuts = [tuple(map(float, map(Fraction, cut))) for cut in part.get("cuts", [])]

    def rough(point):
        if any(height(cut, point) < 0 for cut in cuts):
            return -INF
        return max(sign * value for value in program.run(point, float, math) for sign in signs)

    def exact(point):
        if any(height(row, point) < 0 for row in rows):
            return -INF
        return max(sign * value for value in program.run(point) for sign in signs)

    box = [[min(max(number(end), -_REACH), _REACH) for end in span] for span in part["box"]]
    values = [_largest(rough, exact, box)]
    if len(box) == 1:  # a grid would miss a spike at the centre of a steep unit
        first = network["layers"][0]
        units = ((number(w), number(b)) for (w,), b in zip(first["weights"], first["bias"]))
        values += [exact([-bias / weight]) for weight, bias in units if weight]
    return max(values)


def by_sampling(network, claim):
    program, norm, parts = residuals(network, claim), claim["norm"], claim["domain"]["parts"]
    if norm in SIGNS:
        value = max(_extremum(network, program, part, SIGNS[norm]) for part in parts)
        if value == -INF:
            raise Unsupported("no sample lies in the domain")
        truth = Truth(value - (1 + abs(value)) / 10**80, INF)
        return truth.negated() if norm == "min" else truth
    span = list(map(number, parts[0]["box"][0]))
    kinked = any(step[0] in ("relu", "heaviside", "floor") for step in program.steps)
    if kinked or parts != [{"box": parts[0]["box"][:1]}] or not 0 < span[1] - span[0] < INF:
        raise Unsupported("the other norms need an analytic function on an interval")
    rough, exact = (lambda x: program.run(x, float, math)[0]), (lambda x: program.run(x)[0])
    value = _estimate(rough, exact, span, norm)
    return Truth.of(value, TOLERANCE * (1 + value))
