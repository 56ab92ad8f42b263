"""What floating point does to constructions that are right in exact arithmetic.

The sources state their results over the real numbers, so a refutation here is no erratum. It shows
the price of large parameters: our version of Mhaskar's network takes about `N^2` bits, while the
deep ReLU product, whose parameters are at most 1, needs about as many bits as it gets right.
"""

from collections.abc import Iterator
from fractions import Fraction

from constructions._results import lectures, poster
from constructions._sources import OURS
from constructions.mhaskar import CUBE, INTERVAL, mhaskar
from constructions.mult import SQUARE, mult
from verify import Statement, claim, float_run, float_weights, sup_error

ACTIVATIONS = ("sigmoid", "gaussian")


def _mhaskar_bound(activation: str, N: int) -> Statement:
    return sup_error(mhaskar(N, CUBE, activation), CUBE, on=INTERVAL) <= Fraction(1, N**3)


def _mult_bound(m: int) -> Statement:
    return sup_error(mult(m), "x*y", on=SQUARE) <= Fraction(1, 2**m)


@claim(activation=ACTIVATIONS, N=(2, 3, 4, 8), source=OURS, covers=poster.MHASKAR.remark)
def mhaskar_exactly(activation: str, N: int) -> Statement:
    """In exact arithmetic, our version of Mhaskar's network is within `1/N^3` of `abs(x)^3` on [-1,
    1]."""
    return _mhaskar_bound(activation, N)


@claim(activation=ACTIVATIONS, N=(2,), source=OURS, covers=poster.MHASKAR.remark)
def mhaskar_in_float64(activation: str, N: int) -> Statement:
    """At `N = 2`, every float64 run of our version of Mhaskar's network is within `1/N^3` of
    `abs(x)^3`."""
    return float_run(_mhaskar_bound(activation, N), "float64")


@claim(
    activation=ACTIVATIONS,
    N=(3, 4, 8),
    expect="refuted",
    source=OURS,
    covers=poster.EXPONENTIAL_GROWTH.remark,
)
def mhaskar_in_float64_from_3(activation: str, N: int) -> Statement:
    """Control: for `N > 2`, a float64 run of our version of Mhaskar's network is still within
    `1/N^3` of `abs(x)^3`."""
    return float_run(_mhaskar_bound(activation, N), "float64")


@claim(
    activation=ACTIVATIONS,
    N=(3, 4, 8),
    expect="refuted",
    source=OURS,
    covers=poster.EXPONENTIAL_GROWTH.remark,
)
def mhaskar_with_float64_weights(activation: str, N: int) -> Statement:
    """Control: with its weights rounded to float64 but evaluated exactly, our version of Mhaskar's
    network is within `1/N^3` of `abs(x)^3`.

    So no care in the summation can save the network once it has been stored.
    """
    return float_weights(_mhaskar_bound(activation, N), "float64")


@claim(
    cases=[{"activation": "sigmoid", "N": 18}, {"activation": "gaussian", "N": 20}],
    source=OURS,
    covers=poster.EXPONENTIAL_GROWTH.remark,
)
def mhaskar_overflows(activation: str, N: int) -> Iterator[Statement]:
    """The weights of our version of Mhaskar's network pass the range of float64 at `N = 18`
    (logistic) or `N = 20` (Gaussian), and not at `N - 1`."""
    yield mhaskar(N - 1, CUBE, activation).largest_parameter <= "2^1024 - 2^971"
    yield mhaskar(N, CUBE, activation).largest_parameter > "2^1024"


@claim(activation=ACTIVATIONS, N=(2, 3, 4, 8), source=OURS, covers=poster.EXPONENTIAL_GROWTH.remark)
def mhaskar_bits(activation: str, N: int) -> Iterator[Statement]:
    """Runs of our version of Mhaskar's network with `3*N^2 + 14*N + 10` bits are within `1/N^3` of
    `abs(x)^3`, but one with `2*N^2` bits is not."""
    yield float_run(_mhaskar_bound(activation, N), 3 * N**2 + 14 * N + 10)
    error = sup_error(mhaskar(N, CUBE, activation), CUBE, on=INTERVAL)
    yield float_run(error > Fraction(1, N**3), 2 * N**2)


@claim(m=(1, 8, 16, 24, 32, 40), source=OURS, covers=lectures.MULT.remark)
def mult_in_float64(m: int) -> Statement:
    """Every float64 run of Mult_m is within `2^-m` of `x*y` on the unit square."""
    return float_run(_mult_bound(m), "float64")


@claim(m=(26, 32), expect="refuted", source=OURS, covers=lectures.MULT.remark)
def mult_in_float32(m: int) -> Statement:
    """Control: a float32 run of Mult_m is within `2^-m` of `x*y`, even once `m` passes the format's
    24 bits."""
    return float_run(_mult_bound(m), "float32")


@claim(m=(4, 16, 64), source=OURS, covers=lectures.MULT.remark)
def mult_bits(m: int) -> Statement:
    """Runs of Mult_m with `m + 12` bits are within `2^-m` of `x*y`."""
    return float_run(_mult_bound(m), m + 12)
