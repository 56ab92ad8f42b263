"""Taylor models: polynomials with ball coefficients in t, which runs over [-1, 1]^d.

A model encloses f if, at each t, some choice of coefficients from the balls gives f(t). The choice
may change with t, so a remainder is just a wider constant term. The coefficients are held in an
`arb_poly`, by rising degree; only in one variable is its own product or value the model's.

The model of a node from those of its operands, with `space = space_of(d)`, inside
`with precision(bits)`:

    an input on [low, high]   space.variable(axis, low, high)
    a constant or a range     constant(low, high)
    a sum or a multiple       a + b, a * ball, a + ball
    a product                 space.product(a, b, order)[0]
    a function                Composer(space, order).composed(analytic(name), a).model, in series.py
    its values                span(a), a ball; space.bounds(a), tighter ends; peaks.highest

A model that is not finite says nothing, and a product with 0 would hide that: test `span(a)`.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, combinations_with_replacement, pairwise, product
from operator import mul
from typing import TypeAlias

from flint import arb, arb_mat, arb_poly
from gmpy2 import mpq

from verify.kernel.balls import ball
from verify.kernel.errors import Rejected

Model: TypeAlias = arb_poly
Ridge: TypeAlias = tuple[arb_poly, Sequence[arb]]  # a series in one variable, at slopes . t
UNIT = arb(0, 1)
NO_ERROR = arb(0)
_MOST_COEFFICIENTS, _HIGHEST_ORDER = 130_000, 1024
_MOST_PAIRS = 400_000  # of coefficients in one product, which then takes a fraction of a second


def spread(size: arb) -> arb:
    """A ball around 0 that holds all numbers no larger in magnitude than one in `size`."""
    return arb(0, size)


def constant(low: mpq, high: mpq) -> Model:
    """A model of every function whose values lie from `low` to `high`."""
    return arb_poly([ball((low + high) / 2) + spread(ball((high - low) / 2))])


def span(model: Model) -> arb:
    """Every value. Horner's rule on [-1, 1] adds up the magnitudes, whatever the monomials are."""
    return model(UNIT)


def _tail(model: Model, start: int) -> arb:
    return model.right_shift(start)(UNIT) * UNIT


