"""The error for every function in the ball. One cell of the grid stands for all of them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product
from math import prod
from operator import or_
from typing import Any

from constructions._calculus import index_factorial, multi_indices, variables
from constructions._results import lectures
from constructions._sources import OURS
from constructions.holder.network import centred, error_bound, height, monomials, term
from constructions.mult import AXES, SQUARE, mult, sharp
from verify import (
    Box,
    Expression,
    Network,
    Real,
    Statement,
    Whole,
    activate,
    any_network,
    error_range,
    inputs,
    relu,
    sup_error,
    theorem,
    vanishes,
)

TAYLOR = (
    "Taylor's theorem, by which P_a is within K*M^-beta of f on the cells at a, "
    "and its coefficient of x^gamma is at most K/gamma!"
)


def _any_product(m: int) -> Network:
    """Any function from the square to [0, 1] that is as near to x*y as Mult_m."""
    x, y = inputs("x y")
    near = any_network("x*y", on=SQUARE, within=sharp(m))
    return Network([x, y], [1 - relu(1 - relu(near(x, y)))])


class _Polynomial:
    """Its coefficients are inputs too, so that a supremum runs over all of them."""

    def __init__(self, label: int, r: int, beta: int, K: Fraction) -> None:
        self._indices, self._degree = multi_indices(r, beta), beta - 1
        self.ranges = {f"c{label}_{''.join(map(str, gamma))}": (-K, K) for gamma in self._indices}
        self.inputs = inputs(*self.ranges)
        self._coefficients = [c / index_factorial(g) for c, g in zip(self.inputs, self._indices)]

    def at(self, x: Sequence[Expression]) -> Any:
        powers = (prod(v for v, n in zip(x, gamma) for _ in range(n)) for gamma in self._indices)
        return sum(c * power for c, power in zip(self._coefficients, powers))

    def height(self, x: Sequence[Expression], B: Fraction, times: Network) -> Expression:
        return height(monomials(x, self._degree, times), self._coefficients, B)


def _near_terms(
    beta: int, m: int, M: int, a: Sequence[Fraction], K: Fraction, B: Fraction
) -> Iterator[Statement]:
    r, times, step = len(a), _any_product(m), Fraction(1) / M
    x, cell = inputs(*variables(r)), {v: (low, low + step) for v, low in zip(variables(r), a)}
    corners = list(product(*cell.values()))
    hats = [prod(relu(1 - M * abs(v - b)) for v, b in zip(x, corner)) for corner in corners]
    yield sup_error(Network(x, [sum(hats)]), 1, on=Box(**cell)) <= 0

    polynomials = [_Polynomial(j, r, beta, K) for j in range(len(corners))]
    remainders = {f"rho{j}": (-K / M**beta, K / M**beta) for j in range(len(corners))}
    rho = inputs(*remainders)
    f = sum(H * (P.at(x) + rest) for H, P, rest in zip(hats, polynomials, rho))
    terms = [term(P.height(x, B, times), x, b, M, times) for P, b in zip(polynomials, corners)]
    unknowns = [*x, *(c for P in polynomials for c in P.inputs), *rho]
    network = Network(unknowns, [B * M**r * centred(terms, M, r)])
    ranges = {name: ends for P in polynomials for name, ends in P.ranges.items()}
    domain = Box(**cell, **ranges, **remainders)
    yield sup_error(network, f, on=domain) <= error_bound(r, beta, m, M, K, B)


def _far_term(r: int, beta: int, m: int, M: int, K: Fraction, B: Fraction) -> Statement:
    """u is x less the term's grid point."""
    p, q = inputs("p q")
    are_positive = (1 - activate("heaviside", -p)) * (1 - activate("heaviside", -q))
    times = Network([p, q], [_any_product(m)(p, q) * are_positive])
    names, P, step = [f"u{axis}" for axis in range(r)], _Polynomial(0, r, beta, K), Fraction(1) / M
    x, u = inputs(*variables(r)), inputs(*names)
    far = term(P.height(x, B, times), u, (Fraction(0),) * r, M, times)
    around = {**dict.fromkeys(variables(r), (0, 1)), **dict.fromkeys(names, (-1, 1)), **P.ranges}
    outside = (Box(**{**around, v: span}) for v in names for span in ((-1, -step), (step, 1)))
    return vanishes(Network([*x, *u, *P.inputs], [far]), on=reduce(or_, outside))


@theorem(
    r=(1, 2),
    beta=(2, 3),
    m=Whole(1),
    M=Whole(1),
    a=[Real(0, "1 - 1/M")] * 2,
    K=Real(0, "inf", open="low"),
    B=Real("2*K*e^r", "inf"),
    source=OURS,
    covers=lectures.HOLDER,
)
def error(
    r: int, beta: int, m: int, M: int, a: Sequence[Fraction], K: Fraction, B: Fraction
) -> Iterator[Statement]:
    """For every f in the ball of radius `K`, every `B >= 2*K*e^r` and every cell of side `1/M`, the
    terms of our network at the cell's corners are together within
    `K*M^-beta + B*4^(-m - 2)*(r*(2*M)^r + (beta - 2)/2)` of f. Any other term is 0 on the
    cell. These are separate statements: adding them up to a bound on the whole network is left to
    the reader.

    The cell starts at `a`. Taylor's theorem gives f as the sum over the corners of `H*(P + rho)`.
    Statement 1 is the bound, for all coefficients c and remainders `rho` that the theorem allows.
    Statement 2 says that the corners' hats add up to 1, and statement 3 that a far term is 0.
    These hold for any product that errs by at most `4^(-m - 2)`, has values in [0, 1] and is 0
    where a factor is; it is their f. The remaining statements show that Mult_m is one.

    This is not the network of `whole_network` and `size`: the coefficients are not rounded here,
    and the last factor `B*M^r` is one weight.
    """
    partition, bound = _near_terms(beta, m, M, a[:r], K, B)
    yield bound.trusting(TAYLOR)
    yield partition
    yield _far_term(r, beta, m, M, K, B)
    yield sup_error(mult(m), "x*y", on=SQUARE) <= sharp(m)
    yield error_range(mult(m), on=SQUARE).within(0, 1)
    yield vanishes(mult(m), on=AXES)
