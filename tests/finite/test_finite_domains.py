"""The cube by three methods, and lists of points, against plain evaluation in fractions."""

import subprocess
import sys
from fractions import Fraction
from itertools import pairwise, permutations, product
from math import prod
from operator import mul
from random import Random

import numpy as np
import pytest
import sympy

from verify import (
    Ball,
    Box,
    Cube,
    InputError,
    Network,
    Points,
    SignSum,
    activate,
    correlation,
    derivative,
    equal,
    inputs,
    kink_count,
    l1_error,
    l2_error,
    layer,
    lipschitz,
    max_error,
    min_error,
    prove,
    r_norm,
    relu,
    shallow,
    stack,
    sup_error,
)
from verify.kernel import limits
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.calculators.finite import norms, signs, walsh
from verify.kernel.calculators.measured import FINITE, KINKS

METHODS = ("units", "transform", "symmetry")
RAMP = shallow([(1, [1], 0)])


def corners(d):
    """In the order of an array of weights."""
    return [corner[::-1] for corner in product((1, -1), repeat=d)]


def check_all_norms(f, target, on, values):
    """`values` maps each point to the pair (f, target)."""
    errors = {x: a - b for x, (a, b) in values.items()}
    for quantity, pick, shape in ((sup_error, max, abs), (max_error, max, Fraction)):
        verdict = prove(quantity(f, target, on=on) == pick(map(shape, errors.values())))
        assert verdict.status == "proved"
        assert shape(errors[tuple(map(Fraction, verdict.witness))]) == verdict.exact
    verdict = prove(min_error(f, target, on=on))
    assert errors[verdict.witness] == verdict.exact == min(errors.values())
    size = Fraction(len(errors))
    assert l1_error(f, target, on=on) == sum(map(abs, errors.values())) / size
    assert l2_error(f, target, on=on) == f"sqrt({sum(e * e for e in errors.values()) / size})"
    assert correlation(f, target, on=on) == sum(a * b for a, b in values.values()) / size


def random_sum(random, d, kind, scale=1):
    units = [
        (Fraction(scale * random.randint(-5, 5), 3), [random.randint(-2, 2)], Fraction(c, 2))
        for c in random.choices(range(-6, 7), k=4)
    ]
    slope, constant = random.randint(-2, 2), Fraction(random.randint(-2, 2), 5)
    if kind == "parity":
        weights, c = "parity", {w: prod(w) for w in corners(d)}
    elif kind == "array":
        weights = np.array([random.randint(-3, 3) for _ in range(2**d)])
        c = dict(zip(corners(d), weights.tolist()))
    else:
        chosen = [(1,) * d, (-1,) * d] if kind == "ridge" else random.choices(corners(d), k=5)
        weights = c = {w: Fraction(random.randint(-3, 3), 7) for w in chosen}

    def value(x):
        sums = ((sum(a * b for a, b in zip(w, x)), weight) for w, weight in c.items())
        return sum(
            weight * (constant + slope * t + sum(a * max(b * t + c, 0) for a, (b,), c in units))
            for t, weight in sums
        )

    return SignSum(shallow(units, linear=[slope], constant=constant), d, weights), value


@pytest.mark.parametrize("kind", ["parity", "ridge", "array", "dict"])
@pytest.mark.parametrize("scale", [1, 2**50, 2**58, 10**40])  # around the end of 64 bits
def test_the_methods_agree_with_plain_evaluation(kind, scale):
    random = Random(scale)
    for d in (1, 2, 3, 4):
        f, value = random_sum(random, d, kind, scale)
        values = {x: (value(x), prod(x)) for x in corners(d)}
        for method in METHODS if kind in ("parity", "ridge") else METHODS[:2]:
            check_all_norms(f, Cube(d).parity, Cube(d, method=method), values)
        for method in METHODS if kind == "ridge" else METHODS[:2]:
            check_all_norms(f.network(), Cube(d).parity, Cube(d, method=method), values)


@pytest.mark.parametrize("kind", ["parity", "ridge", "array", "dict"])
def test_the_norm_of_a_sum_is_that_of_its_network(kind):
    random = Random(1)
    for d, radius in product(range(1, 6), (1, "sqrt(2)", 3)):
        f, _ = random_sum(random, d, kind)
        for quantity in (r_norm, kink_count):
            ball = Ball(d, radius)
            assert quantity(f, on=ball) == quantity(f.network(), on=ball).value()
        assert r_norm(f, f, on=ball) == 0


@pytest.mark.parametrize("top", [2**31, 2**62 - 1, 2**62, 2**63 - 1, 2**63, 2**64])
@pytest.mark.parametrize("method", METHODS)
def test_values_at_the_end_of_64_bits_do_not_wrap(top, method):
    cube, net = Cube(2, method=method), shallow([(top, [1, 1], 0)])
    assert sup_error(net, -top, on=cube) == 3 * top
    assert l1_error(net, on=cube) == Fraction(top, 2)
    assert l2_error(net, on=cube) == top


