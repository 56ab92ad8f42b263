"""Weight decay, rebalancing, splines and the reduction to few units."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest
import sympy

from verify import (
    Ball,
    Cube,
    InputError,
    Network,
    Points,
    Reals,
    equal,
    inputs,
    kink_count,
    layer,
    least_norm_spline,
    max_error,
    path_norm,
    r_norm,
    rebalance,
    reduce_units,
    relu,
    shallow,
    stack,
    weight_decay,
)


def test_costs_leave_out_biases_and_the_affine_part():
    net = shallow([(2, [3, 4], 7), (-1, [1, 1], 0)], linear=[9, 9], constant=5)
    assert weight_decay(net) == 4 + 25 + 1 + 2
    assert path_norm(net) == "10 + sqrt(2)"


def test_rebalancing_keeps_the_function_even_with_degenerate_units():
    units = [(2, [3, 4], 1), (-5, [1, 1], 0), (3, [0, 0], 2), (3, [0, 0], -2), (0, [1, 2], 1)]
    net = shallow(units, linear=[1, -1], constant=1)
    balanced = rebalance(net)
    assert weight_decay(balanced) == "20 + 10*sqrt(2)"
    assert weight_decay(rebalance(balanced)) <= "20 + 10*sqrt(2) + 10^-30"
    assert r_norm(balanced, net, on=Reals("x y")) == 0
    assert equal(balanced, net, on=Cube(2))


def test_rebalancing_several_outputs():
    net = Network.from_layers([layer([[5, 12]], [1]), layer([[3], [4]], [0, 1], "identity")])
    assert weight_decay(rebalance(net)) == 2 * 13 * 5
    assert rebalance(net)(1, 1)[1] > "73 - 10^-30"
    assert rebalance(net)(1, 1)[1] < "73 + 10^-30"


def test_a_spline_interpolates_unordered_data_and_skips_straight_points():
    data = [(3, 3), (0, 0), (1, 1), ("7/2", 0), (0, 0)]
    net = least_norm_spline(data)
    assert equal(net, dict(data), on=Points(x for x, _ in data))
    assert r_norm(net, on=Reals("x")) == 7
    assert kink_count(net, on=Reals("x")) == 1
    assert least_norm_spline({2: 5})(-9) == 5
    assert r_norm(least_norm_spline({0: 0, "sqrt(2)": 2, "sqrt(8)": 0}), on=Reals("x")) == "sqrt(8)"


@pytest.mark.parametrize("seed", range(30))
def test_reduction_keeps_values_and_does_not_raise_the_norm(seed):
    random = Random(seed)
    d, n = random.randint(1, 3), random.randint(1, 8)

    def vector(size):
        return [random.randint(-2, 2) for _ in range(size)]

    points = [vector(d) for _ in range(n)]
    net = shallow([(a, vector(d), Fraction(c, 2)) for a, c in zip(vector(20), vector(20))])
    reduced, space = reduce_units(net, points), Reals(*Ball(d).variables)
    assert [reduced(*x) for x in points] == [net(*x) for x in points]
    assert kink_count(reduced, on=space) <= n - sympy.Matrix([[1, *x] for x in points]).rank()
    for domain in (space, Ball(d, 4)):
        assert r_norm(reduced, on=domain) <= r_norm(net, on=domain).value()


def test_reduction_of_float_weights_is_exact():
    random = np.random.default_rng(0)
    hidden = layer(random.normal(size=(40, 3)), random.normal(size=40))
    net = Network.from_layers([hidden, layer(random.normal(size=(1, 40)), None, "identity")])
    points = random.normal(size=(10, 3))
    reduced = reduce_units(net, points)
    assert equal(reduced, net, on=Points(points))
    assert kink_count(reduced, on=Reals("x y z")) == 6
    assert path_norm(reduced) < path_norm(net)


def test_irrational_units_that_merge_keep_their_sign():
    net = shallow([(1, [1], "-sqrt(2)"), (2, [1], "-2/sqrt(2)")])
    error = max_error(net, on=Points([2]))
    assert (error > "6 - 3*sqrt(2) - 10^-40") & (error < "6 - 3*sqrt(2) + 10^-40")


def deep():
    (x,) = inputs("x")
    return Network([x], [relu(relu(x) - 1)])


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda: shallow([]), "at least one unit"),
        (lambda: shallow([(1, [1])]), "triples"),
        (lambda: shallow([(0.5, [1], 0)]), "float"),
        (lambda: weight_decay(deep()), "one hidden layer"),
        (lambda: rebalance("net"), "one hidden layer"),
        (lambda: least_norm_spline([(0, 0), (0, 1)]), "two values"),
        (lambda: least_norm_spline([]), "one or more points"),
        (lambda: least_norm_spline([(0, 0, 0)]), "pairs"),
        (lambda: reduce_units(deep(), [0, 1]), "feeds another"),
        (lambda: reduce_units(stack(*[shallow([(1, [1], 0)])] * 2), [0]), "2 outputs"),
        (lambda: reduce_units(shallow([(1, [1], 0)]), [(0, 1)]), "2 input"),
        (lambda: reduce_units(shallow([(1, [1], "pi")]), [0, 1]), "rational"),
    ],
)
def test_bad_input_is_named(request_, message):
    with pytest.raises(InputError, match=message):
        request_()


def test_a_point_that_is_given_twice_is_one_knot():
    spline = least_norm_spline([(0, 1), ("sqrt(2)", 3), ("2/sqrt(2)", 3), (4, 0)])
    assert spline(0) == 1 and spline.units == 2
