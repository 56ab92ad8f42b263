"""The R-norm on boxes, polytopes, balls and the whole space."""

import json
from fractions import Fraction
from itertools import product
from random import Random

import pytest
import sympy
from gmpy2 import mpq

from verify import (
    Ball,
    Box,
    Cube,
    InputError,
    Network,
    Polytope,
    Reals,
    activate,
    inputs,
    kink_count,
    prove,
    r_norm,
    relu,
    shallow,
    stack,
    sup_error,
)
from verify.kernel.balls import BALLS, INFINITY
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.errors import Rejected
from verify.kernel.formula import ONE, ZERO, call
from verify.kernel.ledger import Ledger
from verify.kernel.region import Span
from verify.kernel.shallow.rnorm import _crosses_box
from verify.kernel.shallow.units import Plane

SQUARE, PLANE, LINE = Box(x=(-1, 1), y=(-1, 1)), Reals("x y"), Reals("x")
TINY = Fraction(1, 10**60)


def small_units(random, d):
    """Few distinct numbers, so that hyperplanes coincide and touch the domain."""
    return [
        (random.randint(-2, 2), [random.randint(-2, 2) for _ in range(d)], random.randint(-2, 2))
        for _ in range(random.randint(1, 10))
    ]


def oracle(units, crosses):
    """Groups by unit normal in SymPy."""
    jumps = {}
    for a, b, c in units:
        if any(b) and crosses(b, c):
            length = sympy.sqrt(sum(w * w for w in b))
            sign = 1 if next(filter(None, b)) > 0 else -1
            key = tuple(sign * w / length for w in (*b, c))
            jumps[key] = jumps.get(key, 0) + a * length
    return str(sum(map(abs, jumps.values()), sympy.S.Zero)), sum(j != 0 for j in jumps.values())


def separates(corners):
    def crosses(b, c):
        values = [c + sum(w * x for w, x in zip(b, corner)) for corner in corners]
        return min(values) < 0 < max(values)

    return crosses


@pytest.mark.parametrize(
    ("domain", "crosses"),
    [
        (Box(x=(0, 1), y=(-1, 2)), separates(list(product((0, 1), (-1, 2))))),
        (Box(x=(0, "inf"), y=(0, 1)), separates(list(product((0, 99), (0, 1))))),
        (Polytope("x y", "x >= 0", "y >= 0", "x + y <= 1"), separates([(0, 0), (1, 0), (0, 1)])),
        (Polytope("x y", "0 <= x - y <= 1"), separates([(99, 99), (100, 99), (-99, -99)])),
        (Ball(2), lambda b, c: c * c < b[0] ** 2 + b[1] ** 2),
        (Ball(2, "sqrt(1/2)"), lambda b, c: 2 * c * c < b[0] ** 2 + b[1] ** 2),
        (PLANE, lambda b, c: True),
    ],
)
def test_random_networks_agree_with_an_oracle(domain, crosses):
    random = Random(0)
    for _ in range(40):
        units = small_units(random, 2)
        norm, kinks = oracle(units, crosses)
        assert r_norm(shallow(units), on=domain) == norm, units
        assert kink_count(shallow(units), on=domain) == kinks, units


def test_irrational_scales_and_a_fixed_input_change_nothing():
    random, corners = Random(1), [(0, 0, 0), (2, 0, 0), (0, 2, 0), (0, 0, 1)]
    box = Box(t=1, x=(0, 9), y=(0, 9), z=(0, 9))
    for _ in range(15):
        units, disguised = small_units(random, 3), []
        for a, b, c in units:
            scale, k = random.choice(["1", "sqrt(2)", "sqrt(8)/3", "pi"]), random.randint(-2, 2)
            weights = [f"{w}*{scale}" for w in (k, *b, c - k)]
            disguised.append((f"{a}/({scale})", weights[:-1], weights[-1]))
        norm, _ = oracle(units, separates(corners))
        assert r_norm(shallow(disguised), on=box.where("x + y + 2*z <= 2")) == norm, disguised


def test_a_sum_of_roots_is_compared_with_no_tolerance():
    norm = r_norm(shallow([(1, [1, 1], 0), (-1, [1, 2], 0), (1, [2, -2], 0)]), on=SQUARE)
    assert norm <= "sqrt(18) + sqrt(5)"
    assert not norm < "sqrt(18) + sqrt(5)"
    assert not norm <= f"sqrt(18) + sqrt(5) - {TINY}"


@pytest.mark.parametrize("domain", [Ball(1), Box(x=(-1, 1))])
def test_a_kink_counts_only_strictly_inside(domain):
    assert r_norm(shallow([(1, [1], 1)]), on=domain) == 0
    assert r_norm(shallow([(1, [1], 1 - TINY)]), on=domain) == 1


def test_nearby_hyperplanes_do_not_cancel():
    assert r_norm(shallow([(1, [1], 0), (-1, [1], TINY)]), on=LINE) == 2
    assert r_norm(shallow([(1, [1], "sqrt(2)"), (-1, [1], f"sqrt(2) + {TINY}")]), on=LINE) == 2


