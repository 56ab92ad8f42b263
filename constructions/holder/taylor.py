"""Hats, Taylor polynomials and the Hoelder norm, as formulas."""

from fractions import Fraction
from functools import cache
from itertools import product
from math import comb, prod

from constructions._calculus import (
    Index,
    ceiling,
    index_factorial,
    multi_indices,
    partial,
    sup_norm,
    symbols,
    value_at,
    variables,
)
from verify import (
    Exact,
    InputError,
    Number,
    exact,
    prove,
)

Point = tuple[Fraction, ...]


def degree_of(beta: Number) -> int:
    """n, the largest whole number below beta."""
    return ceiling(beta) - 1


def grid(r: int, M: int) -> list[Point]:
    return list(product([Fraction(i, M) for i in range(M + 1)], repeat=r))


def hat_formula(a: Point, M: int) -> str:
    return "*".join(f"relu(1 - {M}*abs({x} - {a_j}))" for x, a_j in zip(variables(len(a)), a))


def taylor_coefficients(f: str, a: Point, degree: int) -> dict[Index, Exact]:
    """P_a in powers of x itself, by expanding each (x - a)^alpha."""
    indices = multi_indices(len(a), degree + 1)
    coefficients = dict.fromkeys(indices, exact(0))
    for alpha in indices:
        leading = value_at(f, a, alpha) / index_factorial(alpha)
        for gamma in product(*(range(power + 1) for power in alpha)):
            share = prod(comb(i, j) * (-a_j) ** (i - j) for i, j, a_j in zip(alpha, gamma, a))
            coefficients[gamma] += leading * share
    return coefficients


def glued_formula(f: str, r: int, degree: int, M: int) -> str:
    """The sum of H_a P_a."""

    def polynomial(a: Point) -> str:
        return " + ".join(
            "*".join([f"({c})", *(f"{x}^{k}" for x, k in zip(variables(r), gamma) if k)])
            for gamma, c in taylor_coefficients(f, a, degree).items()
        )

    return " + ".join(f"{hat_formula(a, M)}*({polynomial(a)})" for a in grid(r, M))


def norm_terms(f: str, r: int, degree: int) -> list[object]:
    """Formulas whose sup norms add up to a radius for f. It is the least one if beta is whole.

    On the unit cube a seminorm is at most the Lipschitz constant in the max norm.
    """
    derivatives = {alpha: partial(f, alpha) for alpha in multi_indices(r, degree + 1)}
    highest = [each for alpha, each in derivatives.items() if sum(alpha) == degree]
    slopes = [sum(abs(each.diff(x)) for x in symbols(r)) for each in highest]
    return [*derivatives.values(), *slopes]


@cache
def norm_bounds(f: str, r: int, degree: int) -> list[Fraction]:
    """A proved bound on each of the `norm_terms`, rounded up to a multiple of 1/64."""
    advice = f"no Hoelder radius was found for {f}; give one as K"
    try:
        uppers = [prove(sup_norm(term, r), digits=4).upper for term in norm_terms(f, r, degree)]
    except InputError as error:
        raise InputError(f"{advice} ({error})") from None
    bounds = [Fraction(ceiling(64 * upper), 64) for upper in uppers if not isinstance(upper, float)]
    if len(bounds) < len(uppers):
        raise InputError(advice)
    return bounds
