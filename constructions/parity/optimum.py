"""The least norm of any interpolant, by duality, and its gap to the ridge functions."""

from fractions import Fraction
from itertools import combinations_with_replacement
from math import comb

from constructions.parity.networks import optimal, ridge
from constructions.parity.notation import (
    DERIVED,
    ERRORS,
    LARGE,
    SMALL,
    Statements,
    ball_of,
    fits,
    root,
)
from constructions.parity.sums import Signs, average_sum, central, optimal_sum, ridge_sum
from constructions.rnorm.notation import TALK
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


@claim(source=DERIVED, covers="R-CORR", d=(*SMALL, 20, 101))
def largest_correlation(d: int) -> Statements:
    """No unit with |b| = 1 has a correlation with parity above M_d = B / (2^(d-1) sqrt(d)), which
    the unit along (1, ..., 1) attains. Affine functions have none."""
    best = exact(unit_correlation((1,) * d, -(d % 2)), "correlation of the best unit")
    cube = Cube(d)
    # Permuting the inputs keeps parity, so their sum stands for each of them.
    affine = [shallow([], linear=[0] * d, constant=1), shallow([], linear=[1] * d)]
    return [
        best == central(d) / (2 ** (d - 1) * root(d)),
        (best == dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        *(correlation(f, cube.parity, on=cube) == 0 for f in affine),
    ]


@claim(source=DERIVED, covers="R-CORR", size=range(2, 6))
def correlation_of_small_units(size: int) -> Statement:
    """Without that theorem: among all b with entries from 1 to 3, and all real c, the largest
    correlation is M_d. It is piecewise linear in c, with bends where c = -b.x."""
    correlations = (
        unit_correlation(b, c)
        for b in combinations_with_replacement((1, 2, 3), size)
        for c in range(-sum(b), sum(b) + 1, 2)
    )
    return exact(max(correlations), "largest correlation") == dual_bound(size)


@claim(source=DERIVED, covers="R-OPT R-CORR", d=(*SMALL, *LARGE))
def least_norm(d: int) -> Statements:
    """The least R-norm of any interpolant of parity is R* = 1/M_d = 2^(d-1) sqrt(d) / B.

    A network attains it, and every interpolant has 1 = mean(f * parity) <= |f|_R * M_d.
    """
    f = optimal(d) if d in SMALL else optimal_sum(d)
    norm = r_norm(f, on=ball_of(d))
    return [
        norm == _least_norm(d),
        (norm == 1 / dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        kink_count(f, on=ball_of(d)) == 2 ** (d - 1 + d % 2),
        fits(f, d),
    ]


@claim(source=DERIVED, covers="R-OPT R-CORR", d=(*SMALL, 100), eps=ERRORS)
def least_norm_with_error(d: int, eps: str) -> Statements:
    """At L1, L2 or sup error eps, the least R-norm is (1 - eps) R*. Up to error 1/2 that is above
    the paper's lower bound, d/16."""
    shrink, cube = 1 - Fraction(eps), Cube(d)
    f = optimal_sum(d, shrink)
    norm = r_norm(f, on=ball_of(d))
    return [
        (norm == shrink / dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        norm >= Fraction(d, 16),
        *(error(f, cube.parity, on=cube) == eps for error in (l1_error, l2_error, sup_error)),
    ]


@claim(source=DERIVED, covers="R-OPT R-AVG", most=3000)
def least_norm_is_linear(most: int) -> Statements:
    """sqrt(2) d <= R* < sqrt(2 pi) d for every d from 2 to `most`, where the ratio is near its
    limit. So the talk's "at most about d" hides a constant above 1."""
    squares = [Fraction(4 ** (d - 1), d * central(d) ** 2) for d in range(2, most + 1)]
    bounds = [
        exact(max(squares), "largest (R*/d)^2") < "2*pi",
        exact(min(squares), "least (R*/d)^2") == 2,
        exact(squares[-1], "last (R*/d)^2") > f"2*pi*(1 - 2/{most})",
    ]
    formula = "the formula for R* at every d; least_norm proves it at those that it lists"
    return [bound.trusting(formula) for bound in bounds]


@claim(source=DERIVED, covers="R-OPT R-AVG", d=(*SMALL, *LARGE))
def average_is_nearly_optimal(d: int) -> Statement:
    """For d >= 4 the average's norm is R* times d/(d - 1) if d is even, and (d + 1)/d if odd.
    For d = 2 and 3 it is R*."""
    excess = Fraction(d + d % 2, d + d % 2 - 1) if d >= 4 else 1
    least = r_norm(optimal_sum(d), on=ball_of(d)).value()
    return (r_norm(average_sum(d), on=ball_of(d)) == excess * least).trusting(LITTLEWOOD_OFFORD)


@claim(source=TALK, covers="R-SEP", erratum="informal", corrected="separation", size=(2, 3))
def separation_in_every_dimension(size: int) -> Statement:
    """No least-norm interpolant of parity is a ridge function.

    The talk compares orders of growth, and is right from d = 4 on. For d = 2 and 3 the ridge
    network is optimal.
    """
    ball = ball_of(size)
    beaten = r_norm(optimal(size), on=ball) < r_norm(ridge(size), on=ball).value()
    return beaten.trusting(LITTLEWOOD_OFFORD)


@claim(source=TALK, covers="R-SEP", d=(*range(2, 13), 100, 1000))
def separation(d: int) -> Statement:
    """From d = 4 on, an interpolant has a smaller norm than the best ridge function, so no
    minimiser is one. From d = 8 on it beats every ridge function within 1/2, and not before."""
    norm = r_norm(optimal_sum(d), on=ball_of(d))
    best, rough = (
        r_norm(ridge_sum(d, scale), on=ball_of(d)).value() for scale in (1, Fraction(1, 2))
    )
    return (
        (norm < best if d >= 4 else norm == best) & (norm < rough if d >= 8 else norm >= rough)
    ).trusting("that these networks are the best of their kinds (ridge_lower_bound, least_norm)")
