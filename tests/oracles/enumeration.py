"""Every norm of a piecewise polynomial, from the list of all its activation patterns."""

import math
from fractions import Fraction
from itertools import combinations, pairwise
from typing import NamedTuple

from oracles import geometry as g
from oracles.program import INF, SIGNS, Truth, Unsupported, half_spaces, height, residuals

# An unbounded domain is cut off at both of these. The value is infinite if the two answers differ.
REACHES = (10**150, 10**300)
# Allowed for a value that depends on an approximate root, in units of the largest coefficient.
ROOT_SLACK = Fraction(1, 2 ** (g.ROOT_BITS + 30))


class Piece(NamedTuple):
    rows: list
    corners: set
    polynomial: dict


def _branches(name, z, rows, corners, strict):
    """(rows, corners, rows that must be positive, the unit's output) for each state of a unit."""
    size = len(rows[0]) - 1
    row = g.as_row(z, size)
    on = z if name == "relu" else {(0,) * size: Fraction(1)}
    heights = [height(row, point) for point in corners]
    if min(heights) >= 0:
        return [(rows, corners, strict, on)]
    if max(heights) < 0 or (max(heights) == 0 and name == "relu"):
        return [(rows, corners, strict, {})]
    off = g.opposite(row)
    both = [
        (*g.cut(rows, corners, row), strict, on),
        (*g.cut(rows, corners, off), strict if name == "relu" else [*strict, off], {}),
    ]
    return [b for b in both if all(any(height(r, point) for point in b[1]) for r in b[2])]


def pieces(program, rows):
    """For each output, the closures of the non-empty sets on which it is one polynomial."""
    size = len(rows[0]) - 1
    one = (0,) * size
    start = [{tuple(int(i == j) for j in range(size)): Fraction(1)} for i in range(size)]
    corners, found = g.vertices(rows), [[] for _ in program.outputs]
    stack = [(rows, corners, [], start)] if corners else []
    while stack:
        rows, corners, strict, values = stack.pop()
        for name, *args in program.steps[len(values) :]:
            if name == "sum":
                terms = [(c, values[i]) for c, i in args[1]]
                result = g.combine([*terms, (1, {one: args[0]})] if args[0] else terms)
            elif name == "mul":
                result = g.multiply(values[args[0]], values[args[1]])
            elif name == "inverse" and values[args[0]].keys() == {one}:
                result = {one: 1 / values[args[0]][one]}
            elif name in ("relu", "heaviside"):
                first, *others = _branches(name, values[args[0]], rows, corners, strict)
                stack += [(*other[:3], [*values, other[3]]) for other in others]
                rows, corners, strict, result = first
            else:
                raise Unsupported(name)
            values.append(result)
        for each, index in zip(found, program.outputs):
            each.append(Piece(rows, corners, values[index]))
    return found


def _largest(cells, signs):
    return max(
        sign * g.value(polynomial, point)
        for rows, corners, polynomial in cells
        for point in g.critical_points(polynomial, rows, corners)
        for sign in signs
    )


def _full(cells):
    """The cells of the highest dimension."""
    ranks = [len(g.directions(cell.corners)) for cell in cells]
    return [cell for cell, rank in zip(cells, ranks) if rank == max(ranks)]


def _largest_partial(cells):
    axes = range(len(cells[0].rows[0]) - 1)
    if len(g.directions((full := _full(cells))[0].corners)) < len(axes):
        raise Unsupported("a flat domain has no partial derivatives")
    slopes = [c._replace(polynomial=g.partial(c.polynomial, axis)) for c in full for axis in axes]
    return _largest(slopes, (1, -1))


def _squared_lipschitz(cells):
    """On a convex domain. The squared gradient of a quadratic is largest at a vertex."""
    if len(cells[0].rows[0]) == 2:
        return _largest_partial(cells) ** 2 if any(len(c.corners) > 1 for c in cells) else 0
    squares = []
    for _, corners, polynomial in _full(cells):
        if g.degree(polynomial) > 2:
            raise Unsupported("the gradient is not affine")
        basis = g.directions(corners)
        for point in corners:
            gradient = [g.value(g.partial(polynomial, j), point) for j in range(len(point))]
            squares.append(sum(g.dot(gradient, u) ** 2 / g.dot(u, u) for u in basis))
    return max(squares)


def _rise_and_fall(polynomial, corners):
    (low,), (high,) = min(corners), max(corners)
    turns = [low, *g.sign_changes(g.partial(polynomial, 0), low, high), high]
    return sum(abs(b - a) for a, b in pairwise(g.value(polynomial, [x]) for x in turns))


