"""The network, and the sizes that the theorem gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

from constructions._calculus import (
    ceiling,
    multi_indices,
    require_small,
    require_whole,
    variables,
)
from constructions.holder.taylor import Point, degree_of, grid, norm_bounds, taylor_coefficients
from constructions.mult import sharp
from constructions.product import mult_block, multiply, rounds
from verify import (
    Box,
    Exact,
    Expression,
    InputError,
    Network,
    Number,
    block,
    construction,
    exact,
    inputs,
    layer,
    relu,
)

HALF = Fraction(1, 2)


def _is_rational(value: Exact) -> bool:
    return isinstance(value, int | Fraction)


def error_bound(r: int, beta: Any, m: int, M: int, K: Any, B: Any) -> Any:
    """Taylor's remainder, and the products of the 2^r hats that meet at a point."""
    products = r * (2 * M) ** r + Fraction(max(degree_of(beta) - 1, 0), 2)
    return K / M**beta + B * sharp(m) * products


@dataclass(frozen=True)
class Design:
    """The sizes for f in the ball of radius K, with at most N grid points and Mult_m."""

    f: str
    r: int
    beta: Exact
    K: Exact
    N: int
    m: int

    @property
    def degree(self) -> int:
        return degree_of(self.beta)

    @property
    def M(self) -> int:
        return next(M for M in count() if (M + 2) ** self.r > self.N)

    @property
    def B(self) -> int:
        """The coefficients of any P_a add up to at most B/2 in size."""
        return max(ceiling(f"2*({self.K})*e^{self.r}"), 1)

    @property
    def grain(self) -> Fraction:
        return sharp(self.m + 2)

    @cached_property
    def coefficients(self) -> dict[Point, list[Exact]]:
        """Those of each P_a, in the order of `multi_indices`."""
        points = grid(self.r, self.M)
        return {a: list(taylor_coefficients(self.f, a, self.degree).values()) for a in points}

    @property
    def depth(self) -> int:
        return self.m + 10 + (self.m + 4) * rounds(max(self.r, self.degree))

    @property
    def error(self) -> Exact:
        rounded = max(sum(not _is_rational(c) for c in each) for each in self.coefficients.values())
        bound = error_bound(self.r, self.beta, self.m, self.M, self.K, self.B)
        return exact(bound + rounded * self.grain, "bound")

    @property
    def recalled_error(self) -> str:
        K, r, beta, N = f"({self.K})", self.r, f"({self.beta})", self.N
        products = f"(2*{K} + 1)*(1 + {r}^2 + {beta}^2)*6^{r}*{N}*2^-{self.m}"
        return f"{products} + {K}*3^{beta}*{N}^(-{beta}/{r})"


def design_of(
    f: str, r: int, beta: Number, m: int, N: int | None = None, K: Number | None = None
) -> Design:
    """By default K is found from f, and N is the least that the theorem allows."""
    require_whole(1, r=r, m=m)
    if not (exact(beta) > 0 and (K is None or exact(K) >= 0)):
        raise InputError("beta must be positive, and K must not be negative")
    radius = exact(sum(norm_bounds(f, r, degree_of(beta))) if K is None else K)
    least = max(ceiling(f"({beta} + 1)^{r}"), ceiling(f"({radius} + 1)*e^{r}"))
    require_whole(least, N=(N := least if N is None else N))
    require_small(N, "grid points")
    return Design(f, r, exact(beta), radius, N, m)


def _hat(x: Sequence[Expression], a: Point, M: int, times: Network) -> Expression:
    return multiply([relu(Fraction(1) / M - abs(x_j - a_j)) for x_j, a_j in zip(x, a)], times)


def monomials(x: Sequence[Expression], degree: int, times: Network) -> list[Expression]:
    """In the order of `multi_indices`, without the constant."""
    return [
        multiply([relu(x_j) for x_j, power in zip(x, gamma) for _ in range(power)], times)
        for gamma in multi_indices(len(x), degree + 1)[1:]
    ]


def height(powers: Sequence[Expression], coefficients: Sequence[Any], B: Any) -> Expression:
    """Approximates P/B + 1/2, from the `monomials`."""
    constant, *others = coefficients
    polynomial = sum(value * c for value, c in zip(powers, others))
    return relu((polynomial + constant) / B + HALF)


def term(
    value: Expression, x: Sequence[Expression], a: Point, M: int, times: Network
) -> Expression:
    """A `height` times the hat of its grid point."""
    return multiply([value, _hat(x, a, M, times)], times)


def centred(terms: Sequence[Expression], M: int, r: int) -> Expression:
    """What the amplifier reads: the hats add up to M^-r, and each height holds a half."""
    half: Fraction = HALF / M**r
    return sum(terms[1:], terms[0]) - half


def hat(a: Point, M: int, m: int) -> Network:
    """Approximates H_a/M^r: the factor M^r would take parameters above 1."""
    x = inputs(*variables(len(a)))
    return Network(x, [_hat(x, a, M, mult_block(m))])


def amplifier(first: int, second: int) -> Network:
    """z -> first * second * z in four layers with weights 1 and -1, by adding up copies."""

    def copies(size: int) -> list[dict[int, int]]:
        return [{sign: 1} for sign in (0, 1) for _ in range(size)]

    sums = [dict.fromkeys(range(start, start + first), 1) for start in (0, first)]
    hidden = [layer([[1], [-1]]), layer(copies(first)), layer(sums), layer(copies(second))]
    output = layer([[1] * second + [-1] * second], activation="identity")
    return Network.from_layers([*hidden, output])


@lru_cache(maxsize=8)
def build(design: Design) -> Network:
    r, M, B, times = design.r, design.M, design.B, mult_block(design.m)
    x, terms = inputs(*variables(r)), []
    powers = monomials(x, design.degree, times)
    for a, coefficients in design.coefficients.items():
        rounded = [c if _is_rational(c) else c // design.grain * design.grain for c in coefficients]
        if sum(map(abs, rounded)) > B * HALF:
            raise InputError(f"{design.f} is not in the ball of radius K = {design.K}")
        terms.append(term(height(powers, rounded, B), x, a, M, times))
    reach = Box(z=(-1, len(terms)))
    gain = block(amplifier(M**r, B), f"{B * M**r}*z", on=reach, name="the amplifier")
    return Network(x, [gain(centred(terms, M, r))])


@construction
def approximant(
    f: str = "x*(1 - x)",
    r: int = 1,
    beta: Number = 2,
    m: int = 8,
    N: int | None = None,
    K: Number | None = None,
) -> Network:
    """The network for a formula f in the first r of x, y, z.

    It multiplies each hat by P_a/B + 1/2, which lies in [0, 1], adds up, and undoes the scaling.
    """
    return build(design_of(f, r, beta, m, N, K))
