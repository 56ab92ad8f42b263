"""Networks that extract K bits of each coordinate and look up f on the dyadic cube."""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from operator import or_

from constructions._calculus import (
    numbered,
    require_small,
    require_whole,
    unit_cube,
    value_at,
    variables,
)
from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from constructions.kolmogorov.digits import HALF, corners, interleave
from verify import (
    Box,
    Domain,
    Expression,
    InputError,
    Network,
    Number,
    Statement,
    activate,
    claim,
    construction,
    equal,
    exact,
    inputs,
    l1_error,
    l2_error,
    relu,
    sup_error,
    uncheckable,
)

UNIT = unit_cube(1)
# Functions with |f| <= 1 whose Lipschitz constant in the max norm is at most 1.
FUNCTIONS = (
    {"f": "abs(x - 1/3)", "d": 1, "K": 4},
    {"f": "abs(x - 1/3)", "d": 1, "K": 5},
    {"f": "x", "d": 2, "K": 3},
    {"f": "1 - max(x, y)", "d": 2, "K": 3},
)


def ramp_width(K: int) -> Fraction:
    """The default delta."""
    return Fraction(1, 2 ** (K + 4))


@construction
def lookup(f: str = "x", d: int = 2, K: int = 2, delta: Number | None = None) -> Network:
    """The ReLU form of Psi_K, fed into the linear interpolant of g at the values of Psi_K."""
    require_whole(1, d=d, K=K)
    require_small(2 ** (K * d), "dyadic cubes")
    x, digits = inputs(*variables(d)), relu_bits(d, K, delta)
    code = sum(digits(x_p) / 3**p for p, x_p in enumerate(x, 1))
    knots = [(u, value_at(f, corner)) for u, corner in corners(d, K)]
    slopes = [exact(0), *((b - a) / (v - u) for (u, a), (v, b) in pairwise(knots))]
    bends = (relu(code - u) * (new - old) for (u, _), (old, new) in zip(knots, pairwise(slopes)))
    return Network(x, [sum(bends) + knots[0][1]])


def _threshold_bits(x: Expression, K: int) -> Iterator[Expression]:
    for _ in range(K):
        yield (bit := activate("heaviside", x - HALF))
        x = 2 * x - bit


@construction
def threshold_bits(d: int = 2, K: int = 4) -> Network:
    """phi_K. Layer j holds the remainder, bit j, and the sum of the earlier terms."""
    require_whole(1, d=d, K=K)
    (x,) = inputs("x")
    terms = (2 * bit / 3 ** (d * j) for j, bit in enumerate(_threshold_bits(x, K)))
    return Network([x], [sum(terms)])


@construction
def relu_bits(d: int = 2, K: int = 4, delta: Number | None = None) -> Network:
    """As `threshold_bits`, with each threshold replaced by a ramp on [1/2 - delta, 1/2]."""
    require_whole(1, d=d, K=K)
    width = exact(ramp_width(K) if delta is None else delta)
    if not 0 < width <= HALF:
        raise InputError(f"delta must be above 0 and at most 1/2; found {width}")
    (x,) = inputs("x")
    rest, total = x, 0 * x
    for j in range(K):
        bit = relu((rest - HALF) / width + 1) - relu((rest - HALF) / width)
        rest, total = 2 * relu(rest) - bit, relu(total) + 2 * bit / 3 ** (d * j)
    return Network([x], [total])


def superposition(d: int) -> Network:
    """The sum over q = 0..2d of g(sum of b_p psi(x_p + qa) + c_q), with stand-ins for psi and g."""
    x = inputs(*numbered(d))
    inner = [
        sum(activate("sigmoid", x_p + Fraction(q, 2 * d + 1)) / p for p, x_p in enumerate(x, 1))
        for q in range(2 * d + 1)
    ]
    return Network(x, [sum(activate("tanh", value + q) for q, value in enumerate(inner))])


@claim(d=range(1, 6), source=OURS, covers=lectures.KOLMOGOROV.remark)
def superposition_widths(d: int) -> Iterator[Statement]:
    """With one unit for each shift of each input, Braun's formula is a network whose two hidden
    layers have `d*(2*d + 1)` and `2*d + 1` units.

    The lectures count `d` in the first, one for each input. The activations here are stand-ins.
    """
    network = superposition(d)
    yield network.depth == 2
    yield network.widths[0] == d * (2 * d + 1)
    yield network.widths[1] == 2 * d + 1


