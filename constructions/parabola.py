"""`x*(1 - x)` as a sum of ever finer teeth, and what a single hidden layer needs instead."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate
from typing import Any

from constructions._calculus import require_steps
from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from verify import (
    Box,
    Network,
    Real,
    Repeated,
    Statement,
    Whole,
    all_of,
    claim,
    construction,
    equal,
    error_range,
    inputs,
    relu,
    repeat,
    sup_error,
    theorem,
)

UNIT = Box(x=(0, 1))
TARGET = "x*(1 - x)"

# With t = p - q, step k sends (p, q, h) to (t/2, t - 2^(1 - 2k), h + t).
STEP_WEIGHTS = [["1/2", "-1/2", "0"], ["1", "-1", "0"], ["1", "-1", "1"]]
STEP_BIAS = ["0", "-2^(1 - 2*k)", "0"]
PARABOLA = Repeated(
    first=[([["1/2"], [1], [0]], [0, "-1/2", 0])],
    block=[(STEP_WEIGHTS, STEP_BIAS)],
    over="k = 2..m",
    last=[([[1, -1, 1]], None, "identity")],
    state="p q h",
)
DEPTHS = (*range(1, 11), 64)


@construction
def parabola(m: int) -> Network:
    """S_m, the sum of the first m teeth."""
    return PARABOLA(m)


@construction
def shallow(n: int) -> Network:
    """The best line on each of n equal intervals, as n units in one layer."""
    require_steps(n=n)
    (x,) = inputs("x")
    h = Fraction(1) / n
    (kinks,) = repeat(lambda j, total: (total + relu(x - j * h),), (0,), times=n - 1)
    return Network([x], [relu(h**2 / 8 + (1 - h) * x) - 2 * h * kinks])


def tooth(k: int) -> Network:
    """T^k"""
    (x,) = inputs("x")
    return Network([x], [relu(x / 2) - relu(x - Fraction(2, 4**k))])


@claim(k=(1, 2, 3, 8), source=LECTURES, covers=lectures.PARABOLA.step)
def teeth(k: int) -> Iterator[Statement]:
    """The tooth `relu(x/2) - relu(x - 2^(1 - 2*k))` is `min(x/2, 2^(1 - 2*k) - x/2)` on the
    interval from 0 to `2^(2 - 2*k)`. Its values there, and those of the composite of the first `k`
    teeth on [0, 1], run from 0 to `2^(-2*k)`. Our network `S_k` is the sum of the first `k`
    composites."""
    height, (x,) = Fraction(1, 4**k), inputs("x")
    span = Box(x=(0, 4 * height))
    yield equal(tooth(k), f"min(x/2, {2 * height} - x/2)", on=span)
    yield error_range(tooth(k), on=span) == (0, height)
    _, *composites = accumulate(range(1, k + 1), lambda y, j: tooth(j)(y), initial=x)
    yield error_range(Network([x], composites[-1:]), on=UNIT) == (0, height)
    yield equal(parabola(k), Network([x], [sum(composites)]), on=UNIT)


# Up to m = 3 the constant 1/8 is within 2^-m.
@theorem(m=DEPTHS[3:], source=LECTURES, covers=lectures.PARABOLA)
def error() -> Statement:
    """`S_m` is within `2^-m` of `x*(1 - x)` on [0, 1]."""
    return sup_error(PARABOLA, TARGET, on=UNIT) <= "2^-m"


@theorem(m=(1, 2, 64), source=OURS, covers=lectures.PARABOLA.remark)
def from_below() -> Statement:
    """`S_m` lies below `x*(1 - x)`, by at most `4^(-m - 1)`."""
    return error_range(PARABOLA, TARGET, on=UNIT).within("-4^(-m - 1)", 0)


@theorem(m=Whole(1), source=OURS, covers=lectures.PARABOLA.remark)
def sharp_error(m: int) -> Statement:
    """The error of `S_m` is exactly `4^(-m - 1)`."""
    return sup_error(parabola(m), TARGET, on=UNIT) == Fraction(1, 4) ** (m + 1)


@theorem(m=(1, 2, 64), source=OURS, covers=lectures.PARABOLA)
def size() -> Statement:
    """`S_m` has `m` layers of width 3, and `8*m - 2` non-zero parameters, all in [-1, 1]."""
    return all_of(
        [
            PARABOLA.depth == "m",
            PARABOLA.width == 3,
            PARABOLA.nonzero_parameters == "8*m - 2",
            PARABOLA.largest_parameter <= 1,
        ]
    )


@theorem(n=Whole(1), source=OURS, covers=lectures.SHALLOW_PARABOLA.remark)
def shallow_error(n: int) -> Statement:
    """Our shallow network with `n` pieces has the error `1/(8*n^2)`."""
    return sup_error(shallow(n), TARGET, on=UNIT) == Fraction(1, 8) / n**2


@claim(n=(*range(1, 7), 100), source=OURS, covers=lectures.SHALLOW_PARABOLA.remark)
def shallow_size(n: int) -> Iterator[Statement]:
    """Our shallow network with `n` pieces has one layer of at most `n` units."""
    yield shallow(n).depth <= 1
    yield shallow(n).units <= n


@theorem(a=Real(0, 1), h=Real(0, 1), j=Whole(0), source=OURS, covers=lectures.SHALLOW_PARABOLA.step)
def shallow_lower_bound(a: Any, h: Any, j: Any) -> Statement:
    """A quarter of the second difference of `x*(1 - x)` over an interval of length `h` is `-h^2/8`,
    and for `h = 2^-j` its size is `2^(-2*j - 3)`.

    A line has no second difference, so it errs by that much there. With `n` units, some piece has a
    length of `1/(n + 1)` or more.
    """
    left, middle, right = (x * (1 - x) for x in (a, a + h / 2, a + h))
    steps = [
        (left - 2 * middle + right) / 4 == -(h**2) / 8,
        (1 / 2**j) ** 2 / 8 == 2 ** (-2 * j - 3),
    ]
    return all_of(steps).trusting(
        "n units make at most n + 1 pieces, one of length 1/(n + 1) or more"
    )
