"""The lattice count Q(k, d), and the bounds on it that set the regimes of the width."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import comb, factorial, floor, isqrt

from constructions._results import features
from constructions._sources import FEATURES_TALK, OURS
from constructions.random_relu.notation import PI, squared_norm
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


@claim(d=range(1, 5), k=("0", "1", "3/2", "sqrt(5)", "4"), source=OURS, covers=features.VOLUME.step)
def lattice_by_listing(d: int, k: str) -> Statement:
    """Q(k, d) from the power series of the theta function equals the count of a plain listing."""
    n = floor(exact(k) ** 2)
    box = product(range(-isqrt(n), isqrt(n) + 1), repeat=d)
    return lattice_count(k, d) == sum(squared_norm(alpha) <= n for alpha in box)


@claim(d=(2, 3), source="OEIS A000328 and A000605", covers=features.VOLUME.step)
def lattice_tables(d: int) -> Iterator[Statement]:
    """Q(k, 2) and Q(k, 3) agree with the published tables for k = 0, ..., 6."""
    table = {2: (1, 5, 13, 29, 49, 81, 113), 3: (1, 7, 33, 123, 257, 515, 925)}[d]
    for k, points in enumerate(table):
        yield lattice_count(k, d) == points


@claim(d=DIMENSIONS, n=(1, 2, 3, 4, 9, 25), source=FEATURES_TALK, covers=features.BINOMIAL)
def binomial_lower_bound(d: int, n: int) -> Iterator[Statement]:
    """With `n = k^2`, Q is at least the sum of `binomial(d, j)` over `j <= n`.

    Counting signs, we improve the terms to `2^j*binomial(d, j)`, which is exact for `n <= 3`.
    """
    points = lattice_count(f"sqrt({n})", d)
    signed = sum(2**j * comb(d, j) for j in range(n + 1))
    yield points >= sum(comb(d, j) for j in range(n + 1))
    yield points == signed if n <= 3 else points > signed


@claim(
    d=1000,
    erratum="missing hypothesis",
    corrected="binomial_upper_bound",
    source=FEATURES_TALK,
    covers=features.BINOMIAL,
)
def binomial_upper_bound_as_stated(d: int) -> Statement:
    """When `d` is large compared to `k^2`, Q(k, d) is at most `binomial(k^2 + 2*d - 1, k^2)`.

    At `k = 1` and `d = 1000`, Q is `2*d + 1` and the bound is `2*d`. It holds at the other `k` that
    are checked, and the order of growth is not affected.
    """
    return lattice_count(1, d) <= comb(2 * d, 1)


@claim(d=DIMENSIONS, n=(0, 1, 2, 3, 4, 9, 25), source=OURS, covers=features.BINOMIAL)
def binomial_upper_bound(d: int, n: int) -> Iterator[Statement]:
    """With `n = k^2`, Q is at most `binomial(n + 2*d, n)`, and also at most
    `binomial(n + 2*d - 1, n)` unless `n = 1`."""
    points = lattice_count(f"sqrt({n})", d)
    yield points <= comb(n + 2 * d, n)
    if n != 1:
        yield points <= comb(n + 2 * d - 1, n)


@claim(d=(1, 2, 3, 4, 10), k=("2", "5/2", "10", "100"), source=OURS, covers=features.VOLUME.step)
def volume_bounds(d: int, k: str) -> Iterator[Statement]:
    """Q lies between `V*(k - sqrt(d)/2)^d` and `V*(k + sqrt(d)/2)^d`, where `V` is the volume of
    the unit ball."""
    points, reach = lattice_count(k, d), exact(f"sqrt({d})/2")
    yield points >= ball_volume(d) * (exact(k) - reach) ** d
    yield points <= ball_volume(d) * (exact(k) + reach) ** d


@claim(d=DIMENSIONS, source=OURS, covers=features.VOLUME.step)
def stirling_form(d: int) -> Iterator[Statement]:
    """`(2*pi*e/d)^(d/2)/sqrt(pi*d)` exceeds the volume of the unit ball by a factor between 1 and
    `exp(1/(6*d))`."""
    yield stirling_ratio(d) > 1
    yield stirling_ratio(d) < f"exp(1/(6*{d}))"


def relative_error(k: int) -> Exact:
    return exact(lattice_count(k, 1) / (ball_volume(1) * k) - 1, "relative error")


@claim(k=(1, 2, 10, 10**30), source=OURS, covers=features.VOLUME.remark)
def volume_error_on_the_line(k: int) -> Statement:
    """For `d = 1` and whole `k`, the relative error of the volume is exactly `1/(2*k)`."""
    return relative_error(k) == Fraction(1, 2 * k)


@claim(d=(2, 5, 20, 100), k=(1, 2, 3, 10), source=OURS, covers=features.REGIMES.step)
def polynomial_regimes(d: int, k: int) -> Iterator[Statement]:
    """Q lies between `binomial(d, k^2)` and `(2*d + 1)^(k^2)`, and between
    `(2*floor(k/sqrt(d)) + 1)^d` and `(2*k + 1)^d`."""
    points = lattice_count(k, d)
    yield points >= max(comb(d, k * k), (2 * isqrt(k * k // d) + 1) ** d)
    yield points <= min((2 * d + 1) ** (k * k), (2 * k + 1) ** d)


@claim(d=DIMENSIONS, source=OURS, covers=features.REGIMES.step)
def exponential_regime(d: int) -> Iterator[Statement]:
    """At `k = sqrt(d)`, Q lies between `3^d` and `(27/4)^d`."""
    points = lattice_count(f"sqrt({d})", d)
    yield points >= 3**d
    yield points <= Fraction(27, 4) ** d


UNCHECKABLE_ORDERS = [
    uncheckable(
        features.VOLUME,
        "The order of the error has no constant; for `d = 2` it is Gauss's circle problem.",
    ),
    uncheckable(
        features.REGIMES, "They are asymptotic. Finite bounds on the lattice count are checked."
    ),
    uncheckable(features.DEPTH_SEPARATION, "It is asymptotic, and about all Lipschitz functions."),
]
