"""Units share a name only if they compute the same function."""

import pytest
from gmpy2 import mpq
from sample_networks import HAIR, changed, of_x, square

from verify import relu
from verify.kernel.compose.sameness import NamedUnits
from verify.kernel.errors import Rejected
from verify.kernel.network import RELU, Activation
from verify.kernel.nodes import combined, scaled


@pytest.fixture
def units():
    return NamedUnits(1, lambda: None)


@pytest.mark.parametrize("first", ["-3", "-1/2", "1/2", "1", "2"])
def test_units_share_a_name_only_up_to_a_positive_factor(units, first):
    (x,) = units.inputs

    def relu(scale):
        return units.canonical(units.activate(RELU, scaled(scale, x)))

    relu(mpq(first))
    up, down = relu(mpq(1)), relu(mpq(-1))
    assert combined([(1, up), (-1, down)]) == x
    assert x not in (up, scaled(-1, down))
    for scale in map(mpq, ("1/2", 2, 3)):
        assert (relu(scale), relu(-scale)) == (scaled(scale, up), scaled(scale, down))


@pytest.mark.parametrize("size", [mpq(1, 2), mpq(2)])
def test_a_sum_of_units_keeps_its_sign_unless_the_weights_differ_in_sign(units, size):
    unit = units.activate(RELU, units.inputs[0])

    def relu(weight, bias):
        argument = combined([(weight * size, unit), (bias * size, {0: mpq(1)})])
        return argument, units.activate(RELU, argument)

    argument, result = relu(1, 1)
    assert (result, relu(-1, -1)[1]) == (argument, {})
    for argument, result in (relu(1, -1), relu(-1, 1)):
        assert result not in (argument, {})


def test_other_activations_share_a_name_only_for_the_same_argument(units):
    (x,), tanh = units.inputs, Activation("tanh")
    assert units.activate(tanh, x) == units.activate(tanh, dict(x))
    others = [(tanh, x), (tanh, scaled(2, x)), (Activation("cos"), x), (RELU, x)]
    assert len({name for each in others for name in units.activate(*each)} - {0, *x}) == 4
    assert units.activate(RELU, units.activate(tanh, x)) != units.activate(tanh, x)


def test_irrational_weights_must_be_equal(units):
    outputs = units.network(of_x(lambda x: relu(x * "pi") * "sqrt(2)").net, units.inputs)
    units.require_same(of_x(lambda x: relu(x * "pi") * "sqrt(2)").net, outputs, "they")
    for other in (lambda x: relu(x * "pi") * "sqrt(3)", lambda x: relu(x * "-pi") * "sqrt(2)"):
        with pytest.raises(Rejected, match="do not rebuild"):
            units.require_same(of_x(other).net, outputs, "they")


def test_an_abbreviated_output_is_still_the_same_sum(units):
    outputs = units.abbreviated(square(3).net, units.inputs)
    assert len(outputs[0]) == 1
    units.require_same(square(3).net, outputs, "they")
    with pytest.raises(Rejected, match="do not rebuild"):
        units.require_same(changed(square(3), (3, 0, 0), HAIR).net, outputs, "they")


def test_a_unit_is_rewritten_only_once_its_mirror_image_is_known(units):
    unit = units.activate(RELU, scaled(-1, units.inputs[0]))
    assert units.canonical(unit) == unit


@pytest.mark.parametrize("scale", ["-pi", "pi"])
def test_an_irrational_multiple_keeps_a_sign_only_if_both_factors_do(units, scale):
    for inner in (lambda x: x, relu):
        network = of_x(lambda x, inner=inner: relu(inner(x) * scale))
        plain = units.network(of_x(lambda x, inner=inner: inner(x) * scale).net, units.inputs)
        is_same = units.network(network.net, units.inputs) == plain
        assert is_same == (inner is relu and scale == "pi")


def test_an_abbreviation_stands_for_the_whole_output(units):
    network = of_x(lambda x: 3 * relu(x) - 5 * relu(x - 1))
    (short,) = units.abbreviated(network.net, units.inputs)
    assert list(map(units.canonical, units.network(network.net, units.inputs))) == [short]
    assert list(short.values()) == [1]


def test_a_formula_is_named_by_its_value(units):
    (x,), three = units.inputs, units.rational(mpq(3))
    assert units.apply("*", [three, x]) == scaled(3, x)
    assert units.apply("neg", [x]) == scaled(-1, x)
    assert units.apply("relu", [x]) == units.activate(RELU, x)
    assert units.apply("*", [three, x, x]) not in (scaled(3, x), units.apply("*", [x, x]))