def test_weights_of_very_different_sizes():
    f = SignSum(RAMP, 1, [2**70, 1])
    assert l1_error(f, on=Cube(1, method="transform")) == Fraction(2**70 + 1, 2)


def test_one_wrong_point_among_many_is_found():
    d, spot = 17, (1, -1, -1) * 5 + (1, -1)
    tiny = Fraction(1, 2**20)
    net = shallow([(tiny, spot, 1 - d)])
    for method in METHODS[:2]:
        verdict = prove(equal(net, 0, on=Cube(d, method=method)))
        assert (verdict.status, verdict.exact, verdict.witness) == ("refuted", tiny, spot)
        assert l1_error(net, on=Cube(d, method=method)) == tiny / 2**d


def test_symmetry_finds_one_wrong_level_in_thousands_of_dimensions():
    d = 3000
    spike = shallow([(1, [1], -9), (-2, [1], -10), (1, [1], -11)])
    verdict = prove(equal(SignSum(spike, d, {(1,) * d: 1}), 0, on=Cube(d)))
    assert (verdict.status, verdict.exact, sum(verdict.witness)) == ("refuted", 1, 10)


@pytest.mark.parametrize(
    ("net", "target"),
    [
        (shallow([(1, [1, 1, 2], 0)]), 0),
        (shallow([(1, [1, 1, 0], 0)]), 0),
        (shallow([(1, [1, 0, 0], 0)]), 0),
        (shallow([(1, [1, 1, 1], 0)]), "x1*x2"),
        (shallow([(1, [1, 1, 1], 0)]), "x1 + x2 + x2"),
        (shallow([(1, [1, 1, 1], 0)]), "x1"),
        (SignSum(RAMP, 3, {(1, 1, -1): 1}), 0),
    ],
)
def test_symmetry_is_never_assumed(net, target):
    assert prove(sup_error(net, target, on=Cube(3, method="symmetry")) <= 99).status == "undecided"
    by_units = l2_error(net, target, on=Cube(3, method="units")).value()
    assert l2_error(net, target, on=Cube(3)) == by_units


@pytest.mark.parametrize(
    "target",
    ["max(x, y, z/3)", "min(x, y)^3", "floor((x + y + z)/4)", "abs(x - y)*z", "1/(x^2 + 1)", "2^z"],
)
def test_deep_networks_and_formulas_at_points(target):
    x, y, z = inputs("x y z")
    step = activate("heaviside", x + y)
    net = Network([x, y, z], [activate("relu2", relu(x - y / 3) - z) - step])
    points = [(Fraction(1, 3), 2, -1), (0, 0, 0), (-5, Fraction(1, 7), 2)]

    def goal(point):
        named = {name: sympy.Rational(value) for name, value in zip("xyz", point)}
        return Fraction(str(sympy.sympify(target, named)))

    for on, where in ((Cube("x y z"), corners(3)), (Points(points, "x y z"), points)):
        check_all_norms(net, target, on, {p: (Fraction(net(*p)), goal(p)) for p in where})


BY_HAND = {
    "identity": lambda z: z,
    "relu": lambda z: max(z, 0),
    "relu2": lambda z: max(z, 0) ** 2,
    "heaviside": lambda z: Fraction(z >= 0),
}


def random_network(random, d):
    """The network, and the same function in fractions."""
    scales = [1, 1, Fraction(1, 3), 2**15, 2**31, Fraction(1, 2**62)]

    def numbers(count):
        return [random.randint(-3, 3) * random.choice(scales) for _ in range(count)]

    sizes = [d, *random.choices([1, 2, 3], k=random.randint(0, 3)), 1]
    layers = [
        ([numbers(m) for _ in range(n)], numbers(n), random.choices(list(BY_HAND), k=n))
        for m, n in pairwise(sizes)
    ]

    def value(x):
        for units in layers:
            x = [BY_HAND[name](b + sum(map(mul, row, x))) for row, b, name in zip(*units)]
        return Fraction(x[0])

    return Network.from_layers([layer(*units) for units in layers]), value


@pytest.mark.parametrize("seed", range(20))
def test_two_random_deep_networks_in_many_blocks(monkeypatch, seed):
    monkeypatch.setattr(norms, "_BLOCK", 3)  # so that the last block may have a single point
    random = Random(seed)
    d = random.randint(1, 4)
    (net, f), (target, g) = random_network(random, d), random_network(random, d)
    points = list({tuple(Fraction(random.randint(-9, 9), 4) for _ in range(d)) for _ in range(7)})
    for on, where in ((Cube(d), corners(d)), (Points(points), points)):
        check_all_norms(net, target, on, {x: (f(x), g(x)) for x in where})


