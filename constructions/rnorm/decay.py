"""Weight decay as twice the R-norm, and the free constant that this needs."""

from fractions import Fraction

from constructions._results import norms
from constructions._sources import NORM_TALK, OURS
from constructions.rnorm.notation import INTERVAL, SEEDS, Statements, random_units
from verify import (
    Cube,
    Network,
    Reals,
    Statement,
    claim,
    equal,
    path_norm,
    r_norm,
    rebalance,
    shallow,
    weight_decay,
)


@claim(seed=SEEDS, source=OURS, covers=norms.DECAY.step)
def rebalancing(seed: int) -> Statements:
    """Rescaling each unit of these seeded networks keeps the function, and lowers the sum of
    `a^2 + abs(b)^2` to that of `2*abs(a)*abs(b)`.

    The biases are not bounded here.
    """
    net = shallow(random_units(seed, 3, 6))
    balanced = rebalance(net)
    return [
        weight_decay(balanced) == 2 * path_norm(net),
        weight_decay(net) >= 2 * path_norm(net),
        # The difference is affine, and vanishes at the corners of a cube.
        r_norm(balanced, net, on=Reals("x y z")) == 0,
        equal(balanced, net, on=Cube(3)),
    ]


def _cheap_one(a: Fraction) -> Network:
    return shallow([(a, [0], 1 / a)])


@claim(
    erratum="missing hypothesis",
    corrected="rebalancing",
    cap=(2, 1000),
    source=NORM_TALK,
    covers=norms.DECAY,
)
def decay_with_capped_biases(cap: int) -> Statement:
    """For ReLU networks, weight decay with free biases is equivalent to the penalty of twice the
    sum of `abs(a)` over units with `abs(b) = 1` and `abs(c) <= c_0`.

    That needs a free constant term. With `c_0` as the cap, the value 1 at `x = 0` costs at least
    `2/c_0`, while `a*relu(1/a)` has it with as little weight decay as one likes.
    """
    cheap = weight_decay(_cheap_one(Fraction(1, 100 * cap))) >= 2 / shallow([(1, [1], cap)])(0)
    return cheap.trusting("no unit with |c| <= cap exceeds cap at 0")


@claim(cap=(1, 2, 10), source=OURS, covers=norms.DECAY.remark)
def capped_constant(cap: int) -> Statements:
    """Two units with `abs(b) = 1` and `c = cap` make the constant 1 on [-1, 1], with outer weights
    that add up to `1/cap`. The single unit `a*relu(1/a)` makes it too."""
    one = shallow([(Fraction(1, 2 * cap), [side], cap) for side in (1, -1)])
    return [
        path_norm(one) == 1 / shallow([(1, [1], cap)])(0),
        equal(one, 1, on=INTERVAL),
        equal(_cheap_one(Fraction(1, 100)), 1, on=INTERVAL),
    ]
