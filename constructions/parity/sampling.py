"""Random sawtooths in place of all of them, and interpolants of a random sample."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count, pairwise, product
from math import ceil, prod
from typing import Any

from constructions._results import norms
from constructions._sources import OURS
from constructions.parity.networks import subsampled
from constructions.parity.notation import SMALL, Statements, ball_of, root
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
        norms.SAMPLES, "It is stated up to constants and logarithms, so no instance decides it."
    ),
    uncheckable(norms.RATES, "They are stated up to constants and logarithms, for whole classes."),
]


_ENOUGH = {8: 120, 12: 228, 20: 530}


@claim(
    cases=[{"size": d, "k": k} for d, k in _ENOUGH.items()],
    source=OURS,
    covers=norms.AVERAGE.remark,
)
def subsample(size: int, k: int) -> Statements:
    """The average of these `k` seeded sawtooths is within 1/2 of parity everywhere. Its width is at
    most `3*k` and its norm exactly `2*sqrt(d)/q`, where `q = binomial(d, m)/2^d`."""
    network, cube = subsampled(size, k), Cube(size)
    f = network if size in SMALL else subsample_sum(size, random_draws(size, k, 0))
    return [
        sup_error(f, cube.parity, on=cube) <= "1/2",
        r_norm(f, on=ball_of(size)) == 2 * root(size) / active_share(size),
        network.width <= 3 * k,
    ]


@claim(
    cases=[{"size": 4, "k": 1}, {"size": 4, "k": 2}, {"size": 6, "k": 1}],
    source=OURS,
    covers=norms.AVERAGE.remark,
)
def subsample_mean_square(size: int, k: int) -> Statement:
    """Over all draws of `k` sawtooths, the mean square error averages `(1 - q)/(k*q)`."""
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


@claim(
    cases=[{"size": d, "k": k} for d, k in _ENOUGH.items()],
    source=OURS,
    covers=norms.AVERAGE.remark,
)
def subsample_size(size: int, k: int) -> Statements:
    """The exact union bound first gives the sup error 1/2 with probability 9/10 at this `k`, though
    it is not monotone in `k`. Chernoff's `k = ceil(12*log(10*2^d)/q)` passes it too."""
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
    cases=[{"size": 12, "n": 6, "error": "1/2"}, {"size": 64, "n": 200, "error": "3/4"}],
    source=OURS,
    covers=norms.SAMPLES.remark,
)
def small_sample(size: int, n: int, error: str) -> Iterator[Statement]:
    """One unit for each point fits this seeded sample with a norm `U` for which `1 - U*M_d` is at
    least the listed error.

    Assuming that no unit's correlation exceeds `M_d`, every least-norm interpolant of the sample is
    that far from parity in L2.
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
