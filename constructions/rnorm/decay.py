"""Weight decay as twice the R-norm, and the free constant that this needs."""

from fractions import Fraction

from constructions.rnorm.notation import INTERVAL, SEEDS, TALK, Statements, random_units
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


@claim(source=TALK, covers="R-DECAY", seed=SEEDS)
def rebalancing(seed: int) -> Statements:
    """Rescaling each unit keeps the function and lowers sum(a^2 + |b|^2) to 2 * sum |a| |b|."""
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


@claim(source=TALK, covers="R-DECAY", erratum="missing hypothesis", corrected="rebalancing", cap=2)
def decay_with_capped_biases(cap: int) -> Statement:
    """Weight decay equals twice the least sum |a| over units with |b| = 1 and |c| <= cap.

    That needs free constants. Under the cap, f = 1 costs 1/cap (see `capped_constant`), but
    a * relu(1/a) makes it with as little weight decay as one likes.
    """
    return weight_decay(_cheap_one(Fraction(1, 100))) >= Fraction(2, cap)


@claim(source=TALK, covers="R-DECAY", cap=(1, 2, 10))
def capped_constant(cap: int) -> Statements:
    """With |b| = 1, |c| <= cap and no free constant, f = 1 on [-1, 1] costs 1/cap, since no such
    unit passes cap at 0. Yet a * relu(1/a) is also 1."""
    one = shallow([(Fraction(1, 2 * cap), [side], cap) for side in (1, -1)])
    return [
        path_norm(one) == 1 / shallow([(1, [1], cap)])(0),
        equal(one, 1, on=INTERVAL),
        equal(_cheap_one(Fraction(1, 100)), 1, on=INTERVAL),
    ]
