"""Parity as a function of one direction, and the least norm that this takes."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, combinations_with_replacement
from math import prod

from constructions.parity.networks import ridge
from constructions.parity.notation import ERRORS, SMALL, ball_of, fits, root
from constructions.parity.sums import ridge_sum, sign_vectors
from constructions.rnorm.notation import TALK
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


@claim(source=TALK, covers="R-MOD", erratum="false as written", corrected="sign_rule", d=(2, 3))
def sum_modulo_two(d: int) -> Statement:
    """On {-1, 1}^d, parity is x1 + ... + xd modulo 2.

    That holds for bits. For signs, the remainder is the same at every point.
    """
    total = " + ".join(Cube(d).variables)
    return equal(ridge(d), f"{total} - 2*floor(({total})/2)", on=Cube(d))


@claim(source=TALK, covers="R-MOD", size=range(2, 5))
def sign_rule(size: int) -> Iterator[Statement]:
    """For every sign vector w, parity(x) = parity(w) * (-1)^((d - w.x)/2)."""
    cube, zero = Cube(size), shallow([], linear=[0] * size)
    for w in sign_vectors(size):
        inner = " + ".join(f"{sign}*{x}" for sign, x in zip(w, cube.variables))
        yield equal(zero, f"{cube.parity} - {prod(w)}*(-1)^(({size} - ({inner}))/2)", on=cube)


@claim(source=TALK, covers="R-RIDGE", d=(*SMALL, 20, 101, 1000))
def ridge_norm(d: int) -> Iterator[Statement]:
    """A ridge network of d units computes parity, with R-norm 2(d - 1) sqrt(d)."""
    f: Network | SignSum = ridge_sum(d)
    if d in SMALL:
        f = ridge(d)
        yield f.width == d
    yield r_norm(f, on=ball_of(d)) == 2 * (d - 1) * root(d)
    yield kink_count(f, on=ball_of(d)) == d - 1
    yield fits(f, d)


@claim(source=TALK, covers="R-RIDGE-LB", d=SMALL, eps=ERRORS)
def ridge_lower_bound(d: int, eps: str) -> Iterator[Statement]:
    """The least R-norm of a ridge function within eps of parity is 2(1 - eps)(d - 1) sqrt(d).

    The shrunken ridge network attains it. Flipping the coordinates one by one, with the two largest
    |w_i| first and last, shows a norm of at least (1 - eps) * sum k_i/|w_i| along a unit vector w,
    where k = (1, 1, 2, ..., 2) and |w_i| falls. The sums of k checked here bound that for every w.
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


@claim(source=TALK, covers="R-RIDGE-LB", size=range(2, 6))
def ridge_directions(size: int) -> Iterator[Statement]:
    """Along each w with entries from 1 to 3, the points of that path alone force the norm
    sum k_i |w|/w_i, which is at least 2(d - 1) sqrt(d)."""
    for first, last, *middle in combinations_with_replacement((3, 2, 1), size):
        w = [first, *middle, last]
        levels = accumulate((2 * entry for entry in w), initial=-sum(w))
        zigzag = least_norm_spline((t, (-1) ** j) for j, t in enumerate(levels))
        forced = r_norm(zigzag, on=Reals("t"))
        yield forced == Fraction(1, first) + Fraction(1, last) + sum(Fraction(2, v) for v in middle)
        yield forced >= 2 * (size - 1) * root(size) / root(sum(entry**2 for entry in w))
