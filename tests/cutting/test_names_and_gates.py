"""The rules `names` and `gates`: maxima of deep parts, and products of bits."""

from fractions import Fraction

import pytest
from cutting_checks import CUBE, NAMES, SQUARE, UNIT, applied, require_proof, square

from verify import (
    Network,
    activate,
    good_region,
    inputs,
    max_error,
    maximum,
    min_error,
    minimum,
    prove,
    relu,
    sup_error,
)
from verify.kernel.errors import Rejected
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Relu, Step

HAIR, INTERVALS = 1 - Fraction(1, 10**6), [{"rule": "intervals"}]


def running_maximum(*values):
    top = values[0]
    for value in values[1:]:
        top = top + relu(value - top)
    return top


@pytest.mark.parametrize(
    ("outer", "name"), [(maximum, "max"), (minimum, "min"), (running_maximum, "max")]
)
def test_an_extreme_errs_as_much_as_one_of_its_branches(outer, name):
    xs = inputs(*NAMES)
    network = Network(xs, [outer(*(square(x, 12) - x / 3 for x in xs))])
    error = sup_error(network, f"{name}({', '.join(f'{x}^2 - {x}/3' for x in NAMES)})", on=CUBE)
    require_proof(error <= Fraction(1, 4**13), "names")
    assert not prove(error <= Fraction(1, 4**13) * HAIR, timeout=0.5)


def bits(x, count):
    for i in range(1, count + 1):
        yield (bit := activate("heaviside", x - Fraction(1, 2**i)))
        x = x - bit / 2**i


def times(digits, y):
    return sum(relu(2 * (bit - 1) + y / 2**i) for i, bit in enumerate(digits, 1))


def test_a_cube_by_bits():
    (x,), step = inputs("x"), Fraction(1, 2**34)
    digits = list(bits(x, 34))
    network = Network([x], [times(digits, times(digits, times(digits, Fraction(1))))])
    error, value = sup_error(network, "x^3", on=UNIT), 1 - (1 - step) ** 3
    require_proof(error <= 3 * step, "gates")
    assert prove(error <= value * HAIR).status == "refuted"


def rounded_down(x, count, ramp):
    total = 0
    for i in range(1, count + 1):
        z = (x - Fraction(1, 2**i)) / ramp
        bit = relu(z + 1) - relu(z)
        x, total = relu(x - bit / 2**i), total + bit / 2**i
    return total


def test_a_deep_square_behind_a_staircase_with_strips():
    (x,), step, ramp = inputs("x"), Fraction(1, 2**20), Fraction(1, 10**12)
    network = Network([x], [square(rounded_down(x, 20, ramp), 14)])
    error = sup_error(network, "x^2", on=good_region("x", cells=2**20, delta=ramp))
    require_proof(error <= step * Fraction(201, 100), "names")
    assert prove(error <= step * Fraction(199, 100)).status == "refuted"


def test_groups_keep_the_strips_of_their_inputs():
    names, step, ramp = NAMES[:4], Fraction(1, 2**6), Fraction(1, 1000)
    xs, domain = inputs(*names), good_region(*names, cells=2**6, delta=ramp)
    network = Network(xs, [sum(rounded_down(x, 6, ramp) for x in xs)])
    error = max_error(network, sum(xs), on=domain)
    require_proof(error <= 0, "sum")
    assert prove(sup_error(network, sum(xs), on=domain) <= 4 * step * HAIR).status == "refuted"


def test_a_minimum_takes_names_too():
    xs = inputs(*NAMES)
    network = Network(xs, [maximum(*(square(x, 10) for x in xs))])
    error = min_error(network, f"max({', '.join(f'{x}^2' for x in NAMES)})", on=CUBE)
    require_proof(error >= 0, "names")


def numbers_of(quantity, kind):
    nodes = Ledger(quantity.problem).shared(residuals_of).graph.nodes
    return [index for index, node in enumerate(nodes) if type(node) is kind]


@pytest.mark.parametrize(("y_scale", "count"), [(1, 1), (1 / HAIR, 0), (-1, 0)])
def test_a_gate_that_leaks_stays_a_relu(y_scale, count):
    x, y = inputs("x y")
    gate = relu(activate("heaviside", 2 * x - 1) - 1 + y * y_scale)
    error = max_error(Network([x, y], [gate]), 0, on=SQUARE)
    (unit,), (bit,) = numbers_of(error, Relu), numbers_of(error, Step)
    size = abs(1 / Fraction(y_scale))  # the argument is scaled to the weight 1 on y
    ledger = applied(error, rule="gates", gates=[[unit, bit, str(size)]], lemma=INTERVALS)
    assert f"{count} ReLU(s)" in ledger.outline[1]


def test_only_a_step_is_a_bit():
    x, y = inputs("x y")
    error = max_error(Network([x, y], [relu(x + y - 1)]), 0, on=SQUARE)
    with pytest.raises(Rejected, match="no step"):
        applied(error, rule="gates", gates=[[*numbers_of(error, Relu), 1, "1"]], lemma=[])


def test_a_name_does_not_define_a_node_by_itself():
    (x,) = inputs("x")
    error = max_error(Network([x], [relu(2 * x - 1)]), 0, on=UNIT)
    terms = [[1, "1"], [*numbers_of(error, Relu), "1"]]
    name = {"node": 1, "terms": terms, "max": INTERVALS, "min": INTERVALS}
    with pytest.raises(Rejected, match="by itself"):
        applied(error, rule="names", output=0, names=[name], lemma=INTERVALS)
