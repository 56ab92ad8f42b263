"""Rates of nonparametric regression for f = g_q o ... o g_0.

Each component of g_i is beta_i-smooth in t_i variables. The rate is n^-exponent, up to logarithms.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import prod

from constructions._sources import LECTURES
from constructions.interpolation import UNIT, riemann
from verify import (
    Exact,
    Network,
    Statement,
    claim,
    error_range,
    exact,
    inputs,
    sup_error,
    uncheckable,
)


def rate_exponent(betas: Sequence[str | Fraction], dimensions: Sequence[int]) -> Exact:
    """The least 2 b_i/(2 b_i + t_i), where b_i is beta_i times min(beta_l, 1) for each l > i."""
    given, one = [Fraction(beta) for beta in betas], Fraction(1)
    effective = [beta * prod(min(b, one) for b in given[i + 1 :]) for i, beta in enumerate(given)]
    exponents = (2 * beta / (2 * beta + t) for beta, t in zip(effective, dimensions, strict=True))
    return exact(min(exponents), "exponent of the rate")


@claim(
    cases=(
        {"beta": ("2", "1/2"), "t": (1, 2), "value": "1/3"},
        {"beta": ("2", "3"), "t": (1, 2), "value": "3/4"},
        {"beta": ("1/2", "1/2", "4"), "t": (1, 1, 3), "value": "1/3"},
    ),
    source=LECTURES,
    covers="RATE",
)
def exponent(beta: Sequence[str], t: Sequence[int], value: str) -> Statement:
    """For these smoothness indices and dimensions, the stated rate works out to n^-value."""
    return rate_exponent(beta, t) == value


@claim(beta=("1/2", "1", "2", "7/2"), d=(1, 2, 100), source=LECTURES, covers="RATE")
def additive_models(beta: str, d: int) -> Statement:
    """For a sum of d beta-smooth functions of one variable, the stated rate works out to
    n^(-2 beta/(2 beta + 1)), free of d, if the outer sum is counted as d max(beta, 2)-smooth."""
    b = Fraction(beta)
    return rate_exponent((b, d * max(b, Fraction(2))), (1, d)) == 2 * b / (2 * b + 1)


@claim(m=(2, 5, 10), source=LECTURES, covers="RATE")
def composed_errors(m: int) -> Iterator[Statement]:
    """Errors compose as e_i <= C_i e_(i-1)^min(beta_i, 1) + delta_i, with C_i the Hoelder constant.
    Here g_0 = g_1 = x^2 on [0, 1], so C_1 = 2, and each is replaced by a network of m units."""
    (x,) = inputs("x")
    square, delta = riemann(m, shift="1/2"), Fraction(1, 4 * m * m)
    yield sup_error(square, "x^2", on=UNIT) <= delta
    yield error_range(square, on=UNIT).within(0, 1)
    yield sup_error(Network([x], [square(square(x))]), "x^4", on=UNIT) <= 2 * delta + delta


@claim(width=(2, 12, 1024), ratio=("1/4", "1", "3"), source=LECTURES, covers="RATE")
def depth_condition(width: int, ratio: str) -> Iterator[Statement]:
    """The constant in the depth matters: N 2^-m <= N^(-beta/t) holds from
    m = ceil((1 + beta/t) log2 N) on, and not before. Here N is `width` and beta/t is `ratio`."""
    m, target = exact(f"ceil((1 + {ratio})*log2({width}))"), f"{width}^(-{ratio})"
    yield exact(width / 2**m, "N 2^-m") <= target
    yield exact(width / 2 ** (m - 1), "N 2^-(m-1)") > target


_ASYMPTOTIC = "An order of growth over a whole class of functions, with no explicit constant."
UNCHECKABLE = [
    uncheckable(
        "RATE, the risk bound",
        "It bounds an expectation over samples, for a class of functions, up to constants and "
        "logarithms. Its exponents and its approximation steps are checked.",
    ),
    uncheckable("Approximation rates of Mhaskar, Petrushev, Candes and Kurkova", _ASYMPTOTIC),
    uncheckable("Barron's risk bound", _ASYMPTOTIC),
    uncheckable(
        "Rates of wavelet estimators",
        f"{_ASYMPTOTIC} They are given for the error, and the networks' rates for its square.",
    ),
    uncheckable(
        "Oracle inequalities",
        "They range over all estimators and regression functions, with unspecified constants.",
    ),
    uncheckable(
        "Gaussian limits of wide networks",
        "They are limits in distribution. The covariance at finite width is checked.",
    ),
    uncheckable(
        "Results on training",
        "They concern what an algorithm does on random data, not an explicit network.",
    ),
    uncheckable(
        "Lower bound on the number of parameters",
        "That s <= c eta^(-d/beta)/(L log(1/eta)) parameters force a worst-case error of eta "
        "ranges over all networks and functions, and its small constant c is not given.",
    ),
]
