from fractions import Fraction
from itertools import accumulate
from random import Random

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
    Repeated,
    Undecided,
    activate,
    add,
    compose,
    equal,
    from_arrays,
    good_region,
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


def test_outputs_taken_from_separate_calls_share_their_units():
    (x,) = inputs("x")
    pair = Network([x], [relu(x) + relu(x - 1), relu(x) - relu(x - 1)])
    assert of_x(lambda x: pair(x)[0] + 2 * pair(x)[1]).widths == (2,)


@pytest.mark.parametrize("seed", range(20))
def test_long_sums_that_share_their_parts_keep_their_own_values(seed):
    def program(x, y, unit):
        random, values = Random(seed), [x, y]
        for _ in range(150):
            a, b, c = random.choice(values[-3:]), random.choice(values), random.randint(-3, 3)
            steps = (a + unit(b - c), unit(b + c) + a, a - unit(a + c), a + c, c * a, b - a, a + b)
            values.append(random.choices(steps, (8, 4, 1, 2, 1, 1, 1))[0])
        return values[::10]

    x, y = inputs("x y")
    network = Network([x, y], program(x, y, relu))
    for point in ((Fraction(7, 3), -1), (-5, Fraction(1, 2))):
        assert network(*point) == program(*point, lambda z: max(z, 0))


def test_a_sum_takes_one_unit_to_carry_for_as_long_as_its_signs_agree():
    def total(x):
        units = list(accumulate(range(4), lambda unit, _: relu(1 - unit), initial=relu(x)))
        return units[0] + units[1] - units[2] + units[3] + units[4]

    assert of_x(total).widths == (1, 2, 2, 3, 3)


def test_a_constant_that_the_builder_made_serves_as_a_factor():
    assert of_x(lambda x: relu(3) * x + x * maximum(1, 2) + x / relu(4))(4) == 21


def test_irrational_weights_that_cancel_are_not_counted():
    assert of_xy(lambda x, y: x * "sqrt(2)" + y - x * "sqrt(8)" / 2).nonzero_parameters == 1
    with pytest.raises(Undecided, match="whether"):
        _ = of_x(lambda x: x * "log(6)" - x * "log(2) + log(3)").nonzero_parameters


def test_a_slope_makes_the_default_activation_leaky():
    assert Network.from_layers([layer([[1]], slope="1/4")])(-8) == -2
    assert from_arrays([[[1]], [[1]]], slope="1/4")(-8) == -2


def test_a_single_unit_may_have_a_bare_bias():
    assert Network.from_layers([layer([[1]], "-12")])(20) == 8


def test_saving_keeps_the_permissions_of_the_old_file(tmp_path):
    (path := tmp_path / "net.json").touch(0o600)
    before = path.stat().st_mode
    square(1).save(path)
    assert path.stat().st_mode == before


def test_the_files_of_other_programs_are_neither_read_nor_replaced(tmp_path):
    (path := tmp_path / "model.pt").write_bytes(b"PK\x03\x04\x80")
    for use in (Network.load, square(1).save):
        with pytest.raises(InputError, match="through ONNX"):
            use(path)
    assert path.read_bytes() == b"PK\x03\x04\x80"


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


@pytest.mark.parametrize(("width", "depth"), [(3, 30), (1, 201)])
def test_an_output_too_large_to_write_down_is_still_enclosed(width, depth):
    network = Network.from_layers([layer([[1] * width] * width, None, "tanh")] * depth)
    with pytest.raises(InputError, match="use enclose"):
        network(*[1] * width)
    low, high = network.enclose([1] * width)[0]
    assert 0 < low < high < 1


def test_the_deepest_exact_output_can_be_printed_and_compared():
    output = Network.from_layers([layer([[1]], None, "tanh")] * 67)(1)
    assert str(output).count("tanh") == 67
    assert status(output < "0.2") == "proved"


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
        (lambda x: 1 if x == 0 else x, "steer"),
        (lambda x: relu(inputs("x")), "unpack"),
        (lambda x: x + inputs("z")[0], "depend on z"),
        (lambda x: x / 0, "division by zero"),
        (lambda x: square(1)(x, x), "1 input"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        of_x(mistake)


def family(block):
    return Repeated(block=[block], last=[([[1, 1]], None, "identity")], over="k = 1..m")


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: layer([[1]], {0: 5}), "bias: expected a list"),
        (lambda: layer([{1, 2}]), r"weights\[0\]: expected a list"),
        (lambda: layer([{Fraction(1, 2): 1}]), "a column must be a whole number"),
        (lambda: Network.from_layers([layer([[1], [1]], "12")]), "1 bias"),
        (lambda: Network(inputs("x"), "12"), "list of outputs"),
        (lambda: of_xy(maximum).evaluate("12"), "one value for each input"),
        (lambda: family(([{0: 1, 1: -1}, {0: 2, 1: 3}],)), "block: expected a list of weights"),
        (lambda: family(([[1, 0], [0, 1]], "12")), "block: expected a list of biases"),
        (lambda: family(layer([[1, 0], [0, 1]])), "block: expected a tuple"),
        (lambda: pad(square(1), depth=Fraction(5, 2)), "depth must be a whole number"),
        (lambda: pad(square(1), depth=10**12), "at most 1000000 units"),
        (lambda: good_region("x", cells=Fraction(5, 2), delta="0.1"), "cells must be a whole"),
        (lambda: compose([square(1), square(1)]), "unpack the list"),
        (lambda: stack(*inputs("x")), "make one with Network"),
    ],
)
def test_what_could_be_read_as_another_network_is_refused(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


def test_inputs_in_different_orders_are_not_shared_by_position():
    x, y = inputs("x y")
    first, swapped = Network([x, y], [x]), Network([y, x], [x])
    for operation in (add, stack):
        with pytest.raises(InputError, match="different orders"):
            operation(first, swapped)
    assert stack(first, swapped, share_inputs=False)(1, 2, 3, 4) == (1, 4)


def test_mismatched_layers_are_refused():
    with pytest.raises(InputError, match=r"layers\[1\]"):
        Network.from_layers([layer([[1], [2]]), layer([[1, 2, 3]])])
    with pytest.raises(InputError, match="cannot pad"):
        pad(square(3), width=2)


def test_padding_keeps_the_function_everywhere_but_a_shift_does_not():
    assert status(equal(pad(square(2), depth=4), square(2), on=Reals("x"))) == "proved"
    assert status(equal(of_x(lambda x: square(2)(x) + 1), square(2), on=UNIT)) == "refuted"
