"""The value of the R-norm: a sum of weights, and on a line the variation of the derivative."""

from fractions import Fraction
from random import Random

from constructions._results import norms
from constructions._sources import NORM_TALK, OURS
from constructions.rnorm.notation import (
    INTERVAL,
    LINE,
    SEEDS,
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


@claim(
    expect="refuted", corrected="sum_of_weights", source=OURS, covers=norms.SUM_OF_WEIGHTS.remark
)
def sum_of_weights_anywhere() -> Statement:
    """Control: a unit counts in full even if its kink only touches the domain.

    The norm of `relu(x + 1)` on [-1, 1] is 0. This is no erratum: it is the edge case that our
    reading of the lemma leaves out.
    """
    return r_norm(shallow([(1, [1], 1)]), on=INTERVAL) == 1


@claim(width=(1, 2, 5, 20), source=NORM_TALK, covers=norms.SUM_OF_WEIGHTS)
def sum_of_weights(width: int) -> Statement:
    """These networks, whose units have `abs(b) = 1` and lie on distinct lines through the disc,
    have the sum of `abs(a)` as their R-norm."""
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


@claim(example=_MERGERS, source=OURS, covers=norms.SUM_OF_WEIGHTS.remark)
def shared_hyperplanes(example: str) -> Statement:
    """In these examples, the norm is the sum, over the hyperplanes that meet the interior, of the
    size of the sum of `a*abs(b)` on each. Opposite units add."""
    units, norm = _MERGERS[example]
    return (r_norm(shallow(units), on=Ball(len(units[0][1]))) == norm).trusting(JUMPS)


@claim(seed=SEEDS, source=NORM_TALK, covers=norms.VARIATION)
def variation(seed: int) -> Statement:
    """For these seeded networks on an interval, the R-norm is the total variation of the derivative
    inside it."""
    net = shallow(random_units(seed, 1, 12))
    total = derivative_variation(net, on=INTERVAL).value()
    return (r_norm(net, on=INTERVAL) == total).trusting(JUMPS)


@claim(n=(2, 8, 64), source=OURS, covers=norms.VARIATION)
def smooth_variation(n: int) -> Statements:
    """The norm of `x^3` on [-1, 1] is 6, the integral of the size of its second derivative. That of
    its spline with `2*n` equal pieces is `6 - 6/n`."""
    zero = shallow([], linear=[0])
    integral = l1_error(zero, "6*x", on=INTERVAL).value()
    chords = least_norm_spline((Fraction(k, n), Fraction(k, n) ** 3) for k in range(-n, n + 1))
    return [
        (r_norm(zero, "x^3", on=INTERVAL) == integral).trusting(JUMPS),
        r_norm(chords, on=INTERVAL) == integral - Fraction(6, n),
    ]


@claim(seed=SEEDS, tilt=(0, 7, -500), source=SAVARESE, covers=norms.VARIATION.remark)
def cost_without_affine_part(seed: int, tilt: int) -> Statements:
    """With only a free constant, a network makes each of these seeded f on the line at the cost
    max(TV(f'), |f'(-inf) + f'(inf)|).

    That no network costs less is assumed.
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
