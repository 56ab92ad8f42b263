"""Own activations, gates, the wider formula language and derivatives, against mpmath."""

from fractions import Fraction

import mpmath
import pytest

from verify import (
    Box,
    InputError,
    Network,
    Points,
    activate,
    activation,
    add,
    compose,
    derivative,
    equal,
    inputs,
    lp_error,
    pad,
    prove,
    relu,
    sobolev_error,
    stack,
    sup_error,
)
from verify.kernel import limits
from verify.kernel.evaluate import VALUES
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import Graph
from verify.kernel.network import Net
from verify.kernel.parser import parse_formula

x, y = inputs("x y")
SQUARE, LINE = Box(x=(-1, 1), y=(-1, 1)), Box(x=(-1, 1))
POINTS = [(Fraction(a, 7), Fraction(b, 5)) for a in (-6, 1, 4) for b in (-3, 2)]


def gated():
    return Network([x, y], [relu(x - y) * (y + 2) / (3 + relu(x) ** 2) - x + 1 / (y + 3), x * y])


def gated_by_hand(a, b):
    return max(a - b, 0) * (b + 2) / (3 + max(a, 0) ** 2) - a + 1 / (b + 3), a * b


def values(network, point):
    return tuple(Fraction(str(value)) for value in network.evaluate(point))


def test_gates_survive_files_and_operations(tmp_path):
    gated().save(tmp_path / "net.json")
    swap = Network([x, y], [y, x])
    for point in POINTS:
        expected = gated_by_hand(*point)
        assert values(Network.load(tmp_path / "net.json"), point) == expected
        assert values(pad(gated(), depth=6, width=12), point) == expected
        assert values(compose(gated(), swap), point[::-1]) == expected
        assert values(stack(swap, gated()), point)[2:] == expected
        assert values(add(gated(), gated()), point) == tuple(2 * v for v in expected)
        assert values(Network([x, y], gated().apply([y, x])), point[::-1]) == expected


def test_a_verdict_names_gates_and_a_near_miss_is_refuted():
    product = Network([x, y], [relu(x) * y - relu(-x) * y])
    verdict = prove(equal(product, x * y, on=SQUARE))
    assert verdict.status == "proved" and "gate z*z2, relu" in verdict.statement
    assert prove(equal(product, x * y + x / 2**200, on=SQUARE)).status == "refuted"


@pytest.mark.parametrize("name", [*FUNCTIONS, "gelu", "silu", "softplus", "elu"])
def test_each_unit_and_its_slope_agree_with_mpmath(name):
    network = Network([x], [activate(name, x)])
    with mpmath.workdps(40):
        at = mpmath.mpf(3) / 7
        pairs = [(network, network.evaluate_mpmath([at], 40)[0])]
        if name not in ("heaviside", "sign", "floor", "ceil"):
            slope = mpmath.diff(lambda z: network.evaluate_mpmath([z], 120)[0], at)
            pairs.append((derivative(network, "x"), slope))
        for each, expected in pairs:
            ((low, _),) = each.enclose(["3/7"], 30)
            assert abs(mpmath.mpf(int(low.numerator)) / int(low.denominator) - expected) < 1e-25


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("where(x > 0, 1/x, 7)", [7, 7, 2]),
        ("where(x >= 0, 1, log(-x))", [0, 1, 1]),
        ("where(x != 0, x/x, 5)", [1, 5, 1]),
        ("where(x == 0, 3, sign(x))", [-1, 3, 1]),
        ("where(-1 < x <= 0, 2, x)", [-1, 2, Fraction(1, 2)]),
    ],
)
def test_a_branch_is_needed_only_where_it_is_taken(formula, expected):
    network = Network([x], [activation(formula.replace("x", "z"))(x)])
    graph = Graph(1)
    piece = graph.subgraph([graph.formula(parse_formula(formula, ["x"]), {"x": graph.inputs[0]})])
    for at, value in zip((-1, 0, Fraction(1, 2)), expected):
        assert network(at) == value
        point = [parse_formula(str(at))]
        assert VALUES.network(piece, point) == [value]
        assert VALUES.network(Net(1, piece.layers), point) == [value]


