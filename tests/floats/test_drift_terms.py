"""Each term of the bound on evaluation error, in a format so coarse that all of them show."""

from itertools import combinations, product

import mpmath
import pytest
from floats.test_drift import drift
from gmpy2 import mpq

from verify import Box, Network, layer
from verify.kernel.balls import INFINITY, ends, precision
from verify.kernel.evaluate import VALUES
from verify.kernel.floats.drift import LIBRARY_ROUNDOFFS
from verify.kernel.floats.rounding import FloatFormat

COARSE, WIDER = FloatFormat("coarse", 4, 6), FloatFormat("wider", 5, 6)
FINE = FloatFormat("fine", 40, 100)  # only first-order terms show
U, UNDERFLOW, LARGEST = 2**-4, 2**-9, 120
both_modes = pytest.mark.parametrize("correlated", [False, True])


def linear(weights, bias=None):
    return layer(weights, bias, "identity")


def bound(layers, box, splits=0, correlated=False, form=COARSE):
    return drift(Network.from_layers(layers).net, box, form, splits, correlated)[-1]


def about(value):
    return pytest.approx(float(value), rel=1e-6, abs=1e-15)


def of_sum(terms, magnitude):
    growth = (1 + U) ** (terms + 1)
    return (growth - 1) * magnitude + growth * 2 * terms * UNDERFLOW


@pytest.mark.parametrize(
    ("weights", "bias", "expected"),
    [
        ([0, 0], 3, 0),
        ([1, 0], 0, 0),
        ([0, -1], 0, 0),
        ([2, 0], 0, of_sum(1, 6)),
        ([0, -2], 0, of_sum(1, 10)),
        ([1, 0], 1, of_sum(2, 4)),
        ([1, 1], 0, of_sum(2, 8)),
        ([-3, 2], -7, of_sum(3, 26)),
    ],
)
def test_a_sum_errs_by_the_size_of_its_terms_and_a_copy_not_at_all(weights, bias, expected):
    assert float(bound([linear([weights], [bias])], Box(x=3, y=(-5, 1)))) == about(expected)


@both_modes
@pytest.mark.parametrize("x", [-2, 2])
def test_an_inherited_error_is_scaled_and_also_enlarges_the_terms(x, correlated):
    first = of_sum(1, 6)
    found = bound([linear([[3]]), linear([[-5]])], Box(x=x), correlated=correlated)
    assert float(found) == about(5 * first + of_sum(1, 5 * (6 + first)))


SMOOTH = {
    "relu2": lambda z: z * z,
    "leaky_relu": lambda z: z,
    "exp": mpmath.exp,
    "cos": mpmath.cos,
    "sigmoid": mpmath.sigmoid,
    "tanh": mpmath.tanh,
    "gaussian": lambda z: mpmath.exp(-z * z),
}


@both_modes
@pytest.mark.parametrize("z", [0.5, 2.5])
@pytest.mark.parametrize("name", SMOOTH)
def test_an_activation_scales_errors_by_its_slope_and_adds_its_own(name, z, correlated):
    # In units of roundoff, each of the two products moves z by 2z.
    size, slope = abs(SMOOTH[name](z)), abs(mpmath.diff(SMOOTH[name], z))
    own = 3 * size if name in ("relu2", "leaky_relu") else LIBRARY_ROUNDOFFS * max(1, size)
    layers = [linear([["1/2"]]), layer([[2]], None, [name], slope="1/4")]
    found = bound(layers, Box(x=mpq(z)), correlated=correlated, form=FINE)
    assert float(found * 2**40) == about(slope * 4 * z + own)


@both_modes
@pytest.mark.parametrize(("x", "passes"), [(-2, False), ("-1/16", True), (0, True), (2, True)])
def test_a_relu_passes_an_error_unless_it_is_off_in_every_run(x, passes, correlated):
    error = of_sum(2, abs(mpq(x) + 2) + 2)
    layers = [linear([[1, 1]]), layer([[1]])]
    found = bound(layers, Box(x=mpq(x) + 2, y=-2), correlated=correlated)
    assert float(found) == about(error * passes)


@pytest.mark.parametrize(
    ("layers", "x", "expected"),
    [
        ([layer([[1]], None, "heaviside")], (-1, 1), 0),
        ([layer([[3]], None, "heaviside")], (-1, 1), 1),
        ([linear([[3]]), layer([[1]], None, "heaviside")], (-1, 1), 1),
        ([layer([[1]], [-1], "heaviside"), layer([[-1]], None, "heaviside")], 1, 1),
        ([layer([[3]], None, "heaviside")], "1/4", 0),
        ([layer([[3]], None, "heaviside")], "-1/4", 0),
    ],
)
def test_a_step_is_sure_if_its_argument_is_exact_or_far_from_the_jump(layers, x, expected):
    assert float(bound(layers, Box(x=x))) == about(expected)


def test_a_pair_of_relus_carries_an_error_without_doubling_it():
    carry = [linear([[3]]), layer([[1], [-1]]), linear([[1, -1]])]
    # In units of roundoff: 2 * 3 in the product, and 3 * (3 + 3) in the last sum.
    for correlated, expected in ((True, 6 + 18), (False, 2 * 6 + 18)):
        assert float(bound(carry, Box(x=(-1, 1)), 0, correlated, FINE) * 2**40) == about(expected)


