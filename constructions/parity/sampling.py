"""Random sawtooths in place of all of them, and interpolants of a random sample."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count, pairwise, product
from math import ceil, prod
from typing import Any

from constructions.parity.networks import subsampled
from constructions.parity.notation import DERIVED, SMALL, Statements, ball_of, root
from constructions.parity.optimum import LITTLEWOOD_OFFORD, dual_bound
from constructions.parity.sums import active_share, random_draws, sign_vectors, subsample_sum
from verify import (
    Cube,
    Points,
    Statement,
    claim,
    equal,
    exact,
    l2_error,
    r_norm,
    shallow,
    sup_error,
    uncheckable,
)

UNCHECKABLE = [
    uncheckable(
        "R-SAMPLE",
        "That least-norm interpolants of n random points approximate parity from n of order d^3, "
        "and fail below d^2, is stated up to constants and logarithms, as is the table of "
        "regression rates. No finite instance can refute either.",
    )
]


_ENOUGH = {8: 120, 12: 228, 20: 530}


@claim(source=DERIVED, covers="R-SUB", cases=[{"size": d, "k": k} for d, k in _ENOUGH.items()])
def subsample(size: int, k: int) -> Statements:
    """For even d >= 4, the average of k random sawtooths has width at most 3k and norm exactly
    2 sqrt(d)/q, with q = C(d, m)/2^d. This seeded draw is within 1/2 of parity everywhere."""
    network, cube = subsampled(size, k), Cube(size)
    f = network if size in SMALL else subsample_sum(size, random_draws(size, k, 0))
    return [
        sup_error(f, cube.parity, on=cube) <= "1/2",
        r_norm(f, on=ball_of(size)) == 2 * root(size) / active_share(size),
        network.width <= 3 * k,
    ]


@claim(
    source=DERIVED,
    covers="R-SUB",
    cases=[{"size": 4, "k": 1}, {"size": 4, "k": 2}, {"size": 6, "k": 1}],
)
def subsample_mean_square(size: int, k: int) -> Statement:
    """Over all draws of k sawtooths, the mean square error averages (1 - q)/(kq)."""
    cube, q = Cube(size), active_share(size)
    errors: list[Any] = [
        l2_error(subsample_sum(size, list(draws)), cube.parity, on=cube).value() ** 2
        for draws in product(sign_vectors(size), repeat=k)
    ]
    mean = exact(Fraction(sum(errors), len(errors)), "expected mean square error")
    return mean == (1 - q) / (k * q)


def failure_risk(d: int, k: int) -> Fraction:
    """2^(d-1) P(|N - kq| > kq/2) for N ~ Bin(k, q): x and -x have the same N active sawtooths."""
    hit, total = active_share(d).as_integer_ratio()
    term, outside = (total - hit) ** k, 0
    for n in range(k + 1):
        outside += term if 2 * abs(n * total - k * hit) > k * hit else 0
        term = term * (k - n) * hit // ((n + 1) * (total - hit))
    return Fraction(2 ** (d - 1) * outside, total**k)


@claim(source=DERIVED, covers="R-SUB", cases=[{"size": d, "k": k} for d, k in _ENOUGH.items()])
def subsample_size(size: int, k: int) -> Statements:
    """The exact union bound first gives sup error 1/2 with probability 9/10 at this k, though
    it is not monotone in k. Chernoff's k = 12 ln(10 * 2^d)/q passes it too."""
    risk = Fraction(1, 10)
    chernoff = ceil(exact(f"12*log(10*2^{size})/({active_share(size)})"))
    later = [failure_risk(size, n) for n in range(k, k + 10)]
    first = next(n for n in count(1) if failure_risk(size, n) <= risk)
    return [
        exact(first, "least k that passes") == k,
        exact(max(b - a for a, b in pairwise(later)), "largest rise of the risk") > 0,
        exact(failure_risk(size, chernoff), "risk at Chernoff's k") <= risk,
    ]


@claim(
    source=DERIVED,
    covers="R-SAMPLE",
    cases=[{"size": 12, "n": 6, "error": "1/2"}, {"size": 64, "n": 200, "error": "3/4"}],
)
def small_sample(size: int, n: int, error: str) -> Iterator[Statement]:
    """Every least-norm interpolant of this seeded sample is at least `error` from parity in L2.

    One unit for each point fits it with some norm U, and a function of norm at most U is at least
    1 - U/R* from parity.
    """
    sample = sorted(set(random_draws(size, n, 0)))
    masks = [sum(1 << j for j in range(size) if x[j] < 0) for x in sample]
    gaps = [2 * min((a ^ b).bit_count() for b in masks if b != a) for a in masks]
    f = shallow((Fraction(prod(x), gap), x, gap - size) for x, gap in zip(sample, gaps))
    cube, norm = Cube(size), r_norm(f, on=ball_of(size)).value()
    distance = exact(1 - norm * dual_bound(size), "1 - U/R*")
    yield (distance >= error).trusting(LITTLEWOOD_OFFORD)
    yield equal(f, cube.parity, on=Points(sample))
    yield norm <= root(size) * sum(Fraction(1, gap) for gap in gaps)
    if size <= 16:
        yield l2_error(f, cube.parity, on=cube) >= distance