def test_the_widest_layer_sets_how_many_points_are_held_at_once(monkeypatch):
    monkeypatch.setattr(norms, "_LAYER_ENTRIES", 40)
    net = shallow([(1, [1], k) for k in range(10)])
    problem = max_error(net, on=Box(x=(0, 1))).problem
    assert list(norms._blocks(10, problem.network)) == [(0, 4), (4, 8), (8, 10)]


def test_variables_are_matched_by_name():
    x, y = inputs("x y")
    verdict = prove(max_error(Network([x, y], [x]), "2*y", on=Points([(1, 10)], "y x")))
    assert (verdict.exact, verdict.witness, verdict.variables) == (8, (10, 1), ("x", "y"))


def test_labels_repeats_and_several_outputs():
    assert l1_error(RAMP, {1: 0, 2: 2}, on=Points([1, 1, 2])) == "2/3"
    assert prove(sup_error(RAMP, {1: 0, 2: 2}, on=Points([1, 2]))).witness == (1,)
    both = stack(RAMP, shallow([(-3, [1], 0)]))
    assert sup_error(both, on=Cube(1)) == 3
    assert min_error(both, on=Cube(1)) == -3
    assert sup_error(both, "x1", on=Cube(1), output=0) == 1


def test_a_smooth_network_is_enclosed():
    x, y = inputs("x y")
    error = sup_error(Network([x, y], [activate("tanh", x + y)]), on=Cube(2))
    assert error <= "tanh(2) + 10^-40"
    assert not error <= "tanh(2) - 10^-40"
    assert not error == 1  # noqa: SIM201
    for statement in (error == "tanh(2)", error != "tanh(2)", error < "tanh(2)"):
        assert prove(statement).status == "undecided"
    assert prove(error).status == "proved"
    assert prove(error).exact is None


def test_irrational_weights_and_targets():
    net = shallow([(1, [1], "-1/sqrt(2)")])
    error = max_error(net, on=Cube(1))
    assert (error > "1 - 1/sqrt(2) - 10^-40") & (error < "1 - 1/sqrt(2) + 10^-40")
    error = sup_error(stack(RAMP, net), [0, "pi*x1"], on=Cube(1))
    assert (error > "pi - 10^-40") & (error < "pi + 10^-40")


def test_precision_is_raised_where_a_value_needs_it():
    error = l1_error(shallow([(0, [1], 0)]), "sin(10^200*x1)", on=Cube(1))
    verdict = prove(error)
    assert verdict.status == "proved"
    assert abs(float(verdict.lower) - abs(sympy.sin(10**200).evalf(20))) < 1e-15


def test_wide_enclosures_are_joined_end_by_end():
    # No precision that is tried resolves this sine, so each value is only known to be c +- w.
    target = "-c - w*sin(10^2000*pi*k)"
    zero = shallow([(0, [1, 1, 1], 0)])

    def enclosure(quantity, *args, **options):
        verdict = prove(quantity(*args, **options))
        assert verdict.status == "undecided"
        return [round(verdict.lower), round(verdict.upper)], verdict.witness

    for points in permutations([(10, 1, 1), (9, 5, 1), (12, 2, 1)]):
        on = Points(points, "c w k")
        assert enclosure(max_error, zero, target, on=on) == ([10, 14], (12, 2, 1))
        assert enclosure(min_error, zero, target, on=on)[0] == [4, 11]
        assert enclosure(l1_error, zero, f"3*({target})", on=on) == ([23, 39], None)
    on = Points([(10, 5, 1)], "c w k")
    assert enclosure(max_error, stack(zero, zero), [target, -8], on=on)[0] == [8, 15]


@pytest.mark.parametrize("target", ["exp(10^7*x1)", "log(pi*x1)"])
def test_a_value_with_no_enclosure_is_undecided(target):
    verdict = prove(l1_error(RAMP, target, on=Cube(1)) >= 0)
    assert (verdict.status, verdict.method) == ("undecided", "none")
    assert "a value is undefined or too large" in verdict.reason


def test_the_transform_stops_at_its_last_dimension(monkeypatch):
    monkeypatch.setattr(walsh, "MOST_DIMENSIONS", 3)
    assert max_error(SignSum(RAMP, 3, {(1, 1, 1): 1}), on=Cube(3, method="transform")) == 3
    assert "stops at 3" in prove(max_error(SignSum(RAMP, 4), on=Cube(4, method="transform"))).reason


@pytest.mark.parametrize(
    ("module", "limit", "size"), [(limits, "UNITS", 3 + 8 + 1), (signs, "MOST_WEIGHTS", 3 * 8)]
)
def test_a_sum_is_written_out_up_to_the_limits(monkeypatch, module, limit, size):
    monkeypatch.setattr(module, limit, size)
    assert SignSum(RAMP, 3).network().width == 8
    monkeypatch.setattr(module, limit, size - 1)
    with pytest.raises(InputError, match="written out"):
        SignSum(RAMP, 3).network()


