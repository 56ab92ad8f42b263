"""The least norm of any interpolant, by duality, and its gap to the ridge functions."""

from fractions import Fraction
from itertools import combinations_with_replacement
from math import comb

from constructions._results import norms
from constructions._sources import OURS
from constructions.parity.networks import optimal
from constructions.parity.notation import (
    ERRORS,
    LARGE,
    SMALL,
    Statements,
    ball_of,
    fits,
    root,
)
from constructions.parity.sums import Signs, average_sum, central, optimal_sum, ridge_sum
from verify import (
    Cube,
    Exact,
    Statement,
    claim,
    correlation,
    exact,
    kink_count,
    l1_error,
    l2_error,
    r_norm,
    shallow,
    sup_error,
)

LITTLEWOOD_OFFORD = "the Erdos-Littlewood-Offord theorem, which bounds every unit's correlation"


def _least_norm(d: int) -> Exact:
    """R*"""
    return root(d) * Fraction(2 ** (d - 1), central(d))


def unit_correlation(b: Signs, c: int) -> Exact:
    """|mean of parity * relu(b.x + c)| / |b|"""
    cube = Cube(len(b))
    mean = correlation(shallow([(1, b, c)]), cube.parity, on=cube).value()
    return abs(mean) / root(sum(entry**2 for entry in b))


def dual_bound(d: int) -> Exact:
    """M_d: with b sorted, summing over x1 and x2 leaves at most 2 b1 / 2^d times the number of
    sign vectors in a half-open interval of length 2 b2. Here b1 <= 1/sqrt(d)."""
    most_in_an_interval = max(comb(d - 2, j) for j in {(d - 2) // 2, (d - 1) // 2})
    return exact(Fraction(2 * most_in_an_interval, 2**d)) / root(d)


@claim(d=(*SMALL, 20, 101), source=OURS, covers=norms.CORRELATION.step)
def largest_correlation(d: int) -> Statements:
    """The normalised unit along (1, ..., 1) has the correlation `M_d = B/(2^(d - 1)*sqrt(d))` with
    parity, and affine functions have none.

    That no unit has more follows from the Erdos-Littlewood-Offord theorem, and is assumed.
    """
    best = exact(unit_correlation((1,) * d, -(d % 2)), "correlation of the best unit")
    cube = Cube(d)
    # Permuting the inputs keeps parity, so their sum stands for each of them.
    affine = [shallow([], linear=[0] * d, constant=1), shallow([], linear=[1] * d)]
    return [
        best == central(d) / (2 ** (d - 1) * root(d)),
        (best == dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        *(correlation(f, cube.parity, on=cube) == 0 for f in affine),
    ]


@claim(size=range(2, 6), source=OURS, covers=norms.CORRELATION.step)
def correlation_of_small_units(size: int) -> Statement:
    """Among the units whose inner weights run from 1 to 3, at each bias where the correlation with
    parity can bend, the largest normalised correlation is `M_d`."""
    correlations = (
        unit_correlation(b, c)
        for b in combinations_with_replacement((1, 2, 3), size)
        for c in range(-sum(b), sum(b) + 1, 2)
    )
    return exact(max(correlations), "largest correlation") == dual_bound(size)


@claim(d=(*SMALL, *LARGE), source=OURS, covers=[norms.SEPARATION, norms.CORRELATION.step])
def least_norm(d: int) -> Statements:
    """A network interpolates parity with the R-norm `2^(d - 1)*sqrt(d)/B`, which is `1/M_d`.

    We call this R*. Assuming that no unit's correlation exceeds `M_d`, no interpolant has less.
    """
    f = optimal(d) if d in SMALL else optimal_sum(d)
    norm = r_norm(f, on=ball_of(d))
    return [
        norm == _least_norm(d),
        (norm == 1 / dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        kink_count(f, on=ball_of(d)) == 2 ** (d - 1 + d % 2),
        fits(f, d),
    ]


@claim(d=(*SMALL, 100), eps=ERRORS, source=OURS, covers=norms.CORRELATION.remark)
def least_norm_with_error(d: int, eps: str) -> Statements:
    """A network with the R-norm (1 - eps) R* is at L1, L2 and sup distance `eps` from parity, and
    that norm is at least `d/16`.

    Assuming that no unit's correlation exceeds `M_d`, no function so near has less.
    """
    shrink, cube = 1 - Fraction(eps), Cube(d)
    f = optimal_sum(d, shrink)
    norm = r_norm(f, on=ball_of(d))
    return [
        (norm == shrink / dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        norm >= Fraction(d, 16),
        *(error(f, cube.parity, on=cube) == eps for error in (l1_error, l2_error, sup_error)),
    ]


@claim(most=3000, source=OURS, covers=norms.SEPARATION.step)
def least_norm_is_linear(most: int) -> Statements:
    """The number `2^(d - 1)*sqrt(d)/B` is at least `sqrt(2)*d` and below `sqrt(2*pi)*d`, for every
    `d` from 2 to the listed limit, where it is near the upper end."""
    squares = [Fraction(4 ** (d - 1), d * central(d) ** 2) for d in range(2, most + 1)]
    bounds = [
        exact(max(squares), "largest (R*/d)^2") < "2*pi",
        exact(min(squares), "least (R*/d)^2") == 2,
        exact(squares[-1], "last (R*/d)^2") > f"2*pi*(1 - 2/{most})",
    ]
    formula = "the formula for R* at every d; least_norm proves it at those that it lists"
    return [bound.trusting(formula) for bound in bounds]


@claim(d=(*SMALL, *LARGE), source=OURS, covers=norms.AVERAGE.remark)
def average_is_nearly_optimal(d: int) -> Statement:
    """For `d >= 4` the average's norm is R* times `d/(d - 1)` if `d` is even, and `(d + 1)/d` if
    odd. For `d <= 3` it is R*."""
    excess = Fraction(d + d % 2, d + d % 2 - 1) if d >= 4 else 1
    least = r_norm(optimal_sum(d), on=ball_of(d)).value()
    return (r_norm(average_sum(d), on=ball_of(d)) == excess * least).trusting(LITTLEWOOD_OFFORD)


@claim(d=(*range(2, 13), 100, 1000), source=OURS, covers=norms.SEPARATION)
def separation(d: int) -> Statement:
    """For `d >= 4`, our interpolant has a smaller norm than our ridge network, and for `d <= 3` the
    same. From `d = 8` on it also beats half that ridge network, which is within 1/2 of parity.

    Assuming that those are the best ridge functions, no minimiser is then a ridge function.
    """
    norm = r_norm(optimal_sum(d), on=ball_of(d))
    best, rough = (
        r_norm(ridge_sum(d, scale), on=ball_of(d)).value() for scale in (1, Fraction(1, 2))
    )
    return (
        (norm < best if d >= 4 else norm == best) & (norm < rough if d >= 8 else norm >= rough)
    ).trusting("that these networks are the best of their kinds (ridge_lower_bound, least_norm)")