@pytest.mark.parametrize(
    ("value", "highest"),
    [
        (activate("heaviside", x), 0),
        (relu(x), 1),
        (relu(x) * (x + 1), 1),
        (relu(x) * relu(x - 1), 1),
        (relu(-x) ** 2, 2),
        (x * abs(x), 2),
        (abs(x) ** 3, 3),
        (relu(relu(x) + x - 1) ** 3, 1),
    ],
)
def test_a_derivative_is_refused_just_where_it_has_an_impulse(value, highest):
    network = Network([x], [value])
    assert derivative(network, "x", highest).inputs == 1
    with pytest.raises(InputError, match="may jump"):
        derivative(network, "x", highest + 1)


def test_extrema_of_a_derivative_ignore_its_values_at_jumps():
    slope = derivative(Network([x], [relu(x - 1)]), "x")
    assert "ess sup" in repr(sup_error(slope, on=LINE))
    assert "ess sup" in repr(sup_error(Network([x], [2 * slope(x)]), on=LINE))
    assert "ess" not in repr(sup_error(derivative(Network([x], [relu(x) ** 2]), "x"), on=LINE))


def test_a_derivative_has_no_value_at_a_kink():
    slope = derivative(Network([x], [abs(x)]), "x")
    assert (slope(-1), slope("1e-30")) == (-1, 1)
    with pytest.raises(InputError, match="may not exist"):
        slope(0)
    with pytest.raises(InputError, match="may not exist"):
        slope.enclose([0])
    with pytest.raises(InputError, match="single points"):
        sup_error(slope, on=Points([0], "x"))
    assert derivative(Network([x], [x * abs(x)]), "x")(0) == 0


def test_a_derivative_is_not_fed_what_may_stay_at_a_kink():
    slope = derivative(Network([x, y], [relu(x - y)]), "x")
    for arguments in ((x, x), (x, 0 * y), (x + y, 2 * x + 2 * y), (relu(x), relu(y))):
        with pytest.raises(InputError, match="may stay"):
            slope(*arguments)
        with pytest.raises(InputError, match="may stay"):
            compose(slope, Network([x, y], arguments))
    sheared = Network([x, y], [x + y, y])
    for network in (compose(slope, sheared), Network([x, y], [slope(*sheared(x, y))])):
        assert equal(network, "heaviside(x)", on=SQUARE)


def test_an_output_beside_a_derivative_keeps_its_single_points():
    plain = Network([x], [relu(x)])
    both, spike = stack(derivative(plain, "x"), plain), "where(x == 0, 1, relu(x))"
    assert equal(both, ["heaviside(x)", "relu(x)"], on=LINE)
    for target, domain, output in (
        (["heaviside(x)", spike], LINE, None),
        (spike, LINE, 1),
        ("x", Box(x=(0, 1)) | Box(x=-1), 1),
    ):
        with pytest.raises(InputError, match="output 1 stands beside"):
            equal(both, target, on=domain, output=output)


def test_a_target_goes_by_the_names_of_its_inputs():
    assert equal(Network([x, y], [x - y]), x - y, on=Box(y=(0, 1), x=(2, 3)))
    assert not equal(Network([x, y], [x - y]), y - x, on=SQUARE)
    tooth = x
    for _ in range(30):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
    assert equal(Network([x], [tooth]), tooth, on=LINE)
    with pytest.raises(InputError, match="does not name"):
        sup_error(Network([x], [x]), x * y, on=LINE)


@pytest.mark.parametrize("p", ["1/2", "pi", 0, 1.5, 10**6])
def test_an_exponent_of_no_norm_is_refused(p):
    with pytest.raises(InputError):
        lp_error(Network([x], [x]), p=p, on=LINE)


def test_the_usual_norms_keep_their_names():
    network = Network([x], [x])
    assert lp_error(network, p=2, on=LINE).problem.norm == "l2"
    assert lp_error(network, p="inf", on=LINE).problem.norm == "sup"
    assert sobolev_error(network, on=LINE).problem.norm == "w1inf"
    assert sobolev_error(network, on=LINE, order=2, p="3/2").problem.norm == "w2,3/2"


def test_the_builder_stops_at_the_limit_on_units(monkeypatch):
    monkeypatch.setattr(limits, "UNITS", 1000)
    with pytest.raises(InputError, match="at most 1000 units"):
        sum(relu(x - k) for k in range(10**9))
