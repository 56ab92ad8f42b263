"""The whole network: a Taylor polynomial on each cell, with coefficients read from a table."""

import itertools
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce
from math import comb, factorial, floor

from constructions._calculus import (
    Index,
    index_factorial,
    multi_indices,
    require_small,
    require_whole,
    value_at,
    variables,
)
from constructions.smooth.stages import Table, extraction, lookup, pack, product, step, total
from verify import (
    Exact,
    Expression,
    InputError,
    Network,
    Number,
    construction,
    exact,
    inputs,
    median_smoothing,
    relu,
)


def _ceil_log(value: int, base: int) -> int:
    return next(power for power in itertools.count() if base**power >= value)


def parameter_terms(d: int, q: int, n: int, ell: int) -> tuple[int, ...]:
    """No parameter exceeds all of these. The first is 1/delta."""
    return 3 * n ** (2 * q) * ell ** (2 * q), 2 * n**d, ell**d, 6


def growth_terms(d: int, q: int, n: int, ell: int) -> tuple[int, int]:
    """The poster's G is the larger of N^((6q-3)/d) L^((6q-2)/d) and NL(N + L^2)."""
    N, L = n**d, ell**d
    return n ** (6 * q - 3) * ell ** (6 * q - 2), N * L * (N + L * L)


