"""Parity as a function of one direction, and the least norm that this takes."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, combinations_with_replacement
from math import prod

from constructions._results import norms
from constructions._sources import NORM_TALK, OURS
from constructions.parity.networks import ridge
from constructions.parity.notation import ERRORS, SMALL, ball_of, fits, root
from constructions.parity.sums import ridge_sum, sign_vectors
from verify import (
    Cube,
    Network,
    Reals,
    SignSum,
    Statement,
    claim,
    equal,
    exact,
    kink_count,
    least_norm_spline,
    r_norm,
    shallow,
    sup_error,
)


@claim(
    erratum="false as written",
    corrected="sign_rule",
    d=(2, 3),
    source=NORM_TALK,
    covers=norms.RIDGE_PARITY,
)
def sum_modulo_two(d: int) -> Statement:
    """For every `x` in {-1, 1}^d, the product of the coordinates is their sum modulo 2.

    That is the rule for bits. For signs, the remainder is the same at every point. The point of the
    slide stands: parity is a function of the sum.
    """
    total = " + ".join(Cube(d).variables)
    return equal(ridge(d), f"{total} - 2*floor(({total})/2)", on=Cube(d))


@claim(size=range(2, 5), source=OURS, covers=norms.RIDGE_PARITY.step)
def sign_rule(size: int) -> Iterator[Statement]:
    """For every sign vector `w`, parity(x) = parity(w) * (-1)^((d - w.x)/2) on the cube."""
    cube, zero = Cube(size), shallow([], linear=[0] * size)
    for w in sign_vectors(size):
        inner = " + ".join(f"{sign}*{x}" for sign, x in zip(w, cube.variables))
        yield equal(zero, f"{cube.parity} - {prod(w)}*(-1)^(({size} - ({inner}))/2)", on=cube)


@claim(d=(*SMALL, 20, 101, 1000), source=OURS, covers=norms.RIDGE_PARITY)
def ridge_norm(d: int) -> Iterator[Statement]:
    """A ridge network of `d` units computes parity, with the R-norm `2*(d - 1)*sqrt(d)`."""
    f: Network | SignSum = ridge_sum(d)
    if d in SMALL:
        f = ridge(d)
        yield f.width == d
    yield r_norm(f, on=ball_of(d)) == 2 * (d - 1) * root(d)
    yield kink_count(f, on=ball_of(d)) == d - 1
    yield fits(f, d)


@claim(d=SMALL, eps=ERRORS, source=OURS, covers=norms.RIDGE_BOUND.step)
def ridge_lower_bound(d: int, eps: str) -> Iterator[Statement]:
    """A ridge network at distance `eps` from parity has the R-norm `2*(1 - eps)*(d - 1)*sqrt(d)`,
    which equals an assumed lower bound for all ridge functions.

    Flipping the coordinates one by one, with the two largest |w_i| first and last, shows a norm of
    at least `1 - eps` times the sum of the `k_i/abs(w_i)` along a unit vector `w`, where k = (1, 1,
    2, ..., 2) and |w_i| falls. The partial sums of `k` that this needs are checked.
    """
    shrink, cube = 1 - Fraction(eps), Cube(d)
    f, k = ridge_sum(d, shrink), [1, 1] + [2] * (d - 2)
    norm = r_norm(f, on=ball_of(d))
    yield norm == 2 * shrink * (d - 1) * root(d)
    yield sup_error(f, cube.parity, on=cube) == eps
    # If no partial sum of k passes its share, sum k_i/|w_i| >= mean(k) * sum 1/|w_i|.
    excess = max(partial - Fraction(j * sum(k), d) for j, partial in enumerate(accumulate(k), 1))
    yield exact(excess, "largest excess of a partial sum of k") <= 0
    bound = shrink * Fraction(sum(k), d) * d * root(d)
    least = (norm == bound).trusting("the bound along a path of flips, for every direction w")
    yield least.trusting("the power mean inequality: sum 1/|w_i| >= d^1.5 for unit w")


@claim(size=range(2, 6), source=OURS, covers=norms.RIDGE_BOUND.step)
def ridge_directions(size: int) -> Iterator[Statement]:
    """Along each `w` with entries from 1 to 3, the spline through the points of a path of flips has
    a norm of at least `2*(d - 1)*sqrt(d)`."""
    for first, last, *middle in combinations_with_replacement((3, 2, 1), size):
        w = [first, *middle, last]
        levels = accumulate((2 * entry for entry in w), initial=-sum(w))
        zigzag = least_norm_spline((t, (-1) ** j) for j, t in enumerate(levels))
        forced = r_norm(zigzag, on=Reals("t"))
        yield forced == Fraction(1, first) + Fraction(1, last) + sum(Fraction(2, v) for v in middle)
        yield forced >= 2 * (size - 1) * root(size) / root(sum(entry**2 for entry in w))
