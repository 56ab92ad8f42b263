"""What a block's error becomes behind every kind of unit, against the network's own values."""

from fractions import Fraction

import pytest
from sample_networks import UNIT, of_x, square

from verify import Box, activate, block, max_error, min_error, relu, sobolev_error
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.composition import find_by_composition
from verify.search.options import Options

EPSILON = Fraction(1, 4**4)
SQUARER = block(square(3), "x^2", on=UNIT)
PEAKS = [Fraction(k, 16) for k in range(1, 16, 2)]  # where the block errs by EPSILON
LATE = Box(x=("1/4", 1))

UNITS = {
    "(x^2 + 1)^(-3/2)": lambda s: (s + 1) ** "-3/2",
    "(x^2 + 1)^(5/2)": lambda s: (s + 1) ** "5/2",
    "2^(x^2)": lambda s: 2**s,
    "1/(x^2 + 1/2)": lambda s: 1 / (s + Fraction(1, 2)),
    "exp(-3*x^2)": lambda s: activate("exp", -3 * s),
    "sin(5*x^2)": lambda s: activate("sin", 5 * s),
    "heaviside(x^2 - 26/256)": lambda s: activate("heaviside", s - Fraction(26, 256)),
    "-pi*relu(sqrt(2)*x^2 - 1/2)": lambda s: relu(s * "sqrt(2)" - Fraction(1, 2)) * "-pi",
    "relu(1/2 - x^2) - x^4": lambda s: relu(Fraction(1, 2) - s) - s * s,
}


def composed(quantity):
    attempt = Attempt(quantity.problem, Goal(), Options.within(60))
    find_by_composition(attempt)
    return attempt.ledger.upper


@pytest.mark.parametrize("target", UNITS)
@pytest.mark.parametrize("measure", [max_error, min_error])
def test_no_value_lies_outside_the_composed_bound(target, measure):
    network = of_x(lambda x: UNITS[target](SQUARER(x)))
    bound = composed(measure(network, target, on=LATE))
    for x in (*PEAKS[2:], Fraction(1, 2), 1):
        error = measure(network, target, on=Box(x=(x, x)))
        assert error <= bound if measure is max_error else error >= -bound
    follows_slopes = not target.startswith(("heaviside", "2^"))
    assert bound <= (10 * EPSILON if follows_slopes else 1)


def test_a_step_is_one_at_its_jump():
    network = of_x(lambda x: activate("heaviside", SQUARER(x) - Fraction(1, 256) - EPSILON))
    assert network(PEAKS[0]) == 1
    assert composed(max_error(network, 0, on=Box(x=(0, PEAKS[0])))) >= 1


def test_a_formula_may_divide():
    third = block(of_x(lambda x: SQUARER(x) / 3), "x^2/3", on=UNIT)
    network = of_x(lambda x: 3 * third(x))
    assert composed(max_error(network, "x^2", on=UNIT)) == EPSILON


def test_a_sobolev_norm_takes_the_worse_of_values_and_slopes():
    bound = composed(sobolev_error(of_x(lambda x: 3 * SQUARER(x)), "3*x^2", on=UNIT))
    assert bound == Fraction(3, 8)