@dataclass(frozen=True)
class Design:
    """The sizes for d variables and smoothness q, given N = n^d and L = ell^d."""

    d: int
    q: int
    n: int
    ell: int

    def __post_init__(self) -> None:
        require_whole(1, d=self.d, q=self.q, n=self.n, ell=self.ell)
        require_small(self.cells ** len(variables(self.d)), "cells")

    @property
    def N(self) -> int:
        return int(self.n**self.d)

    @property
    def L(self) -> int:
        return int(self.ell**self.d)

    @property
    def cells(self) -> int:
        """K, the number of cells along each axis."""
        return (self.n * self.ell) ** 2

    @property
    def rate(self) -> Fraction:
        """K^-q = (NL)^(-2q/d)."""
        return Fraction(1, self.cells**self.q)

    @property
    def delta(self) -> Fraction:
        return self.rate / 3

    @property
    def bits(self) -> int:
        """E, the bits of a coefficient that one track holds."""
        return _ceil_log(2 * self.L, 2)

    @property
    def tracks(self) -> int:
        """H, so that EH bits give a coefficient to within K^-q."""
        return -(-(_ceil_log(self.rate.denominator, 2) + 1) // self.bits)

    @property
    def teeth(self) -> int:
        """R, the pieces of each sawtooth in the square."""
        return max(self.N, 2)

    @property
    def folds(self) -> int:
        """m, the layers of the square."""
        return max(1, _ceil_log(self.rate.denominator, self.teeth**2))

    @property
    def cell_error(self) -> Fraction:
        """Taylor's remainder, the rounding of the coefficients, and the error of the products."""
        d, q = self.d, self.q
        rounding = sum(Fraction(d, self.cells) ** k / factorial(k) for k in range(q))
        products = Fraction(sum(map(sum, multi_indices(d, q))), 4)
        return self.rate * (Fraction(d**q, factorial(q)) + rounding + products)

    @property
    def error(self) -> Fraction:
        """B: the medians add d delta."""
        return self.cell_error + self.d * self.delta

    @property
    def depth(self) -> int:
        chain = (self.q - 1) * (self.folds + 1)
        return 2 * self.ell + 3 + self.L * (1 + self.bits) + chain + 2 * self.d

    @property
    def width(self) -> int:
        d, N = self.d, self.N
        each = max(self.tracks * (N + 3) + 1, 2 * self.teeth + self.q + 2)
        return int(3**d) * (comb(self.q - 1 + d, d) * each + 2 * d * self.n + 2 * N + d + 6)

    @property
    def largest_parameter(self) -> int:
        return max(parameter_terms(self.d, self.q, self.n, self.ell))

    @property
    def growth(self) -> int:
        return max(growth_terms(self.d, self.q, self.n, self.ell))


def _corner(design: Design, address: tuple[int, int, int, int]) -> list[Fraction]:
    """The lower corner of the cell whose digits make up the `address` (a, b, c, t)."""
    bases = (design.n, design.n, design.ell, design.ell)
    corner = []
    for axis in range(design.d):
        index = 0
        for part, base in zip(address, bases):
            index = index * base + part // base**axis % base
        corner.append(Fraction(index, design.cells))
    return corner


def _coefficient(f: str, alpha: Index, corner: list[Fraction], bits: int) -> int:
    """The leading bits of (1 + the derivative at the corner)/2."""
    value = value_at(f, corner, alpha)
    if not -1 <= value <= 1:
        place = ", ".join(map(str, corner))
        raise InputError(
            f"the derivative {alpha} of {f} is {value} at ({place}); "
            "scale f so that it and its derivatives up to order q lie in [-1, 1]"
        )
    return min(floor((value + 1) * 2 ** (bits - 1)), (1 << bits) - 1)


def _tables(f: str, alpha: Index, design: Design) -> list[Table]:
    """For each track, the words W[a][b][c], which hold the coefficients of L cells each."""
    E, H, rows, pages = design.bits, design.tracks, range(design.N), range(design.L)
    words = {
        (a, b, c): pack(
            [_coefficient(f, alpha, _corner(design, (a, b, c, t)), E * H) for t in pages], E, H
        )
        for a, b, c in itertools.product(rows, rows, pages)
    }
    return [[[[words[a, b, c][p] for c in pages] for b in rows] for a in rows] for p in range(H)]


def _carried(value: Expression, level: int, least: int = 0) -> Expression:
    """A value of at least `least`, handed on to layer `level` by one unit in each layer."""
    while value.terms and value.level < level:
        value = relu(value - least) + least
    return value


def cellwise(f: str, design: Design, delta: Exact | Fraction | None = None) -> Network:
    """psi_0: near f on the cells, and arbitrary on the strips of width delta between them."""
    x, alphas = inputs(*variables(design.d)), multi_indices(design.d, design.q)
    locate = step(design.n, design.ell, design.delta if delta is None else delta)
    *digits, offsets = zip(*(locate.apply([x_i]) for x_i in x))
    a, b, c, t = (
        total([digit * base**axis for axis, digit in enumerate(part)])
        for part, base in zip(digits, (design.n, design.n, design.ell, design.ell))
    )
    words = lookup([table for alpha in alphas for table in _tables(f, alpha, design)]).apply(
        [a, b, c]
    )
    H, t = design.tracks, _carried(t, words[0].level)
    read = extraction(design.L, design.bits, H)
    derivatives = [2 * read(t, *words[i * H : (i + 1) * H]) - 1 for i in range(len(alphas))]
    multiply, level = product(design.teeth, design.folds), derivatives[0].level
    terms = []
    for alpha, derivative in zip(alphas[1:], derivatives[1:]):
        factors = [y for y, power in zip(offsets, alpha) for _ in range(power)]
        monomial = reduce(
            lambda so_far, y: multiply(so_far, _carried(y, so_far.level)),
            factors[1:],
            _carried(factors[0], level),
        )
        coefficient = _carried(derivative, monomial.level, -1) / index_factorial(alpha)
        terms.append(multiply(monomial, coefficient))
    last = max((term.level for term in terms), default=level)
    return Network(x, [total([_carried(term, last, -1) for term in (derivatives[0], *terms)])])


@lru_cache(maxsize=16)
def _smoothed(f: str, design: Design, delta: Exact | Fraction) -> Network:
    return median_smoothing(cellwise(f, design, delta), cells=design.cells, delta=delta)


@construction
def approximant(
    f: str = "x^3/6", d: int = 1, q: int = 2, n: int = 2, ell: int = 1, delta: Number | None = None
) -> Network:
    """The network for a formula f in the first d of x, y, z. By default delta = 1/(3 K^q)."""
    design = Design(d, q, n, ell)
    return _smoothed(f, design, design.delta if delta is None else exact(delta))
