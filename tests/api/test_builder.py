from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_networks import UNIT, of_x, of_xy, square, status

from verify import (
    InputError,
    Network,
    Reals,
    activate,
    add,
    compose,
    equal,
    inputs,
    layer,
    maximum,
    minimum,
    pad,
    relu,
    stack,
    strategies,
)

quick = settings(max_examples=40, derandomize=True, database=None, deadline=None)
MIXED = ("relu", "leaky_relu", "relu2", "heaviside", "identity")
plane_points = st.tuples(strategies.rationals(), strategies.rationals())


@pytest.mark.parametrize(
    ("build", "widths"),
    [
        (lambda x, y: x + 2 * y - 1, ()),
        (lambda x, y: abs(x - y), (2,)),
        (lambda x, y: relu(x) + relu(x) * 3, (1,)),
        (lambda x, y: relu(x) + y, (3,)),  # a signed skip takes two units
        (lambda x, y: relu(relu(x)) + relu(y), (2, 2)),  # a skip of known sign takes one
        (lambda x, y: relu(relu(x)) - relu(y) - relu(y - 1), (3, 2)),
        (lambda x, y: maximum(x, y), (3,)),
        (lambda x, y: minimum(x, y, x + y, 0), (6, 3)),
        (lambda x, y: activate("tanh", x) + y, (2,)),  # other activations carry by identity
    ],
)
def test_layout(build, widths):
    assert tuple(map(int, of_xy(build).widths)) == widths


def test_a_running_sum_is_carried_as_one_value():
    assert (int(square(30).depth), int(square(30).width)) == (30, 4)


def test_applying_a_network_twice_to_the_same_value_shares_it():
    inner = square(3)
    assert of_x(lambda x: inner(x) + inner(x)).units == inner.units
    assert of_x(lambda x: inner(inner(x))).depth == 6


@quick
@given(strategies.networks(2, activations=MIXED), strategies.networks(2), plane_points)
def test_the_builder_computes_what_is_written(f, g, point):
    built = of_xy(lambda x, y: maximum(f(g(x, y), x), y) - abs(g(y, x)) / 3 + x)
    x, y = point
    assert built(x, y) == max(f(g(x, y), x), y) - abs(g(y, x)) / 3 + x


@quick
@given(strategies.networks(2, 2, activations=MIXED), strategies.networks(2, 2), plane_points)
def test_operations_keep_values_and_have_the_documented_size(f, g, point):
    assert compose(f, g)(*point) == f(*g(*point))
    assert compose(f, g).widths == g.widths + f.widths
    assert stack(f, g)(*point) == f(*point) + g(*point)
    assert stack(f, g, share_inputs=False)(*point, 1, 2) == f(*point) + g(1, 2)
    assert add(f, g, weights=[2, "-1/3"])(*point)[1] == 2 * f(*point)[1] - g(*point)[1] / 3
    assert stack(f, g).depth == add(f, g).depth == max(f.depth, g.depth)
    assert stack(f, g).widths[0] == f.widths[0] + g.widths[0]
    padded = pad(g, depth=5, width=7)
    assert padded(*point) == g(*point)
    assert padded.widths == (7,) * 5
    assert pad(g, depth=4).widths[-1] == 4


@quick
@given(strategies.networks(2, 2, activations=("relu", "tanh", "gaussian")), plane_points)
def test_exact_numpy_and_mpmath_evaluation_agree(network, point):
    rounded = network.evaluate_numpy([point, point])[1]
    for (low, high), precise, near in zip(
        network.enclose(point, 40), network.evaluate_mpmath(point, 60), rounded
    ):
        with mpmath.workdps(60):
            assert abs(precise - mpmath.fdiv(int(low.numerator), int(low.denominator))) < 1e-35
        assert high - low < Fraction(1, 10**35)
        assert near == pytest.approx(float(precise), abs=1e-9)


@quick
@given(network=strategies.networks(2, activations=MIXED))
def test_a_saved_network_loads_unchanged(tmp_path_factory, network):
    path = tmp_path_factory.mktemp("nets") / "net.json"
    network.save(path)
    assert Network.load(path).net == network.net


def test_measures():
    network = Network.from_layers(
        [layer([[3, -4], [0, "1/2"]], [0, -5]), layer([[1, "sqrt(2)"]], activation="identity")]
    )
    sizes = network.depth, network.width, network.units, network.nonzero_parameters
    assert tuple(map(int, sizes)) == (1, 2, 2, 6)
    assert network.largest_parameter == 5
    assert network.layer_norms() == (7, "1 + sqrt(2)")
    assert network.layer_norms("1") == (Fraction(9, 2), "sqrt(2)")
    assert network.layer_norms("max") == (4, "sqrt(2)")
    assert network.layer_norms("frobenius") == ("sqrt(101)/2", "sqrt(3)")


def test_arrays_are_taken_at_their_binary_values_and_floats_are_refused():
    network = Network.from_layers([layer(np.array([[0.1]], "float32"), activation="identity")])
    assert network(1) == Fraction(13421773, 2**27)
    for mistake in (lambda: layer([[0.1]]), lambda: of_x(lambda x: 0.5 * x), lambda: network(0.5)):
        with pytest.raises(InputError, match="Fraction"):
            mistake()
    with pytest.raises(InputError, match="NaN"):
        layer(np.array([[np.nan]]))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda x: max(x, 0), "maximum and minimum"),
        (lambda x: x if x else -x, "steer"),
        (lambda x: x * x, "multiply"),
        (lambda x: x + inputs("z")[0], "depend on z"),
        (lambda x: x / 0, "division by zero"),
        (lambda x: square(1)(x, x), "1 input"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        of_x(mistake)


def test_mismatched_layers_are_refused():
    with pytest.raises(InputError, match=r"layers\[1\]"):
        Network.from_layers([layer([[1], [2]]), layer([[1, 2, 3]])])
    with pytest.raises(InputError, match="cannot pad"):
        pad(square(3), width=2)


def test_padding_keeps_the_function_everywhere_but_a_shift_does_not():
    assert status(equal(pad(square(2), depth=4), square(2), on=Reals("x"))) == "proved"
    assert status(equal(of_x(lambda x: square(2)(x) + 1), square(2), on=UNIT)) == "refuted"