class Space:
    """The models in `dimension` variables. A monomial is a rising tuple of axes."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.highest_order = 1
        while self.highest_order < _HIGHEST_ORDER and (
            math.comb(self.highest_order + 1 + dimension, dimension) <= _MOST_COEFFICIENTS
        ):
            self.highest_order += 1
        self._monomials: list[tuple[int, ...]] = [()]
        self._starts = [0, 1]  # where each degree begins
        # A monomial's code has its exponents as digits, so that a product adds codes.
        self._base, self._codes, self._index = self.highest_order + 1, [0], {0: 0}
        self._parents = [0]  # each monomial without its last factor
        self._orderings = [1]  # its multinomial coefficient
        self._pairs = lru_cache(maxsize=128)(self._list_pairs)
        self._fibres = cache(self._list_fibres)

    def size(self, degree: int) -> int:
        """The number of monomials up to `degree`, which is at most `highest_order`."""
        while len(self._starts) < degree + 2:
            k = len(self._starts) - 1
            if k > self.highest_order:
                raise Rejected(f"a model in {self.dimension} inputs has an order below {k}")
            digits = [self._base**axis for axis in range(self.dimension)]
            new = tuple(combinations_with_replacement(range(self.dimension), k))
            for monomial in new:
                code = sum(map(digits.__getitem__, monomial))
                parent = self._index[code - digits[monomial[-1]]]
                self._index[code] = len(self._codes)
                self._codes.append(code)
                self._parents.append(parent)
                self._orderings.append(self._orderings[parent] * k // monomial.count(monomial[-1]))
            self._monomials += new
            self._starts.append(len(self._monomials))
        return self._starts[degree + 1]

    def monomials(self, degree: int) -> list[tuple[int, ...]]:
        return self._monomials[: self.size(degree)]

    def variable(self, axis: int, low: mpq, high: mpq) -> Model:
        return arb_poly([ball((low + high) / 2), *[0] * axis, ball((high - low) / 2)])

    def degree(self, model: Model) -> int:
        length = len(model)
        if self.dimension == 1:
            return max(length - 1, 0)
        while self._starts[-1] < length:
            self.size(len(self._starts) - 1)
        return max(bisect_left(self._starts, length) - 1, 0)

    def _coefficients(self, model: Model) -> tuple[list[arb], int]:
        degree, coefficients = self.degree(model), model.coeffs()
        return coefficients + [NO_ERROR] * (self.size(degree) - len(coefficients)), degree

    def _powers(self, point: Sequence[arb], count: int) -> list[arb]:
        powers = [arb(1)]
        for parent, monomial in zip(self._parents[1:count], self._monomials[1:count]):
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
        for coefficient, monomial in zip(self._coefficients(model)[0], self._monomials):
            exponents = [monomial.count(axis) for axis in set(monomial)]
            # Only the midpoint of an odd term averages out: the choice in its ball may vary.
            odd = any(exponent % 2 for exponent in exponents)
            term = spread(coefficient.rad()) if odd else coefficient
            total += term / math.prod(exponent + 1 for exponent in exponents)
        return total

    def product(self, a: Model, b: Model, order: int) -> tuple[Model, arb]:
        """A model of degree at most `order`, and the part of its error that truncation added."""
        if self.dimension == 1 or len(a) <= 1 or len(b) <= 1:
            return self.truncated(a * b, order)
        left, m = self._coefficients(a)
        right, n = (left + [c * 2 for c in left], m) if a is b else self._coefficients(b)
        firsts, seconds, groups, order = self._pairs(m, n, min(order, m + n), a is b)
        terms = list(map(mul, map(left.__getitem__, firsts), map(right.__getitem__, seconds)))
        kept = arb_poly([sum(terms[start + 1 : end], terms[start]) for start, end in groups])
        if m + n <= order:
            return kept, NO_ERROR
        norms = self._norms(left, m)
        error = _tail(norms * (norms if a is b else self._norms(right, n)), order + 1)
        return kept + error, error

    def truncated(self, model: Model, order: int) -> tuple[Model, arb]:
        length = order + 1 if self.dimension == 1 else math.comb(order + self.dimension, order)
        if len(model) <= length:
            return model, NO_ERROR
        error = _tail(model, length)
        return model.truncate(length) + error, error

    def _norms(self, coefficients: list[arb], degree: int) -> arb_poly:
        blocks = pairwise(self._starts[: degree + 2])
        return arb_poly([sum(map(abs, coefficients[start:end]), NO_ERROR) for start, end in blocks])

    def _list_pairs(
        self, m: int, n: int, order: int, is_square: bool
    ) -> tuple[list[int], list[int], list[tuple[int, int]], int]:
        """The pairs of monomials whose product is kept, in one group for each product.

        Last comes the degree up to which they are kept. In a square, each pair of different
        monomials comes once, and its second is looked up among the doubled coefficients.
        """

        def partners(degree: int) -> int:
            return self.size(min(n, order - degree))

        blocks = list(enumerate(pairwise(self._starts[: m + 2])))
        while sum((b - a) * partners(k) for k, (a, b) in blocks[: order + 1]) > _MOST_PAIRS:
            order -= 1
        pairs: list[list[tuple[int, int]]] = [[] for _ in range(self.size(order))]
        codes, index, doubled = self._codes, self._index, self.size(m) * is_square
        for degree, block in blocks[: order + 1]:
            for i in range(*block):
                for j in range(i * is_square, partners(degree)):
                    pairs[index[codes[i] + codes[j]]].append((i, j + doubled * (i != j)))
        starts = [0, *accumulate(map(len, pairs))]
        firsts, seconds = zip(*chain(*pairs))
        return list(firsts), list(seconds), list(pairwise(starts)), order

    def ridge(self, series: arb_poly, slopes: Sequence[arb]) -> Model:
        """The one-variable `series` at slopes . t."""
        if self.dimension == 1:
            return series(arb_poly([0, slopes[0]]))
        coefficients = series.coeffs()
        count = self.size(len(coefficients) - 1)
        terms = zip(self._powers(slopes, count), self._orderings, self._monomials[:count])
        return arb_poly([power * ways * coefficients[len(axes)] for power, ways, axes in terms])

    def ridges(self, ridges: Sequence[Ridge], tick: Callable[[], None]) -> Model:
        """The sum of many ridges in several variables, by products of matrices.

        A monomial is one in the first half of the variables times one in the rest. So its
        coefficient is a sum over the ridges of a power from each half, and a term of the series.
        """
        degree, cut = max(len(series) for series, _ in ridges) - 1, self.dimension // 2
        total, halves = [NO_ERROR] * self.size(degree), []
        for axes in (range(cut), range(cut, self.dimension)):
            slopes = {axis: [each[axis] for _, each in ridges] for axis in axes}
            powers = [{0: [arb(1)] * len(ridges)}]  # by degree and code, for each ridge
            for _ in range(degree):
                tick()
                steps = {c + self._base**a: (c, a) for c in powers[-1] for a in axes}
                lower = powers[-1]
                powers.append({k: [*map(mul, lower[c], slopes[a])] for k, (c, a) in steps.items()})
            halves.append(powers)
        for p, q in product(range(degree + 1), repeat=2):
            if p + q <= degree:
                tick()
                few, many = sorted((halves[0][p], halves[1][q]), key=len)
                terms = [series[p + q] for series, _ in ridges]
                scaled = arb_mat([list(map(mul, row, terms)) for row in few.values()])
                sums = (arb_mat(list(many.values())) * scaled.transpose()).entries()
                for (a, b), value in zip(product(many, few), sums):
                    place = self._index[a + b]
                    total[place] = value * self._orderings[place]
        return arb_poly(total)

    def substituted(self, series: arb_poly, z: Model, order: int) -> tuple[Model, arb]:
        """The one-variable `series` at `z`, and the part of the error that truncation added."""
        degree, radius = len(series) - 1, span(z).abs_upper()
        model, dropped = arb_poly([series[degree]] if degree >= 0 else []), NO_ERROR
        for k in reversed(range(degree)):
            # k more factors of z follow. If it is 0 at t = 0, the higher degrees would go anyway.
            model, lost = self.product(model, z, max(order - k, 1))
            model, dropped = model + series[k], dropped * radius + lost
        return model, dropped

    def trimmed(self, model: Model) -> Model:
        """The model without those degrees above 2 that are negligible beside its error."""
        degree, allowed = self.degree(model), model[0].rad() / 64
        while degree > 2:
            start = degree if self.dimension == 1 else self._starts[degree]
            if not (tail := _tail(model, start)).rad() < allowed:
                break
            model, degree = model.truncate(start) + tail, degree - 1
        return model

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
        return self.trimmed(model)

    def _list_fibres(self, degree: int, axis: int) -> list[list[int]]:
        fibres: dict[int, list[int]] = {}
        digit, count = self._base**axis, self.size(degree)
        for i, code in enumerate(self._codes[:count]):
            fibres.setdefault(code - code // digit % self._base * digit, []).append(i)
        return list(fibres.values())

    def slopes(self, model: Model) -> list[arb]:
        return list(map(model.__getitem__, range(1, self.dimension + 1)))

    def reach(self, model: Model) -> arb:
        """A bound on the distance from the constant term. Unlike a radius it has full precision."""
        return sum(map(abs, self.slopes(model)), _tail(model, 1 + self.dimension))

    def bounds(self, model: Model) -> tuple[arb, arb]:
        """Exact numbers below and above every value."""
        reach = self.reach(model)
        return (model[0] - reach).lower(), (model[0] + reach).upper()

    def slices(self, model: Model, axis: int) -> list[Model]:
        """The coefficient of each power of t[axis], as a model in the other variables."""
        coefficients, degree = self._coefficients(model)
        rows = [[NO_ERROR] * self.size(degree - power) for power in range(degree + 1)]
        for fibre in self._fibres(degree, axis):
            for row, i in zip(rows, fibre):
                row[fibre[0]] = coefficients[i]
        return list(map(arb_poly, rows))


space_of: Callable[[int], Space] = lru_cache(maxsize=8)(Space)
