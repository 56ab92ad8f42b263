"""Units share a name only if they compute the same function."""

import pytest
from gmpy2 import mpq
from sample_networks import of_x

from verify.kernel.compose.sameness import Namer
from verify.kernel.errors import Inapplicable
from verify.kernel.network import RELU, Activation
from verify.kernel.nodes import combined, scaled


@pytest.fixture
def namer():
    return Namer(1, lambda: None)


@pytest.mark.parametrize("first", ["-3", "-1/2", "1/2", "1", "2"])
def test_units_share_a_name_only_up_to_a_positive_factor(namer, first):
    (x,) = namer.inputs

    def relu(scale):
        return namer.canonical(namer.unit(RELU, scaled(scale, x)))

    relu(mpq(first))
    up, down = relu(mpq(1)), relu(mpq(-1))
    assert combined([(1, up), (-1, down)]) == x
    assert x not in (up, scaled(-1, down))
    for scale in map(mpq, ("1/2", 2, 3)):
        assert (relu(scale), relu(-scale)) == (scaled(scale, up), scaled(scale, down))


@pytest.mark.parametrize("size", [mpq(1, 2), mpq(2)])
def test_a_sum_of_units_keeps_its_sign_unless_the_weights_differ_in_sign(namer, size):
    unit = namer.unit(RELU, namer.inputs[0])

    def relu(weight, bias):
        argument = combined([(weight * size, unit), (bias * size, {0: mpq(1)})])
        return argument, namer.unit(RELU, argument)

    argument, result = relu(1, 1)
    assert (result, relu(-1, -1)[1]) == (argument, {})
    for argument, result in (relu(1, -1), relu(-1, 1)):
        assert result not in (argument, {})


def test_other_activations_share_a_name_only_for_the_same_argument(namer):
    (x,), tanh = namer.inputs, Activation("tanh")
    assert namer.unit(tanh, x) == namer.unit(tanh, dict(x))
    others = [(tanh, x), (tanh, scaled(2, x)), (Activation("cos"), x), (RELU, x)]
    assert len({name for each in others for name in namer.unit(*each)} - {0, *x}) == 4
    assert namer.unit(RELU, namer.unit(tanh, x)) != namer.unit(tanh, x)


def test_irrational_weights_are_not_compared(namer):
    with pytest.raises(Inapplicable, match="irrational"):
        namer.network(of_x(lambda x: x * "pi").net, namer.inputs)


def test_a_unit_is_rewritten_only_once_its_mirror_image_is_known(namer):
    unit = namer.unit(RELU, scaled(-1, namer.inputs[0]))
    assert namer.canonical(unit) == unit
