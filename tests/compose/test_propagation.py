"""Ranges and errors along wires, with the blocks' guarantees taken as given."""

from itertools import product

import pytest
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.compose import propagation
from verify.kernel.compose.propagation import Guarantee, Interval, Pair, Pairs, propagate
from verify.kernel.compose.wiring import Block, Use, Wiring
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import substitute
from verify.kernel.network import zero_network
from verify.kernel.parser import parse_formula

ONE = mpq(1)


def interval(low, high):
    return Interval(mpq(low), mpq(high))


SPANS = {"x": interval(-2, 1), "y": interval("1/2", 3)}
GAPS = {"x": mpq(1, 2), "y": mpq(1, 4)}


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        ("x/3 - y/7", "17/84"),
        ("x/(-2)", "1/4"),
        ("-x*y", 2),
        ("x^1", "1/2"),
        ("x^2", 2),
        ("y^3", "27/4"),
        ("abs(x - y)", "3/4"),
        ("abs(y)", "1/4"),
        ("abs(-y)", "1/4"),
        ("relu(x)", "1/2"),
        ("min(x, y)", "1/2"),
        ("max(x, y)", "1/2"),
    ],
)
def test_a_pair_holds_every_two_values_and_widens_by_the_slopes(text, gap):
    formula = parse_formula(text, "xy")
    result = Pairs().formula(formula, {name: Pair(SPANS[name], GAPS[name]) for name in "xy"})
    grids = (
        [low + k * GAPS[name] for k in range(int((high - low) / GAPS[name]) + 1)]
        for name, (low, high) in SPANS.items()
    )
    values = {point: substitute(formula, dict(zip("xy", point))) for point in product(*grids)}
    assert result == ((min(values.values()), max(values.values())), mpq(gap))
    for (x, y), value in values.items():
        for dx, dy in product((0, GAPS["x"]), (-GAPS["y"], 0, GAPS["y"])):
            assert abs(value - values.get((x + dx, y + dy), value)) <= result.gap


def on_span(text, low, high):
    return Pairs().formula(parse_formula(text, "x"), {"x": Pair(interval(low, high))}).span


@pytest.mark.parametrize(
    "text", ["1/x", "2^x", "1/(0*x)", "x^0", "x^-1", "x^(3/2)", "x^65", "pi*x", "sin(x)"]
)
def test_only_fixed_divisors_and_small_whole_powers_are_followed(text):
    assert on_span("x^64", 1, 2) == (1, 2**64)
    with pytest.raises(Inapplicable, match="cannot use"):
        on_span(text, 1, 2)


def test_an_odd_power_keeps_its_negative_values():
    assert on_span("x^3", -2, -1) == (-8, -1)


def test_a_range_may_not_outgrow_the_limit_on_numbers(monkeypatch):
    monkeypatch.setattr(limits, "NUMBER_BITS", 129)
    assert on_span("(x^64)^2", 0, 2) == (0, 2**128)
    with pytest.raises(Inapplicable, match="129 bits"):
        on_span("(x^64)^2*x", 0, 2)


@pytest.mark.parametrize(
    ("inner", "holds"),
    [((1, 3), True), ((2, 2), True), (("0.99", 3), False), ((1, "3.01"), False)],
)
def test_an_interval_holds_what_stays_within_both_ends(inner, holds):
    assert interval(1, 3).holds(interval(*inner)) == holds


def output(uses, formula="x", error=(0, 0), low=None, high=None, box=(0, 1)):
    """The last wire, where each use is (0 for the block or None for a ReLU, {wire: weight})."""
    block = Block("f", zero_network(1, 1), ("x",), (parse_formula(formula, "x"),))
    parts = tuple(Use(index, ({w: mpq(c) for w, c in form.items()},)) for index, form in uses)
    wiring = Wiring((block,), parts, ({1 + len(uses): ONE},))
    guarantee = Guarantee(interval(*error), low, high)
    (wire,) = propagate(wiring, ["t"], [interval(*box)], lambda *_: [guarantee], lambda: None)
    return wire


def chain(length):
    return [(0, {wire: 1}) for wire in range(1, length + 1)]


@pytest.mark.parametrize(
    ("low", "high", "actual"),
    [(None, None, (-3, 3)), (-9, 9, (-3, 3)), (-1, None, (-1, 3)), (None, 2, (-3, 2))],
)
def test_a_block_adds_its_error_and_keeps_within_its_proved_range(low, high, actual):
    wire = output(chain(1), "x^2", (-3, 2), low, high)
    assert (wire.actual, wire.pair, str(wire.ideal)) == (actual, (actual, 3), "t^2")


def test_a_later_block_magnifies_an_error_by_its_slope_between_actual_and_ideal():
    # The first square is in [2, 3] and its ideal in [0, 1]; the slope of x^2 there is up to 6.
    assert output(chain(1), "x^2", (2, 2)).pair == ((0, 3), 2)
    assert output(chain(1), "x^2", (-2, -2)).pair == ((-2, 1), 2)
    second = output(chain(2), "x^2", (2, 2))
    assert (second.actual, second.pair) == ((6, 11), ((0, 11), 6 * 2 + 2))


@pytest.mark.parametrize(
    ("argument", "actual", "gap", "ideal"),
    [
        ({2: 1}, (0, 2), 1, "t"),
        ({2: 1, 0: "1/2"}, ("1/2", "5/2"), 1, "1*t + 1/2"),
        ({2: 3, 0: -1}, (0, 5), 3, "relu(3*t - 1)"),
        ({2: 1, 0: -2}, (0, 0), 0, "0"),
        ({}, (0, 0), 0, "0"),
    ],
)
def test_a_relu_that_never_switches_is_its_argument_or_exactly_zero(argument, actual, gap, ideal):
    wire = output([*chain(1), (None, argument)], error=(0, 1))
    assert (wire.actual, wire.pair.gap, str(wire.ideal)) == (interval(*actual), gap, ideal)


@pytest.mark.parametrize(("limit", "needed"), [("_LARGEST_IDEAL", 13), ("_DEEPEST_IDEAL", 4)])
def test_the_ideal_formula_is_limited_by_its_true_size_and_depth(monkeypatch, limit, needed):
    monkeypatch.setattr(propagation, limit, needed)
    assert str(output(chain(2), "max(x*x, 0)").ideal) == "max(max(t*t, 0)*max(t*t, 0), 0)"
    monkeypatch.setattr(propagation, limit, needed - 1)
    with pytest.raises(Inapplicable, match="too large a formula"):
        output(chain(2), "max(x*x, 0)")


def test_nested_block_formulas_do_not_overflow_the_stack():
    with pytest.raises(Inapplicable, match="too large a formula"):
        output(chain(70), "abs(" * 40 + "x" + ")" * 40)


def test_a_fixed_divisor_may_be_a_formula():
    assert on_span("x/(-abs(0*x - 2))", 2, 4) == (-2, -1)
