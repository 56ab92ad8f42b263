"""x(1 - x) as a sum of ever finer teeth, and what a single hidden layer needs instead."""

from collections.abc import Iterator
from fractions import Fraction

from constructions._sources import LECTURES
from verify import (
    Box,
    Network,
    Repeated,
    Statement,
    all_of,
    claim,
    construction,
    error_range,
    for_all,
    inputs,
    relu,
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
    (x,) = inputs("x")
    h = Fraction(1, n)
    kinks = sum(relu(x - j * h) for j in range(1, n))
    return Network([x], [relu(h**2 / 8 + (1 - h) * x) - 2 * h * kinks])


@theorem(m=DEPTHS, source=LECTURES, covers="PARAB")
def error() -> Statement:
    """S_m is within 2^-m of x(1 - x) on [0, 1], as stated."""
    return sup_error(PARABOLA, TARGET, on=UNIT) <= "2^-m"


@theorem(m=(1, 2, 64), source=LECTURES, covers="PARAB")
def from_below() -> Statement:
    """S_m lies below x(1 - x), by at most 4^(-m-1)."""
    return error_range(PARABOLA, TARGET, on=UNIT).within("-4^(-m - 1)", 0)


@claim(m=(*DEPTHS, 1000), source=LECTURES, covers="PARAB")
def sharp_error(m: int) -> Statement:
    """The error is exactly 4^(-m-1)."""
    return sup_error(parabola(m), TARGET, on=UNIT) == Fraction(1, 4 ** (m + 1))


@theorem(m=(1, 2, 64), source=LECTURES, covers="PARAB")
def size() -> Statement:
    """S_m has m layers of width 3, and 8m - 2 non-zero parameters, all in [-1, 1]."""
    return all_of(
        [
            PARABOLA.depth == "m",
            PARABOLA.width == 3,
            PARABOLA.nonzero_parameters == "8*m - 2",
            PARABOLA.largest_parameter <= 1,
        ]
    )


@claim(n=(*range(1, 7), 100), source=LECTURES, covers="SHALLOW")
def shallow_error(n: int) -> Iterator[Statement]:
    """One layer of n units attains the error 1/(8 n^2)."""
    network = shallow(n)
    yield sup_error(network, TARGET, on=UNIT) == Fraction(1, 8 * n**2)
    yield network.units <= n


@claim(source=LECTURES, covers="SHALLOW")
def shallow_lower_bound() -> Statement:
    """One layer needs of the order of 2^(m/2) units for the error 2^-m.

    The second difference of x(1 - x) over an interval of length h is -h^2/2, and that of a line is
    0, so any line errs by h^2/8 there. With n units some piece has length 1/(n + 1) or more; for
    n + 1 = 2^j the error is then at least 2^-(2j + 3).
    """
    a, h, j = for_all("a h j")
    left, middle, right = (x * (1 - x) for x in (a, a + h / 2, a + h))
    steps = [
        (left - 2 * middle + right) / 4 == -(h**2) / 8,
        (1 / 2**j) ** 2 / 8 == 2 ** (-2 * j - 3),
    ]
    return all_of(steps).trusting(
        "n units make at most n + 1 pieces, one of length 1/(n + 1) or more"
    )