def test_irrational_hyperplanes_merge_however_they_are_written():
    units = [(1, ["1/sqrt(2)", "sqrt(2)/2"], 0), (1, [-1, -1], 0)]
    assert r_norm(shallow(units), on=Ball(2)) == "1 + sqrt(2)"
    units = [(1, [1, "sqrt(8)"], "pi/4"), (-1, [1, "2*sqrt(2)"], "pi/2 - pi/4")]
    assert r_norm(shallow(units), on=PLANE) == 0


def test_hyperplanes_that_cannot_be_told_apart_are_undecided():
    units = [(1, [1, "sin(1)^2 + cos(1)^2"], 0), (-1, [1, 1], 0)]
    assert prove(r_norm(shallow(units), on=PLANE) >= 1).status == "undecided"


def test_a_fixed_input_leaves_the_norm_of_the_slice():
    net = shallow([(1, [1, 1], 0), (-1, [1, 0], 1), (1, [3, 4], 0)])
    assert r_norm(net, on=Box(x=(-5, 5), y=1)) == 3
    assert r_norm(net, on=Box(x=0, y=0)) == 0
    assert r_norm(net, on=Box(x=(-5, 5), y=1).where("x + y <= 0")) == 3


def test_a_weight_that_is_zero_in_disguise_reaches_no_infinite_end():
    plane = Plane(((0, ONE), (1, call("sqrt", mpq(8)) - mpq(2) * call("sqrt", mpq(2)))), ONE)
    assert not _crosses_box([Span(ZERO, ONE), Span(None, None)], plane)


def test_targets_may_be_affine_or_shallow():
    net = shallow([(1, [1, -1], 0)])
    assert r_norm(net, "3*x - pi*y + 1", on=SQUARE) == "sqrt(2)"
    assert r_norm(net, "max(x, y)", on=SQUARE) == 0
    assert r_norm(net, "min(x, y)", on=SQUARE) == "2*sqrt(2)"
    assert r_norm(net, "abs(x - y)/2", on=SQUARE) == 0
    assert r_norm(net, "relu(2*relu(x) - abs(x) - y)", on=SQUARE) == 0
    assert r_norm(net, net, on=SQUARE) == 0


def test_leaky_units_and_several_outputs():
    (x,) = inputs("x")
    leaky = Network([x], [activate("leaky_relu", 2 * x, slope="1/4")])
    assert r_norm(leaky, on=LINE) == "3/2"
    both = stack(shallow([(1, [1, 1], 0)]), shallow([(1, [1, 0], 0)]))
    assert r_norm(both, on=SQUARE) == "sqrt(2)"
    assert prove(r_norm(both, on=SQUARE)).lower > mpq("1.414")
    assert r_norm(both, on=SQUARE, output=1) == 1


def test_what_has_no_formula_is_undecided():
    x, y = inputs("x y")
    deep, flat = Network([x, y], [relu(relu(x) - y)]), shallow([(1, [1, 0], 0)])
    jump = Network([x], [activate("heaviside", x)])
    for quantity, reason in [
        (r_norm(deep, on=SQUARE), "a ReLU feeds another"),
        (r_norm(deep, on=Ball(2)), "a ReLU feeds another"),
        (r_norm(flat, "x*y", on=SQUARE), "no shallow"),
        (r_norm(flat, on=SQUARE | Box(x=(2, 3), y=(0, 1))), "convex"),
        (r_norm(flat, on=SQUARE.where("x == y")), "interior"),
        (r_norm(jump, on=LINE), "may jump"),
    ]:
        verdict = prove(quantity <= 100)
        assert verdict.status == "undecided"
        assert reason in verdict.reason


def certificate(statement):
    return json.loads(json.dumps(write_certificate(prove(statement))))


def test_a_certificate_replays_and_a_damaged_one_does_not():
    net = shallow([(1, [1, 1], 0), (2, [0, 1], "1/2")])
    good = certificate(r_norm(net, on=SQUARE) <= "2 + sqrt(2)")
    assert check_certificate(good).status == "proved"
    claim = good["claim"]
    for damaged in [
        {**good, "claim": {**claim, "bound": f"2 + sqrt(2) - {TINY}"}},
        {**good, "claim": {**claim, "norm": "sup"}},
        {**good, "claim": {**claim, "target": ["abs(x)"]}},
        {**good, "proof": [{"rule": "rnorm", "digits": 10**9}]},
        {**good, "proof": [{"rule": "rnorm", "digits": 10, "value": "0"}]},
        {**good, "proof": [{"rule": "rnorm", "variation": []}]},
    ]:
        with pytest.raises(Rejected):
            check_certificate(damaged)


def test_on_a_line_a_deep_network_has_the_variation_of_its_derivative():
    (x,) = inputs("x")
    tooth = x
    for _ in range(30):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
    norm = r_norm(Network([x], [tooth]), on=Box(x=(0, 1)))
    good = certificate(norm == (2**30 - 1) * 2**31)
    assert check_certificate(good).status == "proved"
    for steps in ([], [7], [{"rule": "rnorm", "digits": 5}]):
        with pytest.raises(Rejected):
            check_certificate({**good, "proof": [{"rule": "rnorm", "variation": steps}]})
    with pytest.raises(Rejected, match="unknown field"):
        check_certificate({**good, "proof": [{**good["proof"][0], "digits": 5}]})


