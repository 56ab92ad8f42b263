"""Taylor models: polynomials with ball coefficients in t, which runs over [-1, 1]^d.

A model encloses f if, at each t, some choice of coefficients from the balls gives f(t). The choice
may change with t, so a remainder is just a wider constant term. The coefficients are held in an
`arb_poly`, by rising degree; only in one variable is its own product or value the model's.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import combinations_with_replacement, pairwise
from operator import mul
from typing import TypeAlias

from flint import arb, arb_poly

Model: TypeAlias = arb_poly
UNIT = arb(0, 1)
NO_ERROR = arb(0)
_MOST_COEFFICIENTS, _HIGHEST_ORDER = 3000, 1024


def spread(size: arb) -> arb:
    """A ball around 0 that holds all numbers no larger in magnitude than one in `size`."""
    return arb(0, size)


def span(model: Model) -> arb:
    """Every value. Horner's rule on [-1, 1] adds up the magnitudes, whatever the monomials are."""
    return model(UNIT)


def _tail(model: Model, start: int) -> arb:
    return model.right_shift(start)(UNIT) * UNIT


class Space:
    """The models in `dimension` variables. A monomial is a rising tuple of axes."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.monomials: list[tuple[int, ...]] = [()]
        self._starts = [0, 1]  # where each degree begins
        self._index: dict[tuple[int, ...], int] = {(): 0}
        self._parents = [0]  # each monomial without its last factor
        self._orderings = [1]  # its multinomial coefficient
        self.highest_order = 1
        while self.highest_order < _HIGHEST_ORDER and (
            math.comb(self.highest_order + 1 + dimension, dimension) <= _MOST_COEFFICIENTS
        ):
            self.highest_order += 1
        self._pairs = lru_cache(maxsize=128)(self._list_pairs)
        self._fibres = cache(self._list_fibres)

    def size(self, degree: int) -> int:
        """The number of monomials up to `degree`."""
        while len(self._starts) < degree + 2:
            k = len(self._starts) - 1
            for monomial in combinations_with_replacement(range(self.dimension), k):
                parent = self._index[monomial[:-1]]
                self._index[monomial] = len(self.monomials)
                self.monomials.append(monomial)
                self._parents.append(parent)
                self._orderings.append(self._orderings[parent] * k // monomial.count(monomial[-1]))
            self._starts.append(len(self.monomials))
        return self._starts[degree + 1]

    def degree(self, model: Model) -> int:
        length = len(model)
        while self._starts[-1] < length:
            self.size(len(self._starts) - 1)
        return max(bisect_left(self._starts, length) - 1, 0)

    def _coefficients(self, model: Model) -> tuple[list[arb], int]:
        degree, coefficients = self.degree(model), model.coeffs()
        return coefficients + [NO_ERROR] * (self.size(degree) - len(coefficients)), degree

    def _powers(self, point: Sequence[arb], count: int) -> list[arb]:
        powers = [arb(1)]
        for parent, monomial in zip(self._parents[1:count], self.monomials[1:count]):
            powers.append(powers[parent] * point[monomial[-1]])
        return powers

    def value(self, model: Model, point: Sequence[arb]) -> arb:
        if self.dimension == 1:
            return model(point[0])
        coefficients, _ = self._coefficients(model)
        return sum(map(mul, coefficients, self._powers(point, len(coefficients))), NO_ERROR)

    def mean(self, model: Model) -> arb:
        """The average over the box."""
        total = NO_ERROR
        for coefficient, monomial in zip(self._coefficients(model)[0], self.monomials):
            exponents = [monomial.count(axis) for axis in set(monomial)]
            # Only the midpoint of an odd term averages out: the choice in its ball may vary.
            odd = any(exponent % 2 for exponent in exponents)
            term = spread(coefficient.rad()) if odd else coefficient
            total += term / math.prod(exponent + 1 for exponent in exponents)
        return total

    def product(self, a: Model, b: Model, order: int) -> tuple[Model, arb]:
        """A model of degree at most `order`, and the part of its error that truncation added."""
        if self.dimension == 1:
            full = a * b
            if len(full) <= order + 1:
                return full, NO_ERROR
            error = _tail(full, order + 1)
            return full.truncate(order + 1) + error, error
        (left, m), (right, n) = self._coefficients(a), self._coefficients(b)
        firsts, seconds, groups = self._pairs(m, n, min(order, m + n))
        terms = list(map(mul, map(left.__getitem__, firsts), map(right.__getitem__, seconds)))
        kept = arb_poly([sum(terms[start + 1 : end], terms[start]) for start, end in groups])
        if m + n <= order:
            return kept, NO_ERROR
        error = _tail(self._norms(left, m) * self._norms(right, n), order + 1)
        return kept + error, error

    def _norms(self, coefficients: list[arb], degree: int) -> arb_poly:
        blocks = pairwise(self._starts[: degree + 2])
        return arb_poly([sum(map(abs, coefficients[start:end]), NO_ERROR) for start, end in blocks])

    def _list_pairs(
        self, m: int, n: int, order: int
    ) -> tuple[list[int], list[int], list[tuple[int, int]]]:
        """The pairs of monomials whose product is kept, in one group for each product."""
        pairs: list[list[tuple[int, int]]] = [[] for _ in range(self.size(order))]
        for i, first in enumerate(self.monomials[: self.size(min(m, order))]):
            for j, second in enumerate(self.monomials[: self.size(min(n, order - len(first)))]):
                pairs[self._index[tuple(sorted(first + second))]].append((i, j))
        starts = [0]
        for group in pairs:
            starts.append(starts[-1] + len(group))
        firsts, seconds = zip(*(pair for group in pairs for pair in group))
        return list(firsts), list(seconds), list(pairwise(starts))

    def ridge(self, series: arb_poly, slopes: Sequence[arb]) -> Model:
        """The one-variable `series` at slopes . t."""
        if self.dimension == 1:
            return series(arb_poly([0, slopes[0]]))
        coefficients = series.coeffs()
        count = self.size(len(coefficients) - 1)
        terms = zip(self._powers(slopes, count), self._orderings, self.monomials[:count])
        return arb_poly([power * ways * coefficients[len(axes)] for power, ways, axes in terms])

    def restricted(self, model: Model, axis: int, line: arb_poly) -> Model:
        """The model at line(t[axis]) in place of t[axis]. Negligible degrees join the error."""
        if len(model) <= 1:
            return model
        if self.dimension == 1:
            model = model(line)
        else:
            coefficients, degree = self._coefficients(model)
            for fibre in self._fibres(degree, axis):
                if len(fibre) == 1:
                    break  # as are all that follow, which have the highest degree
                moved = arb_poly([coefficients[i] for i in fibre])(line)
                for power, i in enumerate(fibre):
                    coefficients[i] = moved[power]
            model = arb_poly(coefficients)
        degree, allowed = self.degree(model), model[0].rad() / 64
        while degree > 2 and (tail := _tail(model, self._starts[degree])).rad() < allowed:
            model, degree = model.truncate(self._starts[degree]) + tail, degree - 1
        return model

    def _list_fibres(self, degree: int, axis: int) -> list[list[int]]:
        fibres: dict[tuple[int, ...], list[int]] = {}
        for i, monomial in enumerate(self.monomials[: self.size(degree)]):
            fibres.setdefault(tuple(a for a in monomial if a != axis), []).append(i)
        return list(fibres.values())

    def slopes(self, model: Model) -> list[arb]:
        return [model[1 + axis] for axis in range(self.dimension)]

    def reach(self, model: Model) -> arb:
        """A bound on the distance from the constant term. Unlike a radius it has full precision."""
        return sum(map(abs, self.slopes(model)), _tail(model, 1 + self.dimension))

    def slices(self, model: Model, axis: int) -> list[Model]:
        """The coefficient of each power of t[axis], as a model in the other variables."""
        coefficients, degree = self._coefficients(model)
        rows = [[NO_ERROR] * self.size(degree - power) for power in range(degree + 1)]
        for fibre in self._fibres(degree, axis):
            for row, i in zip(rows, fibre):
                row[fibre[0]] = coefficients[i]
        return list(map(arb_poly, rows))


space_of: Callable[[int], Space] = lru_cache(maxsize=8)(Space)
