"""Polynomials and bounded polyhedra in Fractions, by brute force.

A polynomial maps tuples of exponents to coefficients. A polyhedron is a list of rows (see
`half_spaces`), and its vertices are found by solving every square subsystem.
"""

import math
from fractions import Fraction
from itertools import combinations, pairwise

from oracles.program import Unsupported, height

ROOT_BITS = 100


def combine(terms):
    total = {}
    for weight, polynomial in terms:
        for powers, c in polynomial.items():
            total[powers] = total[powers] + weight * c if powers in total else weight * c
    return {powers: c for powers, c in total.items() if c}


def multiply(p, q):
    return combine((c, {tuple(map(sum, zip(a, b))): d}) for a, c in p.items() for b, d in q.items())


def degree(polynomial):
    return max(map(sum, polynomial), default=0)


def value(polynomial, point):
    terms = (
        math.prod((x**n for x, n in zip(point, powers) if n), start=c)
        for powers, c in polynomial.items()
    )
    return sum(terms, Fraction(0))


def partial(polynomial, axis):
    return {
        tuple(n - (j == axis) for j, n in enumerate(powers)): c * powers[axis]
        for powers, c in polynomial.items()
        if powers[axis]
    }


def as_row(polynomial, size):
    if degree(polynomial) > 1:
        raise Unsupported("a curved boundary")
    units = (tuple(int(j == axis) for j in range(size)) for axis in range(-1, size))
    return tuple(polynomial.get(unit, Fraction(0)) for unit in units)


def opposite(row):
    return tuple(-c for c in row)


def common_zero(rows):
    """The one point at which as many rows as there are unknowns all vanish, or None."""
    matrix = [list(row) for row in rows]
    for k in range(len(matrix)):
        matrix[k:] = sorted(matrix[k:], key=lambda row: not row[k + 1])
        if not (pivot := matrix[k][k + 1]):
            return None
        for i, row in enumerate(matrix):
            if i != k and row[k + 1]:
                factor = row[k + 1] / pivot
                matrix[i] = [a - factor * b if b else a for a, b in zip(row, matrix[k])]
    return tuple(-row[0] / row[k + 1] for k, row in enumerate(matrix))


def _feasible(rows, systems):
    points = {common_zero(system) for system in systems} - {None}
    return {point for point in points if all(height(row, point) >= 0 for row in rows)}


def vertices(rows):
    return _feasible(rows, combinations(rows, len(rows[0]) - 1))


def cut(rows, corners, row):
    """The rows and vertices of the part where `row` >= 0."""
    new = _feasible(rows, ((row, *rest) for rest in combinations(rows, len(row) - 2)))
    corners = new | {point for point in corners if height(row, point) >= 0}
    return [r for r in (*rows, row) if any(not height(r, point) for point in corners)], corners


def directions(corners):
    """An orthogonal basis of the directions within the hull of `corners`."""
    origin, *others = corners
    basis = []
    for point in others:
        v = [a - b for a, b in zip(point, origin)]
        for u in basis:
            share = dot(u, v) / dot(u, u)
            v = [a - share * b for a, b in zip(v, u)]
        basis += [v] * any(v)
    return basis


def dot(u, v):
    return sum(a * b for a, b in zip(u, v))


def sign_changes(polynomial, low, high):
    """In one variable: a point within 2^-ROOT_BITS of each place where the sign changes."""
    if degree(polynomial) <= 1:
        root = common_zero([as_row(polynomial, 1)])
        return [root[0]] if root and low < root[0] < high else []
    # Bisecting a very long interval would take too long, so apply Cauchy's bound first.
    reach = 1 + max(map(abs, polynomial.values())) / abs(polynomial[degree(polynomial),])
    low, high = max(low, -reach), min(high, reach)
    if low >= high:
        return []
    roots = []
    for a, b in pairwise([low, *sign_changes(partial(polynomial, 0), low, high), high]):
        first, last = value(polynomial, [a]), value(polynomial, [b])
        if first * last < 0:
            while b - a > Fraction(min(high - low, 1), 2**ROOT_BITS):
                middle = (a + b) / 2
                a, b = (middle, b) if value(polynomial, [middle]) * first > 0 else (a, middle)
        if first * last <= 0:
            roots.append(b if first else a)
    return roots


def critical_points(polynomial, rows, corners):
    """Points among which the polynomial has its extremes; only nearly so above degree two."""
    size, order = len(rows[0]) - 1, degree(polynomial)
    if order <= 1:
        return corners
    if size == 1:
        inner = sign_changes(partial(polynomial, 0), min(corners)[0], max(corners)[0])
        return corners | {(x,) for x in inner}
    # Lagrange's conditions, for each set of rows that may be tight.
    gradient = [as_row(partial(polynomial, axis), size) for axis in range(size)]
    points = set(corners)
    for count in range(size):
        for tight in combinations(rows, count):
            system = [(*g, *(row[1 + axis] for row in tight)) for axis, g in enumerate(gradient)]
            point = common_zero(system + [(*row, *[Fraction(0)] * count) for row in tight])
            if point and all(height(row, point) >= 0 for row in rows):
                points.add(point[:size])
    return points


def _boole(function, a, b):
    """The integral of a polynomial of degree at most five."""
    weights = enumerate((7, 32, 12, 32, 7))
    return (b - a) * sum(w * function(a + (b - a) * k / 4) for k, w in weights) / 90


def primitive(polynomial):
    """An antiderivative in the last variable."""
    return {(*p[:-1], p[-1] + 1): c / (p[-1] + 1) for p, c in polynomial.items()}


def integral(polynomial, rows, corners):
    """Over an interval, or over a polygon in vertical slabs."""
    size, inner = len(rows[0]) - 1, primitive(polynomial)
    if size == 1:
        return value(inner, max(corners)) - value(inner, min(corners))
    if size > 2 or degree(polynomial) > 4:
        raise Unsupported("an integral in three variables, or of high degree")

    def column(x):
        top = min(-(c + a * x) / b for c, a, b in rows if b < 0)
        bottom = max(-(c + a * x) / b for c, a, b in rows if b > 0)
        return value(inner, (x, top)) - value(inner, (x, bottom))

    slabs = pairwise(sorted({x for x, _ in corners}))
    return sum((_boole(column, a, b) for a, b in slabs), Fraction(0))
