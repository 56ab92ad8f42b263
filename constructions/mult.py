"""Mult_m: the product of two numbers in [0, 1], by a ReLU network with bounded parameters."""

from collections.abc import Iterator
from fractions import Fraction

from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from constructions.parabola import STEP_BIAS, STEP_WEIGHTS
from verify import (
    Box,
    Network,
    Repeated,
    Statement,
    Whole,
    all_of,
    claim,
    construction,
    equal,
    error_range,
    inputs,
    sup_error,
    theorem,
    vanishes,
)

SQUARE = Box(x=(0, 1), y=(0, 1))
AXES = Box(x=(0, 1), y=0) | Box(x=0, y=(0, 1))
DEPTHS = (*range(2, 9), 16, 64)  # at m = 1 the constant 1/2 is within 2^-m


def _padded(rows: list[list[int]], bias: list[int]) -> tuple[list[list[int]], list[int]]:
    """Filled up to six units, each with six weights, by zeros."""
    full = [*rows, *[[]] * (6 - len(rows))]
    return [row + [0] * (6 - len(row)) for row in full], bias + [0] * (6 - len(bias))


# xy = G(a) - G(b) + b - 1/4, with G(u) = u(1 - u), a = (x - y + 1)/2 and b = (x + y)/2. Each G is
# a parabola network on three units; b and 1/4 start off the two sums.
MULT = Repeated(
    first=[
        (
            [
                ["1/4", "-1/4"],
                ["1/2", "-1/2"],
                ["1/2", "1/2"],
                ["1/4", "1/4"],
                ["1/2", "1/2"],
                [0, 0],
            ],
            ["1/4", 0, 0, 0, "-1/2", "1/4"],
        )
    ],
    block=[
        (
            [[*row, 0, 0, 0] for row in STEP_WEIGHTS] + [[0, 0, 0, *row] for row in STEP_WEIGHTS],
            STEP_BIAS * 2,
        )
    ],
    over="k = 2..m+1",
    last=[
        _padded([[1, -1, 1], [0, 0, 0, 1, -1, 1]], []),  # the two sums u and v
        _padded([[-1, 1]], [1]),  # this layer and the next clip u - v to [0, 1]
        _padded([[-1]], [1]),
        ([[1, 0, 0, 0, 0, 0]], None, "identity"),
    ],
    state="p q h P Q H",
)


@construction
def mult(m: int) -> Network:
    return MULT(m)


def sharp(m: int) -> Fraction:
    return Fraction(1, 4) ** (m + 2)


@theorem(m=DEPTHS, source=LECTURES, covers=lectures.MULT)
def error() -> Statement:
    """Mult_m is within `2^-m` of `x*y` on the unit square."""
    return sup_error(MULT, "x*y", on=SQUARE) <= "2^-m"


@theorem(m=Whole(1), source=OURS, covers=lectures.MULT.remark)
def sharp_bound(m: int) -> Statement:
    """Mult_m is even within `4^(-m - 2)` of `x*y`."""
    return sup_error(mult(m), "x*y", on=SQUARE) <= sharp(m)


@theorem(m=Whole(1), source=OURS, covers=lectures.MULT.remark)
def sharp_error(m: int) -> Statement:
    """The error of Mult_m is exactly `4^(-m - 2)`."""
    return sup_error(mult(m), "x*y", on=SQUARE) == sharp(m)


@theorem(m=Whole(1), source=OURS, covers=lectures.MULT.remark)
def both_signs(m: int) -> Statement:
    """The error `4^(-m - 2)` is attained with both signs."""
    return error_range(mult(m), "x*y", on=SQUARE) == (-sharp(m), sharp(m))


@theorem(m=(1, 2, 64), source=LECTURES, covers=lectures.MULT)
def size() -> Statement:
    """Mult_m has `m + 4` hidden layers of width 6. In our layout, `16*m + 25` parameters are not
    zero."""
    return all_of([MULT.depth == "m + 4", MULT.width == 6, MULT.nonzero_parameters == "16*m + 25"])


@theorem(m=(1, 2, 64), source=LECTURES, covers=lectures.MULT)
def parameters() -> Statement:
    """All parameters of Mult_m lie in [-1, 1]."""
    return MULT.largest_parameter <= 1


@theorem(m=Whole(1), source=OURS, covers=lectures.MULT.remark)
def values(m: int) -> Statement:
    """The values of Mult_m on the unit square fill [0, 1]."""
    return error_range(mult(m), on=SQUARE) == (0, 1)


@theorem(m=Whole(1), source=OURS, covers=lectures.MULT.remark)
def edges(m: int) -> Iterator[Statement]:
    """Mult_m(x, 0) = Mult_m(0, y) = 0 and Mult_m(x, 1) = x, exactly."""
    yield vanishes(mult(m), on=AXES)
    yield equal(mult(m), "x", on=Box(x=(0, 1), y=1))


@claim(m=(1, 2, 64), source=OURS, covers=lectures.MULT.remark)
def symmetry(m: int) -> Statement:
    """Mult_m(x, y) = Mult_m(y, x)."""
    network, (x, y) = mult(m), inputs("x y")
    return equal(network, Network([x, y], [network(y, x)]), on=SQUARE)
