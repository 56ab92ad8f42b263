"""The hunt for a witness: what it finds within a fixed number of rounds, and what it must not."""

from fractions import Fraction
from itertools import islice

import pytest

from verify import (
    Box,
    Network,
    Reals,
    activate,
    inputs,
    max_error,
    min_error,
    minimum,
    relu,
    sup_error,
)
from verify.kernel.graph import residuals_of
from verify.kernel.verdict import Goal, status_of
from verify.search.attempt import Attempt
from verify.search.options import Options
from verify.search.refuting.hunt import Hunt

UNIT, SQUARE = Box(x=(0, 1)), Box(x=(0, 1), y=(0, 1))
SPOT = Fraction(987654, 2718281)


def built(function, names="x"):
    variables = inputs(names)
    return Network(variables, [function(*variables)])


def square(x, m):
    tooth, total = x, x
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2)) + 2 * relu(tooth - 1)
        total = relu(total - tooth / 4**k)
    return total


def needle(distance, layers=40):
    value = relu(1 - 32 * distance)
    for _ in range(layers):
        value = relu(16 * value - 15)
    return value


def hunted(quantity, bound, relation="<=", rounds=100):
    goal = Goal(relation, (quantity <= bound).bound)
    attempt = Attempt(quantity.problem, goal, Options.within(60))
    hunt = Hunt(attempt, attempt.ledger.shared(residuals_of))
    list(islice(hunt.rounds(), rounds))
    hunt.offer_best()
    return status_of(attempt.ledger, goal), attempt.ledger


@pytest.mark.parametrize("m", [12, 40])  # within the precision of floats, and far beyond it
def test_a_bound_is_broken_only_if_it_is_false(m):
    eighth = sup_error(built(lambda x: square(square(square(x, m), m), m)), "x^8", on=UNIT)
    epsilon = Fraction(1, 4 ** (m + 1))  # of one squaring; the three add up to under 7 times that
    assert hunted(eighth, 6 * epsilon)[0] == "refuted"
    status, ledger = hunted(eighth, 7 * epsilon, rounds=10)
    assert status == "undecided" and 5 * epsilon < ledger.lower < 7 * epsilon


def test_a_tie_decides_just_the_relations_that_it_should():
    error = sup_error(built(lambda x: square(x, 9)), "x^2", on=UNIT)
    statuses = [hunted(error, "4^-10", relation, 20)[0] for relation in ("<", "<=", ">=")]
    assert statuses == ["refuted", "undecided", "proved"]


@pytest.mark.parametrize(
    "distance",
    [
        lambda x, y: abs(x - SPOT),
        lambda x, y: abs(x + y / 3 - SPOT) + abs(y - x / 7 - SPOT / 2),
        lambda x, y: abs(square(x, 12) - SPOT),
    ],
)
def test_a_needle_in_a_side_channel_is_found(distance):
    net = built(lambda x, y: square(x, 41) - needle(distance(x, y)) / 4**40, "x y")
    assert hunted(sup_error(net, "x^2", on=SQUARE), "4^-42")[0] == "refuted"


def test_a_witness_is_short_where_it_can_be():
    spike = built(lambda x: activate("exp", -(10**30) * abs(x - SPOT)))
    assert hunted(sup_error(spike, on=Reals("x")), "1/2")[1].witness == (SPOT,)


def test_far_points_are_tried_on_an_unbounded_domain():
    late = built(lambda x: activate("tanh", x / 10**40))
    assert hunted(min_error(late, on=Box(x=("-inf", 0))), "-1/2", ">=")[0] == "refuted"


def test_steps_in_separate_inputs_are_joined():
    names = [f"x{i}" for i in range(30)]
    net = built(lambda *xs: sum(square(x, 3) for x in xs), " ".join(names))
    target, cube = "+".join(f"{x}^2" for x in names), Box(**dict.fromkeys(names, (0, 1)))
    assert hunted(sup_error(net, target, on=cube), "29.9/256")[0] == "refuted"


def test_a_flat_polyhedron_is_climbed_from_within():
    simplex = Box(x=(0, 1), y=(0, 1), z=(0, 1)).where("x + y + z == 1")
    least = max_error(built(lambda x, y, z: minimum(x, 2 * y, 3 * z), "x y z"), on=simplex)
    assert hunted(least, "0.54")[0] == "refuted"
    assert hunted(least, "6/11", rounds=20)[0] == "undecided"


def test_values_that_do_not_exist_or_overflow_mislead_nothing():
    error = sup_error(built(relu), "sin(exp(exp(x)))/sqrt(x)", on=Box(x=(0, "inf")))
    assert hunted(error, 10**6)[0] == "refuted"
