"""Ball arithmetic encloses the truth, tightly, and gives no finite ball where there is no value."""

from itertools import product

import mpmath
import pytest
from flint import arb
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import (
    INFINITY,
    above,
    ball,
    enclose_call,
    ends,
    from_fmpq,
    precision,
    to_fmpq,
)
from verify.kernel.evaluate import VALUES
from verify.kernel.network_file import read_network
from verify.kernel.parser import parse_formula

# Each function of one argument, by mpmath. All are monotone on either side of 0 within [-3/2, 3/2].
ORACLES = {
    "-x": lambda x: -x,
    "abs(x)": abs,
    "relu(x)": lambda x: max(x, 0),
    "heaviside(x)": lambda x: int(x >= 0),
    "floor(x)": mpmath.floor,
    "ceil(x)": mpmath.ceil,
    "exp(x)": mpmath.exp,
    "tanh(x)": mpmath.tanh,
    "sigmoid(x)": lambda x: 1 / (1 + mpmath.exp(-x)),
    "min(x, 1, 2)": lambda x: min(x, 1),
    "max(x, -2, 1/2)": lambda x: max(x, 0.5),
    "1 + x*3*pi": lambda x: 1 + 3 * mpmath.pi * x,
    "x^0": lambda x: 1,
    "x^2": lambda x: x**2,
    "x^3": lambda x: x**3,
    "(x + 2)^(3/2)": lambda x: (x + 2) ** 1.5,
    "log(x + 2)": lambda x: mpmath.log(x + 2),
    "log2(x + 2)": lambda x: mpmath.log(x + 2, 2),
    "sqrt(x + 2)": lambda x: mpmath.sqrt(x + 2),
}
TIGHT_AT_POINTS_ONLY = {
    "sin(x)": mpmath.sin,
    "cos(x)": mpmath.cos,
    "x/(x + 4)": lambda x: x / (x + 4),
    "(x - 9)^-1": lambda x: 1 / (x - 9),
    "(x - 9)^-2": lambda x: (x - 9) ** -2,
    "(x + 2)^x": lambda x: (x + 2) ** x,
    "(1/2)^x": lambda x: mpmath.mpf(0.5) ** x,
    "e^x": mpmath.exp,
}
POINTS = [mpq(n, 4) for n in (-5, -1, 0, 1, 5)]


def between(low, high):
    return ball(mpq(low)).union(ball(mpq(high)))


def enclosed(text, x, bits=100):
    with precision(bits):
        return ends(VALUES.formula(parse_formula(text, "x"), {"x": x}))


def truth(text, x):
    with mpmath.workprec(300):
        value = mpmath.mpf((ORACLES | TIGHT_AT_POINTS_ONLY)[text](mpmath.mpf(float(x))))
        return mpq(*mpmath.libmp.to_rational(value._mpf_))


@pytest.mark.parametrize("text", ORACLES | TIGHT_AT_POINTS_ONLY)
def test_a_value_is_enclosed_at_any_precision(text):
    for x, bits in product(POINTS, (12, 100)):
        low, high = enclosed(text, ball(x), bits)
        assert low <= truth(text, x) <= high <= low + mpq(2) ** (8 - bits)


@pytest.mark.parametrize("text", ORACLES)
@pytest.mark.parametrize(
    "span", [("-5/4", "-1/4"), ("-5/4", "1/4"), ("-1/4", "5/4"), ("1/4", "5/4")]
)
def test_a_range_is_enclosed(text, span):
    values = [truth(text, x) for x in POINTS if mpq(span[0]) <= x <= mpq(span[1])]
    low, high = enclosed(text, between(*span))
    assert low <= min(values) and max(values) <= high
    if "3/2" not in text:  # which multiplies two balls
        assert high - low <= max(values) - min(values) + mpq(1, 10**6)


@pytest.mark.parametrize("text", ["sqrt(relu(x))", "relu(x)^(1/3)", "abs(x)^pi", "sqrt(x^2)"])
def test_a_root_of_what_touches_zero_is_enclosed(text):
    low, high = enclosed(text, between(-1, 1))
    assert low == 0 and 1 <= high < mpq(1001, 1000)


def test_a_power_of_a_ball_that_ends_at_zero():
    assert enclosed("x^(1/2)", arb(0)) == (0, 0)
    low, high = enclosed("relu(x)^(1/2)", between(-1, 9))
    assert low == 0 and 3 <= high < mpq(3001, 1000)


@pytest.mark.parametrize(
    "text",
    [
        "1/x",
        "x^-1",
        "x^-2",
        "sqrt(x)",
        "x^(1/2)",
        "x^pi",
        "log(x)",
        "log2(abs(x))",
        "abs(x)^(-1/2)",
        "abs(x)^x",
        "abs(x)^abs(x)",
        "factorial(x)",
        "binomial(3,x)",
        "(-2)^x",
    ],
)
@pytest.mark.parametrize("outer", ["{}", "0*{}", "heaviside({})", "max(1, sin({}))^0"])
def test_what_may_be_undefined_has_no_bounds_whatever_is_done_to_it(text, outer):
    assert enclosed(outer.format(text), between("-1/8", 1)) == (-INFINITY, INFINITY)