@pytest.mark.parametrize(("bias", "size"), [(3, 2), (-3, 0), (6, 5)])
def test_two_relus_are_a_pair_only_if_their_biases_are_opposite_too(bias, size):
    layers = [layer([[1], [-1]], [-3, bias]), linear([[0, 2**20]])]
    found = bound(layers, Box(x=1), 0, True, FINE) * 2**20
    assert float(found) == about(3 * (1 + bias) * (size > 0) + 2 * size)


@pytest.mark.parametrize(
    ("last", "fits", "overflows"),
    [
        (linear([[2]]), 53, 54),  # 2x (1 + u)^2 passes 120
        (layer([[1]], None, "relu2"), 10, "10.1"),  # x^2 (1 + 3u)
        (layer([[1]], None, "exp"), "4.09", "4.1"),  # e^x (1 + 16u)
    ],
)
def test_there_is_no_bound_once_a_value_with_its_error_may_overflow(last, fits, overflows):
    assert bound([last], Box(x=fits)) < INFINITY == bound([last], Box(x=overflows))


def test_an_overflow_leaves_no_output_with_a_bound():
    net = Network.from_layers([linear([[8]]), linear([[1], [0], [1]])]).net
    assert drift(net, Box(x=100), COARSE) == [INFINITY] * 3


@pytest.mark.parametrize(
    ("span", "size"),
    [
        (("-inf", 0), LARGEST),
        ((0, "inf"), LARGEST),
        ((-1000, 1), LARGEST),
        ((1, 1000), LARGEST),
        (("-pi", 1), mpmath.pi),
        ((1, "pi"), mpmath.pi),
    ],
)
def test_the_inputs_reach_as_far_as_both_the_domain_and_the_format(span, size):
    layers = [layer([[1 if span[0] in (0, 1) else -1]]), linear([["1/2"]])]
    assert float(bound(layers, Box(x=span))) == about(of_sum(1, size / 2))


@pytest.mark.parametrize("sign", [1, -1])
def test_an_end_that_is_hard_to_enclose_is_widened(sign):
    end = f"{sign} * (sqrt(2^128 + 2^66) - 2^64)"  # just under 2 in size
    span = (0, end) if sign > 0 else (end, 0)
    assert bound([layer([[sign]]), linear([[2]])], Box(x=span)) >= of_sum(1, 3.99)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("splits", "width"), [(0, 8), (1, 4), (2, 2)])
def test_halving_the_worst_box_along_its_longest_side_narrows_the_bound(side, splits, width):
    layers = [linear([[0, 1, 0], [0, 1, 0]]), linear([[1, -1]]), linear([[0], [2]])]
    box = Box(x=(20, 21), y=sorted([4 * side, 12 * side]), z=(-31, -30))
    found = bound(layers, box, splits, form=FINE) * 2**40
    # y - y errs by 3 * 24 roundoffs, and plain intervals make it as large as y is wide.
    assert float(found) == about(2 * 3 * 24 + 2 * 2 * width)


def test_the_worst_part_of_a_union_counts():
    assert float(bound([linear([[2]])], Box(x=1) | Box(x=-9) | Box(x=2), 2)) == about(of_sum(1, 18))


def every_sum(terms):
    """In any order, each operation fused, rounded to the format or rounded in a wider one."""
    if len(terms) == 1:
        results = terms
    else:
        results = {
            a + b
            for count in range(1, len(terms) // 2 + 1)
            for some in combinations(range(len(terms)), count)
            for a in every_sum([terms[i] for i in some])
            for b in every_sum([term for i, term in enumerate(terms) if i not in some])
        }
    return {each for value in results for each in (value, WIDER.round(value), COARSE.round(value))}


def every_run(net, point):
    def outputs(row, bias, activation, values):
        sums = every_sum([weight * values[j] for j, weight in row] + [bias] * (bias != 0))
        return {COARSE.round(VALUES.activate(activation, COARSE.round(z))) for z in sums}

    states = {point}
    for each in net.layers:
        states = {
            state
            for values in states
            for state in product(*(outputs(*unit, values) for unit in zip(*each)))
        }
    return states


@pytest.mark.parametrize(
    ("layers", "slack"),
    [
        ([linear([["9/8"]])], 3),
        ([linear([["9/8"]], ["1/16"])], 3),
        ([linear([["9/512"]]), linear([[60]])], 6),
        ([layer([["9/8"]], ["-1/2"], "relu2")], 11),
        ([layer([["9/8"]], ["1/2"], "leaky_relu", slope="-13/4")], 11),
        ([layer([["9/8"], ["-9/8"]], ["1/4", "-1/4"]), linear([["11/8", "-11/8"]])], 7),
        ([layer([["9/8"], ["-9/8"]], ["1/4", "1/4"]), linear([["11/8", "13/8"]])], 7),
    ],
    ids=range(7),
)
def test_the_worst_of_all_runs_at_all_inputs_is_within_the_bound_and_near_it(layers, slack):
    net, points = (
        Network.from_layers(layers).net,
        {COARSE.round(mpq(k, 16)) for k in range(-32, 33)},
    )
    with precision(64):
        worst = max(
            abs(run[0] - ends(VALUES.network(net, [x])[0])[0])
            for x in points
            for run in every_run(net, (x,))
        )
    for correlated in (False, True):
        assert worst <= bound(layers, Box(x=(-2, 2)), 3, correlated) <= slack * worst
