"""Sawtooths along sign vectors, and their average."""

from collections.abc import Iterator
from math import prod
from random import Random

from constructions._results import norms
from constructions._sources import NORM_TALK, OURS
from constructions.parity.networks import average
from constructions.parity.notation import LARGE, SMALL, ball_of, fits, root
from constructions.parity.sums import active_share, average_sum, hat, random_signs
from verify import (
    Cube,
    Reals,
    SignSum,
    Statement,
    claim,
    equal,
    kink_count,
    least_norm_spline,
    r_norm,
)


@claim(d=SMALL, source=OURS, covers=norms.AVERAGE.step)
def sawtooth(d: int) -> Iterator[Statement]:
    """For a seeded sign vector `w`, three units give parity on the points of the cube with w.x = p,
    and 0 on the others. For `d >= 4` their norm is `2*sqrt(d)`, the least for a ridge along `w`; a
    hat of half the width costs twice that."""
    w, cube, p = random_signs(Random(d), d), Cube(d), d % 2
    tooth, narrow = (SignSum(hat(d, 1, half), d, {w: prod(w)}).network() for half in (2, 1))
    inner = " + ".join(f"{sign}*{x}" for sign, x in zip(w, cube.variables))
    norm = r_norm(tooth, on=ball_of(d))
    yield norm == {2: "sqrt(2)", 3: "3*sqrt(3)/2"}.get(d, 2 * root(d))
    yield kink_count(tooth, on=ball_of(d)) == min(d - 1, 3)
    for net in (tooth, narrow):
        yield equal(net, f"{cube.parity} * relu(1 - abs({inner} - {p}))", on=cube)
    cheapest = least_norm_spline((t, int(t == p)) for t in range(-d, d + 1, 2))
    yield norm == r_norm(cheapest, on=Reals("t")).value() * root(d)
    if d >= 4:
        yield r_norm(narrow, on=ball_of(d)) == 4 * root(d)


_METHODS = {"units": range(2, 8), "transform": (*SMALL, 15, 20), "symmetry": (*SMALL, *LARGE, 5000)}


@claim(
    cases=[{"d": d, "method": method} for method, sizes in _METHODS.items() for d in sizes],
    source=NORM_TALK,
    covers=norms.AVERAGE,
)
def average_fits(d: int, method: str) -> Statement:
    """The sum of all sawtooths, divided by `binomial(d, m)`, equals parity at all `2^d` points.

    The talk has this for even `d`. The shift for odd `d` is ours.
    """
    return fits(average_sum(d), d, method)


@claim(d=(*SMALL, *LARGE), source=OURS, covers=norms.AVERAGE)
def average_norm(d: int) -> Iterator[Statement]:
    """For `d >= 4` the average has the R-norm `2^(d + 1)*sqrt(d)/binomial(d, m)`, which is between
    `sqrt(2*pi)*d` and `sqrt(2*pi)*(d + 1)`.

    Opposite sign vectors share kinks, and never cancel.
    """
    f = average(d) if d in SMALL else average_sum(d)
    norm, kinks = r_norm(f, on=ball_of(d)), kink_count(f, on=ball_of(d))
    yield norm == {2: "2*sqrt(2)", 3: "4*sqrt(3)"}.get(d, 2 * root(d) / active_share(d))
    yield kinks == {2: 2, 3: 8}.get(d, (3 + d % 2) * 2 ** (d - 1))
    if d >= 4:
        yield (norm > f"sqrt(2*pi)*{d}") & (norm < f"sqrt(2*pi)*{d + 1}")
    yield fits(f, d)
