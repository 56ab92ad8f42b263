"""The lattice count Q(k, d), and the bounds on it that set the regimes of the width."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import comb, factorial, floor, isqrt

from constructions.random_relu.notation import PI, TALK, squared_norm
from verify import Exact, Statement, claim, exact, lattice_count, uncheckable

DIMENSIONS = (1, 2, 3, 4, 10, 100, 1000)


def ball_volume(d: int) -> Exact:
    """pi^(d/2) / Gamma(d/2 + 1)"""
    half = d // 2
    rational = (
        Fraction(2**d * factorial(half), factorial(d)) if d % 2 else 1 / exact(factorial(half))
    )
    return PI**half * rational


def stirling_ratio(d: int) -> Exact:
    ratio = exact(f"(2*pi*e/{d})^({d}/2) / sqrt(pi*{d})") / ball_volume(d)
    return exact(ratio, "Stirling's form over the volume")


@claim(d=range(1, 5), k=("0", "1", "3/2", "sqrt(5)", "4"), source=TALK, covers="Q-COUNT")
def lattice_by_listing(d: int, k: str) -> Statement:
    """Q(k, d) from the power series of the theta function equals the count of a plain listing."""
    n = floor(exact(k) ** 2)
    box = product(range(-isqrt(n), isqrt(n) + 1), repeat=d)
    return lattice_count(k, d) == sum(squared_norm(alpha) <= n for alpha in box)


@claim(d=(2, 3), source="OEIS A000328 and A000605", covers="Q-COUNT")
def lattice_tables(d: int) -> Iterator[Statement]:
    """Q(k, 2) and Q(k, 3) agree with the published tables for k = 0, ..., 6."""
    table = {2: (1, 5, 13, 29, 49, 81, 113), 3: (1, 7, 33, 123, 257, 515, 925)}[d]
    for k, points in enumerate(table):
        yield lattice_count(k, d) == points


@claim(d=DIMENSIONS, n=(1, 2, 3, 4, 9, 25), source=TALK, covers="Q-BINOM")
def binomial_lower_bound(d: int, n: int) -> Iterator[Statement]:
    """With n = k^2, Q >= sum_{j<=n} C(d, j). Counting signs improves it to sum_{j<=n} 2^j C(d, j),
    which is exact for n <= 3."""
    points = lattice_count(f"sqrt({n})", d)
    signed = sum(2**j * comb(d, j) for j in range(n + 1))
    yield points >= sum(comb(d, j) for j in range(n + 1))
    yield points == signed if n <= 3 else points > signed


@claim(
    d=DIMENSIONS,
    source=TALK,
    covers="Q-BINOM",
    erratum="missing hypothesis",
    corrected="binomial_upper_bound",
)
def binomial_upper_bound_as_stated(d: int) -> Statement:
    """Q <= C(k^2 + 2d - 1, k^2), taken at k = 1.

    There Q = 2d + 1 and the bound is 2d. At the other whole k^2 that are checked, it holds.
    """
    return lattice_count(1, d) <= comb(2 * d, 1)


@claim(d=DIMENSIONS, n=(0, 1, 2, 3, 4, 9, 25), source=TALK, covers="Q-BINOM")
def binomial_upper_bound(d: int, n: int) -> Iterator[Statement]:
    """With n = k^2, Q <= C(n + 2d, n), and also Q <= C(n + 2d - 1, n) unless n = 1."""
    points = lattice_count(f"sqrt({n})", d)
    yield points <= comb(n + 2 * d, n)
    if n != 1:
        yield points <= comb(n + 2 * d - 1, n)


@claim(d=(1, 2, 3, 4, 10), k=("2", "5/2", "10", "100"), source=TALK, covers="Q-VOL")
def volume_bounds(d: int, k: str) -> Iterator[Statement]:
    """For k >= sqrt(d)/2, V (k - sqrt(d)/2)^d <= Q <= V (k + sqrt(d)/2)^d, where V is the volume
    of the unit ball. Hence Q = V k^d (1 + o(1)) as k grows."""
    points, reach = lattice_count(k, d), exact(f"sqrt({d})/2")
    yield points >= ball_volume(d) * (exact(k) - reach) ** d
    yield points <= ball_volume(d) * (exact(k) + reach) ** d


@claim(source=TALK, covers="Q-VOL", erratum="informal", corrected="stirling_form")
def stirling_form_at_fixed_dimension() -> Statement:
    """The approximation (pi d)^(-1/2) (2 pi e k^2/d)^(d/2), read as a limit in k alone, is V k^d.

    At d = 2 it is too large by the factor e/sqrt(2 pi): d must grow as well. The talk offers it as
    an approximation, and as such it is right.
    """
    return stirling_ratio(2) == 1


@claim(d=DIMENSIONS, source=TALK, covers="Q-VOL")
def stirling_form(d: int) -> Iterator[Statement]:
    """(pi d)^(-1/2) (2 pi e/d)^(d/2) exceeds V by a factor between 1 and exp(1/(6d))."""
    yield stirling_ratio(d) > 1
    yield stirling_ratio(d) < f"exp(1/(6*{d}))"


def relative_error(k: int) -> Exact:
    return exact(lattice_count(k, 1) / (ball_volume(1) * k) - 1, "relative error")


@claim(
    constant=(1, 10**3, 10**30),
    source=TALK,
    covers="Q-VOL",
    erratum="missing hypothesis",
    corrected="volume_error_on_the_line",
)
def volume_error_in_every_dimension(constant: int) -> Statement:
    """The relative error of V k^d is at most C k^(-2 + delta), taken at d = 1 and delta = 1/2.

    The talk quotes this order as a target and does not restrict d. Whatever the constant C, it
    fails at k = (2C + 1)^2.
    """
    k = (2 * constant + 1) ** 2
    return relative_error(k) <= constant * exact(f"{k}^(-3/2)")


@claim(k=(1, 2, 10, 10**30), source=TALK, covers="Q-VOL")
def volume_error_on_the_line(k: int) -> Statement:
    """For d = 1 and whole k, the relative error of V k is exactly 1/(2k)."""
    return relative_error(k) == Fraction(1, 2 * k)


@claim(d=(2, 5, 20, 100), k=(1, 2, 3, 10), source=TALK, covers="W-REGIMES")
def polynomial_regimes(d: int, k: int) -> Iterator[Statement]:
    """Q is polynomial in d at fixed k, C(d, k^2) <= Q <= (2d + 1)^(k^2), and polynomial in k at
    fixed d, (2 floor(k/sqrt(d)) + 1)^d <= Q <= (2k + 1)^d."""
    points = lattice_count(k, d)
    yield points >= max(comb(d, k * k), (2 * isqrt(k * k // d) + 1) ** d)
    yield points <= min((2 * d + 1) ** (k * k), (2 * k + 1) ** d)


@claim(d=DIMENSIONS, source=TALK, covers="W-REGIMES")
def exponential_regime(d: int) -> Iterator[Statement]:
    """At k = sqrt(d), 3^d <= Q <= (27/4)^d."""
    points = lattice_count(f"sqrt({d})", d)
    yield points >= 3**d
    yield points <= Fraction(27, 4) ** d


UNCHECKABLE_ORDERS = [
    uncheckable(
        "Q-VOL, order of the error for d >= 2",
        "An asymptotic order with no constant; for d = 2 it is Gauss's circle problem.",
    ),
    uncheckable(
        "W-REGIMES, orders of growth",
        "The orders poly(d), poly(L/eps) and exp(Theta(d)), and the absence of a separation "
        "between depths 2 and 3, are asymptotic. The finite inequalities behind them are checked.",
    ),
]
