"""Rates of nonparametric regression for f = g_q o ... o g_0.

Each component of g_i has the smoothness `beta_i` in `t_i` variables. The rate is `n^-exponent`, up
to logarithms.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import prod

from constructions._results import lectures
from constructions._sources import LECTURES, OURS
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
    source=OURS,
    covers=[lectures.RATE.step, lectures.COMPOSITIONS.remark],
)
def exponent(beta: Sequence[str], t: Sequence[int], value: str) -> Statement:
    """For these smoothness indices and dimensions, the formula for the rate works out to
    `n^-value`."""
    return rate_exponent(beta, t) == value


@claim(beta=("1/2", "1", "2", "7/2"), d=(1, 2, 100), source=LECTURES, covers=lectures.RATE.step)
def additive_models(beta: str, d: int) -> Statement:
    """For a sum of `d` functions of one variable with smoothness `beta`, the formula for the rate
    works out to `n^(-2*beta/(2*beta + 1))`, if we give the outer sum the smoothness
    `d*max(beta, 2)`."""
    b = Fraction(beta)
    return rate_exponent((b, d * max(b, Fraction(2))), (1, d)) == 2 * b / (2 * b + 1)


@claim(m=(2, 5, 10), source=OURS, covers=lectures.RATE.step)
def composed_errors(m: int) -> Iterator[Statement]:
    """A network of `m` units maps [0, 1] into itself and is within `delta = 1/(4*m^2)` of `x^2`.
    Composed with itself, it is within `3*delta` of `x^4`."""
    (x,) = inputs("x")
    square, delta = riemann(m, shift="1/2"), Fraction(1, 4 * m * m)
    yield sup_error(square, "x^2", on=UNIT) <= delta
    yield error_range(square, on=UNIT).within(0, 1)
    yield sup_error(Network([x], [square(square(x))]), "x^4", on=UNIT) <= 2 * delta + delta


@claim(width=(2, 12, 1024), ratio=("1/4", "1", "3"), source=OURS, covers=lectures.RATE.step)
def depth_condition(width: int, ratio: str) -> Iterator[Statement]:
    """`N*2^-m <= N^(-beta/t)` holds at `m = ceil((1 + beta/t)*log2(N))`, and not one before. Here
    `N` is the width and `beta/t` the ratio."""
    m, target = exact(f"ceil((1 + {ratio})*log2({width}))"), f"{width}^(-{ratio})"
    yield exact(width / 2**m, "N 2^-m") <= target
    yield exact(width / 2 ** (m - 1), "N 2^-(m-1)") > target


def risk_terms(m: Exact, n: int) -> Exact:
    return exact(1 / m + m * exact(f"log({n})") / n, "1/m + m log(n)/n")


@claim(n=(10, 1000, 10**9), source=OURS, covers=lectures.BARRON_RISK.step)
def balance(n: int) -> Iterator[Statement]:
    """At `m = ceil(sqrt(n/log(n)))`, the sum `1/m + m*log(n)/n` is at least `2*sqrt(log(n)/n)`, and
    exceeds that by at most `log(n)/n`."""
    risk = risk_terms(exact(f"ceil(sqrt({n}/log({n})))"), n)
    yield risk >= f"2*sqrt(log({n})/{n})"
    yield risk <= f"2*sqrt(log({n})/{n}) + log({n})/{n}"


_ASYMPTOTIC = "An order of growth over a whole class of functions, with no explicit constant."
UNCHECKABLE = [
    uncheckable(
        lectures.RATE,
        "It bounds an expectation over samples, for a class of functions, up to constants and "
        "logarithms. Its exponents and its approximation steps are checked.",
    ),
    uncheckable(
        lectures.COMPOSITIONS,
        "It is an assumption, and its example only counts the arguments of unspecified functions. "
        "The exponent of the rate is worked out for those counts.",
    ),
    uncheckable(lectures.SHALLOW_RATES, _ASYMPTOTIC),
    uncheckable(lectures.CANDES, _ASYMPTOTIC),
    uncheckable(lectures.KURKOVA, _ASYMPTOTIC),
    uncheckable(lectures.BARRON_RISK, f"{_ASYMPTOTIC} The balance of its two terms is checked."),
    uncheckable(lectures.WAVELETS, _ASYMPTOTIC),
    uncheckable(
        lectures.ORACLE,
        "It ranges over all estimators and regression functions, with an unspecified constant.",
    ),
    uncheckable(
        lectures.GAUSSIAN_LIMIT,
        "They are limits in distribution. The covariance at finite width is checked.",
    ),
    uncheckable(
        lectures.TRAINING,
        "It concerns what an algorithm does on random data, not an explicit network.",
    ),
    uncheckable(
        lectures.SPARSITY,
        "It ranges over all networks and functions, and its small constant is not given.",
    ),
]