@pytest.mark.parametrize(
    ("op", "x", "value"),
    [
        ("relu", between(-2, -1), 0),
        ("relu", arb(0), 0),
        ("heaviside", between(-2, -1), 0),
        ("heaviside", arb(0), 1),
        ("floor", between("5/4", "7/4"), 1),
        ("ceil", between("5/4", "7/4"), 2),
    ],
)
def test_a_ball_on_a_flat_piece_gives_an_exact_value(op, x, value):
    result = enclose_call(op, [x])
    assert type(result) is mpq and result == value


def test_a_ball_that_ends_on_a_jump_gets_both_values():
    low, high = ends(enclose_call("heaviside", [-between(0, 1).nonnegative_part()]))
    assert low <= 0 and high >= 1


def test_zero_times_a_ball_is_exact_and_a_rational_stays_one():
    assert type(enclose_call("*", [arb.pi(), mpq(0)])) is mpq
    assert ends(enclose_call("+", [arb(2), mpq(0)])) == (2, 2)
    assert ends(enclose_call("/", [mpq(1), mpq(3)])) == (mpq(1, 3),) * 2
    assert from_fmpq(to_fmpq(mpq(-7, 3))) == mpq(-7, 3)


def test_the_tails_of_the_sigmoid_keep_their_digits():
    low, high = enclosed("sigmoid(x)", arb(-1000))
    assert 0 < high - low < low / 2**80
    assert enclosed("sigmoid(x)", arb(2) ** 2000)[0] > mpq(99, 100)


def test_an_end_that_is_too_long_to_hold_is_rounded_outward(monkeypatch):
    monkeypatch.setattr(limits, "NUMBER_BITS", 40)
    two = mpq(2)
    for kept in (two**20 - 1, two**-21, 3 * two**-22, mpq(6), mpq(0)):
        assert ends(ball(kept)) == (kept, kept)
    for large in (two**20, 3 * two**30):
        assert ends(ball(large)) == (two**20, INFINITY)
    for small in (two**-22, 3 * two**-30):
        assert ends(ball(small)) == (0, two**-20)
    assert above(arb.nan()) == INFINITY


def network(*layers):
    keys = ("weights", "bias", "activation")
    return read_network({"format": 1, "inputs": 1, "layers": [dict(zip(keys, x)) for x in layers]})


@pytest.mark.parametrize("x", [mpq(-1), mpq(1, 3), mpq(3, 4), mpq(2)])
@pytest.mark.parametrize(
    ("activation", "oracle"),
    [("relu", lambda z: max(z, 0)), ("relu2", lambda z: max(z, 0) ** 2), ("identity", lambda z: z)],
)
def test_a_network_has_the_same_value_in_rationals_and_in_balls(x, activation, oracle):
    net = network(([[2], [3]], [0, -2], activation), ([[1, -4]], ["1/8"], "identity"))
    value = oracle(2 * x) - 4 * oracle(3 * x - 2) + mpq(1, 8)
    with precision(64):
        assert VALUES.network(net, [x]) == [value]
        low, high = ends(*VALUES.network(net, [ball(x)]))
    assert low <= value <= high < low + mpq(1, 2**50)


def test_an_irrational_weight_is_evaluated_in_balls():
    with precision(64):
        low, high = ends(*VALUES.network(network(([["pi"]], [-3], "relu")), [mpq(1)]))
    assert mpq(14159, 10**5) < low < high < mpq(14160, 10**5)


def test_a_value_that_outgrows_the_limit_goes_on_in_balls(monkeypatch):
    net = network(([[2**40], [1]], [0, 0], "relu"))
    monkeypatch.setattr(limits, "NUMBER_BITS", 64)
    with precision(64):
        assert type(VALUES.network(net, [mpq(2**23)])[0]) is mpq
        assert VALUES.network(net, [mpq(2**24)])[0].contains(arb(2**64))


def test_one_ball_or_one_smooth_unit_takes_a_network_out_of_the_rationals():
    layer = {"weights": [[1, 1]], "activation": "relu"}
    of_two = read_network({"format": 1, "inputs": 2, "layers": [layer]})
    mixed = network(([[1]] * 3, None, ["relu", "identity", "heaviside"]))
    with precision(64):
        low, high = ends(*VALUES.network(of_two, [mpq(1), between(-2, 0)]))
        assert VALUES.network(mixed, [mpq(-2)]) == [0, -2, 0]
    assert low == 0 and 1 <= high < 2