def _integral(cells, norm):
    total = Fraction(0)
    for rows, corners, p in cells:
        size = len(rows[0]) - 1
        if not p or len(g.directions(corners)) < size:
            continue
        if norm == "l2":
            total += g.integral(g.multiply(p, p), rows, corners)
        elif size == 1:
            total += _rise_and_fall(g.primitive(p), corners)
        else:
            row = g.as_row(p, size)
            halves = (g.cut(rows, corners, side) for side in (row, g.opposite(row)))
            total += sum(abs(g.integral(p, *half)) for half in halves if half[1])
    return total


def _kinks(cells, norm):
    """On one interval."""
    cells = sorted(_full(cells), key=lambda cell: min(cell.corners))
    slopes = [g.partial(cell.polynomial, 0) for cell in cells]
    jumps = [
        abs(g.value(after, min(cell.corners)) - g.value(before, min(cell.corners)))
        for cell, (before, after) in zip(cells[1:], pairwise(slopes))
    ]
    if norm == "variation":
        return sum(jumps) + sum(_rise_and_fall(s, c.corners) for s, c in zip(slopes, cells))
    if any(map(g.degree, slopes)):
        raise Unsupported("not piecewise linear")
    return 1 + sum(map(bool, jumps))


def _components(parts):
    """A union of intervals, as disjoint ones."""
    spans = []
    for (low,), (high,) in sorted((min(v), max(v)) for v in map(g.vertices, parts) if v):
        if spans and low <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], high)
        else:
            spans.append([low, high])
    return [[(-low, Fraction(1)), (high, Fraction(-1))] for low, high in spans]


def _measure(program, parts, norm):
    """The value (its square for l2 and lipschitz), and the pieces that it came from."""
    if len(parts[0][0]) == 2:
        parts = _components(parts)
    signs = [1] * len(parts)
    if norm in ("l1", "l2") and len(parts[0][0]) > 2:
        groups = [c for k in range(len(parts)) for c in combinations(parts, k + 1)]
        parts = [[row for part in group for row in part] for group in groups]
        signs = [(-1) ** (len(group) + 1) for group in groups]  # inclusion and exclusion
    if norm == "lipschitz" and len(parts) > 1:
        raise Unsupported("the domain may not be convex")
    values, seen = [], []
    for by_part in zip(*(pieces(program, part) for part in parts)):
        seen += (cells := [cell for each in by_part for cell in each])
        if norm in SIGNS:
            values.append(_largest(cells, SIGNS[norm]))
        elif norm in ("l1", "l2"):
            values.append(sum(s * _integral(each, norm) for s, each in zip(signs, by_part)))
        elif norm in ("pieces", "variation"):
            values.append(sum(_kinks(each, norm) for each in by_part))
        elif norm == "lipschitz":
            values.append(_squared_lipschitz(cells))
        else:
            values.append(_largest_partial(cells))
            values += [_largest(cells, (1, -1))] * (norm == "w1inf")
    return Fraction(max(values)), seen


def _root(square):
    scale = 10**80 * square.denominator
    low = Fraction(math.isqrt(int(square * scale**2)), scale)
    return low, low if low**2 == square else low + Fraction(1, scale)


def by_enumeration(network, claim):
    """Exact up to degree two in several inputs. In one input, any degree to some 35 digits."""
    program, norm, parts = residuals(network, claim), claim["norm"], claim["domain"]["parts"]
    if norm not in (*SIGNS, "l1", "l2") and any(s[0] == "heaviside" for s in program.steps):
        raise Unsupported("the slopes of a function that may jump")
    bounded = not any("inf" in end for part in parts for span in part["box"] for end in span)
    (value, cells), *others = (
        _measure(program, [half_spaces(part, reach) for part in parts], norm)
        for reach in REACHES[: 1 if bounded else 2]
    )
    inexact = [p for *_, p in cells if g.degree(p) > (1 if norm == "l1" else 2) and norm != "l2"]
    slack = ROOT_SLACK * max((abs(c) for p in inexact for c in p.values()), default=0)
    if any(abs(other - value) > slack for other, _ in others):
        truth = Truth.of(INF)
    elif norm in ("l2", "lipschitz"):
        low, high = _root(value)
        truth = Truth(low - slack, high + slack, None if slack else f"sqrt({value})")
    else:
        truth = Truth.of(value, slack)
    return truth.negated() if norm == "min" else truth