def test_the_norm_of_a_sum_needs_rational_kinks_and_a_size_within_the_limit():
    irrational, huge = shallow([(1, [1], "1/pi")]), shallow([("2^600000", [1], 0)])
    for profile, reason in [(irrational, "irrational"), (huge, "too large")]:
        assert reason in prove(r_norm(SignSum(profile, 2), on=Ball(2))).reason


def test_a_verdict_lists_what_its_method_trusts():
    root = shallow([("sqrt(2)", ["1/sqrt(2)"], 0)])  # the ramp again
    for network, target, trusts in [
        (RAMP, 0, {RATIONALS, norms.INTEGERS}),
        (root, 0, {RATIONALS, norms.INTEGERS, BALLS}),
        (RAMP, SignSum(root, 1), {RATIONALS, norms.INTEGERS, BALLS}),
        (RAMP, "1/(x1 + 2)", {RATIONALS, BALLS}),
    ]:
        verdict = prove(sup_error(network, target, on=Cube(1)) == 1)
        assert (verdict.status, set(verdict.trusts) - {FINITE, KINKS}) == ("proved", trusts)
        assert verdict.certified != bool({FINITE, KINKS} & set(verdict.trusts))


def test_size_and_time_limits_give_undecided():
    wide = shallow([(1, range(40), 0)])
    assert "stops at 30" in prove(l1_error(wide, on=Cube(40)) <= 1).reason
    slow = sup_error(shallow([(1, range(30), 0)]), on=Cube(30))
    assert "time limit" in prove(slow <= 10**9, timeout=0.01).reason


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda: Cube(0), "dimension"),
        (lambda: Cube(10**9), "dimension"),
        (lambda: Cube(2.0), "dimension"),
        (lambda: Cube(2, method="fast"), "method"),
        (lambda: Points([(1, 2), (1,)]), "equally many"),
        (lambda: Points([(0.5,)]), "float"),
        (lambda: Points([(1, 2)], "x"), "2 coordinate"),
        (lambda: lipschitz(RAMP, on=Cube(1)), "no meaning"),
        (lambda: sup_error(RAMP, on=Cube(2)), "1 input"),
        (lambda: sup_error(RAMP, {1: 0}, on=Points([1, 2])), "no label"),
        (lambda: prove(sup_error(RAMP, "1/(x1 + 1)", on=Cube(1))), r"undefined at \(-1\)"),
        (lambda: prove(sup_error(RAMP, "1/x1", on=Points([0]))), r"undefined at \(0\)"),
        (lambda: correlation(RAMP, 1, on=Ball(1)), "Cube or Points"),
        (lambda: SignSum(shallow([(1, [1, 1], 0)]), 3), "one input"),
        (lambda: SignSum(RAMP, 2, [1, 2, 3]), "2\\^2 integers"),
        (lambda: SignSum(RAMP, 1, np.array([0.5, 1])), "integers"),
        (lambda: SignSum(RAMP, 2, {(1, 0): 1}), "signs"),
        (lambda: SignSum(RAMP, 1, {(1,): "pi"}), "irrational"),
        (lambda: SignSum(RAMP, 5000).network(), "written out"),
    ],
)
def test_bad_input_is_named(request_, message):
    with pytest.raises(InputError, match=message):
        request_()


def test_a_norm_on_a_ball_does_not_load_numpy():
    code = (
        "import sys; from verify import *\n"
        "assert r_norm(SignSum(shallow([(1, [1], 0)]), 4), on=Ball(4)) == 32\n"
        "assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("target", "error"), [("where(x + y >= 0, 1, x)", 1), ("where(x + y >= 0, y, 3)", 5)]
)
def test_a_branch_may_be_a_lone_input(target, error):
    x, y = inputs("x y")
    assert sup_error(Network([x, y], [x + y]), target, on=Cube("x y")) == error


def test_a_sign_sum_names_its_units_and_takes_no_jumping_derivative():
    (x,) = inputs("x")
    squares = SignSum(Network([x], [x**2]), 2)
    assert prove(sup_error(squares, on=Cube(2))).kinds == ("z^2",)
    with pytest.raises(InputError, match="no value at a kink"):
        SignSum(derivative(RAMP, 0), 2)
    with pytest.raises(InputError, match="2\\^1 integers"):
        SignSum(RAMP, 1, {2, 1})


def test_a_sign_sum_of_gates_gives_each_argument_its_signs():
    (z,) = inputs("z")
    total = SignSum(Network([z], [z * (z + 1)]), 2, [1, 0, 0, 0])
    assert total.network()(1, 1) == 6
    assert prove(sup_error(total, on=Points([(1, 1)])) <= 4).status == "refuted"
