"""The bound on evaluation error holds for runs in other orders, and is not far above them."""

from random import Random

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given, settings
from hypothesis import strategies as st

from verify import Box, Network, float_outputs, from_arrays, inputs, layer, relu, round_weights
from verify.kernel.balls import INFINITY, ends, precision
from verify.kernel.evaluate import VALUES
from verify.kernel.floats.drift import enclose_drift
from verify.kernel.floats.program import program_of
from verify.kernel.floats.rounding import FORMATS, FloatFormat, round_network
from verify.kernel.network import ACTIVATIONS


def drift(net, box, form, splits=0, correlated=False):
    program = program_of(net, form)
    found = enclose_drift(program, box.region, form, splits, lambda: None, correlated=correlated)
    return [each.bound for each in found]


def shuffled_sum(terms, form, random):
    """A random tree of additions. A product that is left unrounded is fused into its sum."""
    terms = [random.choice([term, form.round(term)]) for term in terms]
    while len(terms) > 1:
        random.shuffle(terms)
        terms.append(form.round(terms.pop() + terms.pop()))
    return form.round(terms[0])


def shuffled_run(net, values, form, random):
    for each in net.layers:
        outputs = []
        for row, bias, activation in zip(*each):
            z = shuffled_sum([bias, *(w * values[j] for j, w in row)], form, random)
            value = ends(VALUES.activate(activation, z))[0]
            if activation.name in ("sigmoid", "tanh", "gaussian", "exp", "cos"):
                value += random.choice([-14, 14]) * form.roundoff * max(1, abs(value))
            outputs.append(form.round(value))
        values = outputs
    return values


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    form=st.builds(FloatFormat, st.just("small"), st.integers(4, 12), st.sampled_from([4, 6, 15])),
    names=st.lists(st.just("relu") | st.sampled_from(list(ACTIVATIONS)), min_size=1, max_size=4),
    scale=st.sampled_from([1, 8, 512]),
    width=st.sampled_from([0, 0, 1]),
    correlated=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_no_run_leaves_the_bound(form, names, scale, width, correlated, seed):
    random, sizes = Random(seed), [2, *(2 + 2 * (seed >> k & 1) for k in range(len(names)))]

    def numbers(count):
        options = [0, 1, -1, *(mpq(random.randint(-200, 200), 97 * scale) for _ in range(9))]
        return random.choices(options, k=count)

    def draw(rows, columns, name):
        weights, bias = [numbers(columns) for _ in range(rows)], numbers(rows)
        if random.random() < 0.5:  # a pair that carries a signed value
            weights[-1], bias[-1] = [-w for w in weights[0]], -bias[0]
        return layer(weights, bias, [name] * rows, slope=numbers(1)[0])

    layers = [draw(rows, columns, name) for columns, rows, name in zip(sizes, sizes[1:], names)]
    net = round_network(Network.from_layers(layers).net, form)
    x, y = map(form.round, map(mpq, numbers(2)))
    bounds = drift(net, Box(x=(x - width, x), y=(y, y + width)), form, 3 * width, correlated)
    if INFINITY in bounds:
        return
    with precision(200):
        exact = list(map(ends, VALUES.network(net, [x, y])))
        for _ in range(5):
            for run, (low, high), bound in zip(
                shuffled_run(net, [x, y], form, random), exact, bounds
            ):
                assert low - bound <= run <= high + bound


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_numpy_stays_within_the_bound_and_comes_near_it(activation, dtype):
    random = np.random.default_rng(0)
    weights = [random.normal(size=shape) for shape in [(6, 1), (1, 6)]]
    biases = [random.normal(size=len(matrix)) for matrix in weights]
    network = round_weights(from_arrays(weights, biases, activation), dtype)
    points = random.uniform(-1, 1, 2000).astype(dtype)
    seen = abs(network.evaluate_numpy(points, dtype) - network.evaluate_numpy(points)).max()
    (bound,) = drift(network.net, Box(x=(-1, 1)), FORMATS[dtype], 16)
    assert bound / 100 < seen < bound


def test_underflow_is_counted():
    net = Network.from_layers([layer([["1/2"]], None, "identity")]).net
    assert drift(net, Box(x="2^-24"), FORMATS["float16"]) >= [mpq(1, 2**25)]


def test_overflow_in_just_one_order_gives_no_bound():
    net = Network.from_layers([layer([[1, -1, 1]], None, "identity")]).net
    assert drift(net, Box(x=40000, y=40000, z=40000), FORMATS["float16"]) == [INFINITY]
    assert drift(net, Box(x=20000, y=20000, z=20000), FORMATS["float16"]) < [INFINITY]


def test_errors_cancel_along_a_deep_sawtooth():
    (x,) = inputs("x")
    tooth = total = x
    for k in range(1, 31):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - mpq(1, 2))
        total = total - tooth / 4**k
    given = Network([x], [total]).net, Box(x=(0, 1)), FORMATS["float64"]
    assert drift(*given, correlated=True) < [2**-42] < [2**-30] < drift(*given)


def test_the_bound_is_nearly_attained_when_every_sum_loses_a_term():
    network = Network.from_layers([layer([[1] + ["2^-24"] * 50], None, "identity")])
    lost = network(*[1] * 51) - float_outputs(network, [1] * 51, "float32")[0]
    ones = Box(**{f"x{index}": 1 for index in range(51)})
    (bound,) = drift(network.net, ones, FORMATS["float32"])
    assert lost <= bound <= lost * mpq(11, 10)


def test_a_step_may_fall_on_the_other_side_only_near_its_jump():
    network = Network.from_layers([layer([[1, 1]], [-1], "heaviside")])
    point = {"x": "1 - 2^-11", "y": "3*2^-13"}
    assert (network(*point.values()), *float_outputs(network, [*point.values()], "float16")) == (
        0,
        1,
    )
    assert drift(network.net, Box(**point), FORMATS["float16"]) >= [1]
    assert drift(network.net, Box(x=(2, 3), y=0), FORMATS["float16"]) == [0]


@pytest.mark.parametrize("correlated", [False, True])
def test_an_overflow_behind_a_kink_is_not_missed(correlated):
    net = Network.from_layers([layer([[1]]), layer([[2]], None, "identity")]).net
    assert drift(net, Box(x=(-40000, 40000)), FORMATS["float16"], 0, correlated) == [INFINITY]
    assert drift(net, Box(x=(-30000, 30000)), FORMATS["float16"], 0, correlated) < [INFINITY]
