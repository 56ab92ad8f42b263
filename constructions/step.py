"""Threshold units: the indicator of a cube, and the sense in which ramps and sigmoids are steps.

The step H is 1 at 0.
"""

from collections.abc import Iterator
from fractions import Fraction

from constructions._calculus import numbered
from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from verify import (
    Box,
    Network,
    Number,
    Real,
    Reals,
    Statement,
    activate,
    claim,
    construction,
    equal,
    inputs,
    l1_error,
    relu,
    sup_error,
    theorem,
    uncheckable,
)

STEP = "heaviside(x)"
SLOPES = (1, 10, 1000, 10**9)
STEEP = Real(1, "inf")


@construction
def cube_indicator(d: int = 2) -> Network:
    """Two layers of threshold units: 2d test the faces, and one counts them."""
    point = inputs(*numbered(d))
    passed = sum(activate("heaviside", x + 1) + activate("heaviside", 1 - x) for x in point)
    return Network(point, [activate("heaviside", passed - 2 * d + Fraction(1, 2))])


@claim(d=(1, 2, 3), source=LECTURES, covers=lectures.BOX)
def box(d: int) -> Statement:
    """The threshold of the sum of the `heaviside(x_i + 1) + heaviside(1 - x_i)`, less `2*d - 1/2`,
    is the indicator of the closed cube."""
    distance = ", ".join(f"abs({name})" for name in numbered(d))
    return equal(cube_indicator(d), f"heaviside(1 - max({distance}))", on=Reals(*numbered(d)))


UNCHECKABLE = uncheckable(
    lectures.BOX, "Whether one layer can localize is a question about every shallow network."
)


@construction
def ramp(alpha: Number = 10) -> Network:
    """Two ReLU units that rise from 0 to 1 on [0, 1/alpha]."""
    (x,) = inputs("x")
    return Network([x], [relu(x * alpha) - relu(x * alpha - 1)])


@construction
def logistic(alpha: Number = 10) -> Network:
    """One logistic unit of slope alpha."""
    (x,) = inputs("x")
    return Network([x], [activate("sigmoid", x * alpha)])


@theorem(alpha=STEEP, source=OURS, covers=lectures.STEP.remark)
def not_uniform(alpha: Fraction) -> Iterator[Statement]:
    """At every slope from 1 on, the ramp misses the step by 1 and the logistic unit by 1/2.

    So the approximation is one in the mean, as the other claims make precise.
    """
    yield sup_error(ramp(alpha), STEP, on=Reals("x")) == 1
    yield sup_error(logistic(alpha), STEP, on=Reals("x")) == Fraction(1, 2)


@theorem(alpha=STEEP, source=OURS, covers=lectures.STEP)
def ramp_in_the_mean(alpha: Fraction) -> Iterator[Statement]:
    """The ramp equals the step from `1/alpha` on, is 0 up to 0, and has the L1 error
    `1/(2*alpha)`."""
    yield l1_error(ramp(alpha), STEP, on=Box(x=(-2, 2))) == Fraction(1, 2) / alpha
    outside = Box(x=("-inf", -1)) | Box(x=(Fraction(1) / alpha, "inf"))
    yield equal(ramp(alpha), STEP, on=outside)
    yield equal(ramp(alpha), 0, on=Box(x=("-inf", 0)))


@claim(alpha=SLOPES, source=OURS, covers=lectures.STEP)
def logistic_in_the_mean(alpha: int) -> Iterator[Statement]:
    """The logistic unit's L1 error on `abs(x) <= 40/alpha` is `2*log(2)/alpha`, to ten digits.

    The rest of the line adds less than `2*exp(-40)/alpha`, since `sigmoid(-u) < exp(-u)`.
    """
    reach = Fraction(40, alpha)
    error = l1_error(logistic(alpha), STEP, on=Box(x=(-reach, reach)))
    yield error <= f"2*log(2)/{alpha}*(1 + 1e-10)"
    yield error >= f"2*log(2)/{alpha}*(1 - 1e-10)"