@pytest.mark.parametrize("digits", [1, 1000])
def test_the_norm_is_enclosed_to_the_digits_asked(digits):
    ledger = Ledger(r_norm(shallow([(1, [1, 1], 0)]), on=SQUARE).problem)
    ledger.apply({"rule": "rnorm", "digits": digits})
    assert ledger.lower**2 < 2 < ledger.upper**2
    assert ledger.upper - ledger.lower < mpq(1, 10**digits)


def test_a_variation_with_no_steps_shows_nothing():
    ledger = Ledger(r_norm(shallow([(1, [1], 0)]), on=LINE).problem)
    ledger.apply({"rule": "rnorm", "variation": []})
    assert (ledger.lower, ledger.upper) == (0, INFINITY)


@pytest.mark.parametrize(
    ("weights", "domain"), [([1, 1], SQUARE), ([1], Box(x=(-2, -1)) | Box(x=(1, 2)))]
)
def test_the_variation_stands_for_the_norm_only_on_one_interval(weights, domain):
    ledger = Ledger(r_norm(shallow([(1, weights, 0)]), on=domain).problem)
    with pytest.raises(Rejected, match="only on one interval"):
        ledger.apply({"rule": "rnorm", "variation": []})


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda net: Ball(2, 0), "radius: expected a positive"),
        (lambda net: Ball(2, 0.5), "radius: the float"),
        (lambda net: Ball(0), "dimension"),
        (lambda net: r_norm(net, on=Ball(3)), "2 input"),
        (lambda net: r_norm(net, "z", on=Ball("x y")), "unknown variable"),
        (lambda net: r_norm(net, on=Cube(2)), "no meaning on a finite set"),
        (lambda net: kink_count(net, on=Cube(2)), "no meaning on a finite set"),
        (lambda net: sup_error(net, on=Ball(2)), "only r_norm"),
    ],
)
def test_bad_input_is_named(request_, message):
    with pytest.raises(InputError, match=message):
        request_(shallow([(1, [1, 1], 0)]))


def test_an_undefined_target_is_named():
    with pytest.raises(InputError, match="the target: division by zero"):
        prove(r_norm(shallow([(1, [1, 1], 0)]), "x/(y - y)", on=Ball("x y")))


BIG, VAST = "2^600000", "exp(300000)"  # each is within the limits, and its square is not


@pytest.mark.parametrize(
    ("unit", "target", "domain"),
    [
        ((VAST, [VAST, 1], 0), 0, SQUARE),
        ((1, [1, BIG], 0), 0, SQUARE),
        ((1, [1, BIG], 0), 0, Ball(2)),
        ((1, [1, 1], 0), f"{VAST}*abs({VAST}*x)", SQUARE),
        ((1, [1, 1], 0), f"{BIG}*abs(x)*{BIG}", SQUARE),
        ((1, [1, VAST, f"-{VAST}"], 0), 0, Box(x=(0, 1), y=(0, VAST), z=(VAST, "inf"))),
    ],
)
def test_constants_that_combine_past_the_limit_are_undecided(unit, target, domain):
    verdict = prove(r_norm(shallow([unit]), target, on=domain) <= 1)
    assert verdict.status == "undecided"
    assert verdict.reason.startswith("the weights and the target combine to a number that is too")


@pytest.mark.parametrize(
    ("bias", "target", "domain", "needs_balls"),
    [
        (0, "abs(x) + max(x, 0)/2 - min(x, 1)", Box(x=(-1, 1), y=1), False),
        (0, shallow([(1, [1, 0], 0)]), Ball(2), False),
        (0, "abs(x + y)", SQUARE, True),
        ("1/pi", 0, SQUARE, True),
        (0, "relu(x - 1/pi)", SQUARE, True),
        (0, "relu(x - sin(y))", Box(x=(-1, 1), y=1), True),
        (0, shallow([(1, [1, 0], "1/pi")]), SQUARE, True),
        (0, 0, Box(x=(-1, "pi"), y=(0, 1)), True),
        (0, 0, Ball(2, "pi"), True),
    ],
)
def test_balls_are_trusted_if_a_number_is_irrational(bias, target, domain, needs_balls):
    verdict = prove(r_norm(shallow([(1, [1, 0], bias)]), target, on=domain) <= 100)
    assert verdict.status == "proved"
    assert (BALLS in verdict.trusts) == needs_balls


@pytest.mark.parametrize("target", ["floor(x)", "ceil(x)", "0^relu(x)"])
def test_a_target_that_jumps_has_no_finite_norm(target):
    norm = r_norm(shallow([(1, [1], 0)]), target, on=Box(x=(-1, 1)))
    assert prove(norm <= 100, timeout=0.2).status == "undecided"