@claim(K=range(1, 7), source=OURS, covers=lectures.TRUNCATED_DIGITS.step)
def truncation(K: int) -> Iterator[Statement]:
    """Cutting `x` to `K` bits moves it by at most `2^-K`, and moves 1 by exactly that.

    Lambda(Psi_K) cuts each coordinate so, which leads to the bound `Q*2^(-beta*K)` for f.
    """
    (x,) = inputs("x")
    cut = Network([x], [sum(bit / 2**j for j, bit in enumerate(_threshold_bits(x, K), 1))])
    yield sup_error(cut, "x", on=UNIT) == Fraction(1, 2**K)
    yield cut(1) == 1 - Fraction(1, 2**K)


def _staircase(d: int, K: int) -> str:
    """phi_K as a formula, from the definition of Psi."""
    points = [Fraction(i, 2**K) for i in range(2**K)]
    steps = [(x, 3 * interleave((x, *[Fraction(0)] * (d - 1)))) for x in points]
    return " + ".join(f"({b - a})*heaviside(x - {x})" for (_, a), (x, b) in pairwise(steps))


@claim(d=(1, 2, 3), K=(1, 2, 4), source=LECTURES, covers=lectures.BIT_EXTRACTION)
def bit_extraction(d: int, K: int) -> Iterator[Statement]:
    """`K` layers of three linear or threshold units compute phi_K on all of [0, 1]."""
    network = threshold_bits(d, K)
    yield equal(network, _staircase(d, K), on=UNIT)
    yield network.depth == K
    yield network.width <= 3


def exact_intervals(K: int, delta: Fraction) -> list[tuple[Fraction, Fraction]]:
    """[0, 1] without the ramps. That of bit j ends at an odd multiple of 2^-j, and has the length
    2 delta/2^j."""
    ends = [Fraction(i, 2**K) for i in range(2**K + 1)]
    return [(a, b - 2 * delta / b.denominator if b < 1 else b) for a, b in pairwise(ends)]


def _union(intervals: list[tuple[Fraction, Fraction]]) -> Domain:
    return reduce(or_, (Box(x=interval) for interval in intervals))


@claim(d=(1, 2), K=(2, 3, 4), source=OURS, covers=lectures.BIT_EXTRACTION)
def relu_bit_extraction(d: int, K: int) -> Iterator[Statement]:
    """`K` layers of four ReLUs compute phi_K on [0, 1], except on a set of measure `K*delta`."""
    network, intervals = relu_bits(d, K), exact_intervals(K, ramp_width(K))
    yield equal(network, _staircase(d, K), on=_union(intervals))
    left_out = 1 - sum(high - low for low, high in intervals)
    yield exact(left_out, "measure of the ramps") == K * ramp_width(K)
    yield network.depth == K
    yield network.width <= 4


@claim(cases=FUNCTIONS, source=OURS, covers=lectures.DIGIT_NETWORK)
def size(f: str, d: int, K: int) -> Iterator[Statement]:
    """Our network has `K + 1` hidden layers. The last has fewer than `2^(K*d)` units, and at most
    `(3*d + 2)*2^(K*d) + 16*d*K` parameters are not zero."""
    network = lookup(f, d, K)
    yield network.depth == K + 1
    yield network.widths[-1] < 2 ** (K * d)
    yield network.nonzero_parameters <= (3 * d + 2) * 2 ** (K * d) + 16 * d * K


@claim(cases=FUNCTIONS, source=OURS, covers=lectures.DIGIT_NETWORK)
def error_in_the_mean(f: str, d: int, K: int) -> Iterator[Statement]:
    """For these 1-Lipschitz functions, our network's L^p error is at most
    `2^-K + 2*(d*K*delta)^(1/p)`, for `p = 1` and `p = 2`. Here `delta = 4^(-K - 3)`."""
    delta = Fraction(1, 4 ** (K + 3))
    network, cube = lookup(f, d, K, delta), unit_cube(d)
    yield l1_error(network, f, on=cube) <= Fraction(1, 2**K) + 2 * d * K * delta
    yield l2_error(network, f, on=cube) <= f"2^-{K} + 2*sqrt({d * K * delta})"


@claim(
    cases=[{"K": K, "delta": ramp_width(K)} for K in (2, 3, 4)]
    + [{"K": 3, "delta": Fraction(1, 10**30)}],
    source=OURS,
    covers=lectures.DIGIT_NETWORK.remark,
)
def error_in_a_ramp(K: int, delta: Fraction) -> Statement:
    """For f(x, y) = x, our network errs on the edge `x = 0` by exactly `1/2 - 2^-K`, even with a
    tiny `delta`.

    While a ramp in `y` is crossed, Psi_K sweeps over the codes of other cubes.
    """
    return sup_error(lookup("x", 2, K, delta), "x", on=Box(x=0, y=(0, 1))) == HALF - Fraction(
        1, 2**K
    )


EXISTENCE = [
    uncheckable(
        lectures.KOLMOGOROV,
        "They assert, for every continuous function, that functions exist which have no finite "
        "description. Only the units of one layout of Braun's formula are counted.",
    ),
]
