"""The value of the R-norm: a sum of weights, and on a line the variation of the derivative."""

from fractions import Fraction
from random import Random

from constructions.rnorm.notation import (
    INTERVAL,
    LINE,
    SEEDS,
    TALK,
    Statements,
    Unit,
    nonzero,
    random_units,
)
from verify import (
    Ball,
    Statement,
    claim,
    derivative_variation,
    equal,
    exact,
    l1_error,
    least_norm_spline,
    path_norm,
    r_norm,
    shallow,
)

SAVARESE = "Savarese et al., How do infinite width bounded norm networks look in function space?"
JUMPS = "the argument behind r_norm: every measure for f has at least the jumps of its gradient"


@claim(source=TALK, covers="R-NET", erratum="missing hypothesis", corrected="sum_of_weights")
def sum_of_weights_anywhere() -> Statement:
    """Units with |b| = 1 on distinct hyperplanes have R-norm sum |a|.

    The kink of relu(x + 1) only touches [-1, 1], so its norm there is 0.
    """
    return r_norm(shallow([(1, [1], 1)]), on=INTERVAL) == 1


@claim(source=TALK, covers="R-NET", width=(1, 2, 5, 20))
def sum_of_weights(width: int) -> Statement:
    """Units with |b| = 1 on distinct hyperplanes that meet the interior have R-norm sum |a|."""
    random = Random(width)
    units: list[Unit] = [
        (nonzero(random), [Fraction(1 - t * t, 1 + t * t), Fraction(2 * t, 1 + t * t)], f"1/{t}")
        for t in range(2, width + 2)
    ]
    return (r_norm(shallow(units), on=Ball(2)) == sum(abs(a) for a, _, _ in units)).trusting(JUMPS)


_MERGERS: dict[str, tuple[list[Unit], str]] = {
    "opposite-add": ([(1, [1], 0), (1, [-1], 0)], "2"),
    "opposite-cancel": ([(1, [1], 0), (-1, [-1], 0)], "0"),
    "tangent": ([(1, [1], 1)], "0"),
    "mixed": (
        [(1, [3, 4], 1), ("-1/4", [-6, -8], -2), (2, [1, 1], 0), (7, [1, 0], 1)],
        "5/2 + 2*sqrt(2)",
    ),
}


@claim(source=TALK, covers="R-NET", example=_MERGERS)
def shared_hyperplanes(example: str) -> Statement:
    """The norm is the sum, over hyperplanes that meet the interior, of |sum of a * |b|| on each.
    Opposite units add."""
    units, norm = _MERGERS[example]
    return (r_norm(shallow(units), on=Ball(len(units[0][1]))) == norm).trusting(JUMPS)


@claim(source=TALK, covers="R-TV", seed=SEEDS)
def variation(seed: int) -> Statement:
    """On an interval, the R-norm is the total variation of the derivative inside it."""
    net = shallow(random_units(seed, 1, 12))
    total = derivative_variation(net, on=INTERVAL).value()
    return (r_norm(net, on=INTERVAL) == total).trusting(JUMPS)


@claim(source=TALK, covers="R-TV", n=(2, 8, 64))
def smooth_variation(n: int) -> Statements:
    """For a smooth f the norm is the integral of |f''|. For x^3 on [-1, 1] that is 6, and the
    spline with 2n equal pieces comes within 6/n of it."""
    zero = shallow([], linear=[0])
    integral = l1_error(zero, "6*x", on=INTERVAL).value()
    chords = least_norm_spline((Fraction(k, n), Fraction(k, n) ** 3) for k in range(-n, n + 1))
    return [
        (r_norm(zero, "x^3", on=INTERVAL) == integral).trusting(JUMPS),
        r_norm(chords, on=INTERVAL) == integral - Fraction(6, n),
    ]


@claim(source=SAVARESE, covers="R-TV", seed=SEEDS, tilt=(0, 7, -500))
def cost_without_affine_part(seed: int, tilt: int) -> Statements:
    """If only a constant is free, f on the line costs max(TV(f'), |f'(-inf) + f'(inf)|).

    A network of that cost is built and shown to equal f.
    """
    units = random_units(seed, 1, 6)
    f, far = shallow(units, linear=[tilt]), 20
    bends = sorted({Fraction(-c, b) for _, (b,), c in units})
    step = Fraction(1, 100)  # less than the gap between two bends
    jumps = {t: (f(t + step) - 2 * f(t) + f(t - step)) / step for t in bends}
    ends = f(far + 1) - f(far) + f(-far) - f(-far - 1)
    bending = exact(sum(abs(jump) for jump in jumps.values()))
    # Each jump is shared between a unit that opens to the right and one that opens to the left.
    used = max(-bending, min(ends, bending))
    shares: list[Unit] = [
        ((jump + side * abs(jump) * used / bending) / 2, [side], -side * t)
        for t, jump in jumps.items()
        for side in (1, -1)
    ]
    shares += [(side * (ends - used) / 2, [side], 0) for side in (1, -1)]
    cheapest = shallow(shares, constant=f(0) - shallow(shares)(0))
    cost = max(r_norm(f, on=LINE).value(), abs(ends))
    return [
        equal(cheapest, f, on=LINE),
        (path_norm(cheapest) == cost).trusting(f"no network costs less ({SAVARESE})"),
    ]
