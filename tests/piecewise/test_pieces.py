"""The rule `pieces`: jumps, and units with curved arguments."""

from fractions import Fraction

import pytest
from gmpy2 import mpq
from piecewise.by_hand import RAY, found, ledger_for, require_truth, step
from sample_networks import SQUARE, UNIT

from verify import (
    Box,
    Network,
    inputs,
    l1_error,
    linear_pieces,
    max_error,
    min_error,
    sobolev_error,
    sup_error,
)
from verify.kernel.balls import BALLS
from verify.kernel.errors import Inapplicable
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.pieces import by_sign, polynomial_range
from verify.kernel.piecewise.polytope import cells_of, inner_point


@pytest.mark.parametrize(
    ("formula", "on", "value"),
    [
        ("heaviside(x - x)", UNIT, 1),
        ("heaviside(x - x + 1/2)", UNIT, 1),
        ("heaviside(x - x - 1/2)", UNIT, 0),
        ("heaviside(x^2)", UNIT, 1),
        ("heaviside(x^2 + 1/2)", UNIT, 1),
        ("heaviside(x^2 - 3/2)", UNIT, 0),
        ("relu(x^2 + x - 1/2) + x - x", Box(x=(1, 2)), Fraction(11, 2)),
        ("relu(x) + 3*heaviside(x)", Box(x=(-1, 2)), 5),
        ("x^256", Box(x=(2, 2)), 2**256),
    ],
)
def test_constant_and_curved_arguments(formula, on, value):
    assert found(ledger_for(max_error, formula, on), "pieces", sign=1, lower=True) == (value, value)


@pytest.mark.parametrize(
    ("measure", "formula", "on", "rule"),
    [
        (max_error, "heaviside(x^2 - 1/2)", UNIT, "pieces"),
        (max_error, "heaviside(x^2 - 1)", UNIT, "pieces"),
        (max_error, "relu(x^2 + x - 1/2)", UNIT, "pieces"),
        (max_error, "relu(x^2 + x - 1/2)", UNIT, "fold"),
        (max_error, "x*sqrt(2)", UNIT, "pieces"),
        (sobolev_error, "x + y", Box(x=(0, 0), y=(0, 1)), "slopes"),
        (max_error, "x^257", UNIT, "pieces"),
        (l1_error, "x^2 + y^2 - 1/2", SQUARE, "integral"),
        (linear_pieces, "x^2", UNIT, "kinks"),
    ],
)
def test_what_a_rule_cannot_follow_is_declined(measure, formula, on, rule):
    with pytest.raises(Inapplicable):
        found(
            ledger_for(measure, formula, on), rule, **({"sign": 1} if measure is max_error else {})
        )


WIDE = Box(x=(-1, 1))


@pytest.mark.parametrize("measure", [max_error, min_error])
@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("heaviside(x) + heaviside(-x)", WIDE),
        ("heaviside(x) - heaviside(2*x + relu(x))", WIDE),
        ("heaviside(x) + heaviside(y) - 3*heaviside(x + y)", Box(x=(-1, 1), y=(-1, 1))),
        ("heaviside(x - 1) - x", UNIT),
        ("heaviside(x - 2) - x", UNIT),
        ("heaviside(x - 1) + 2*relu(x - 1/2)", Box(x=(1, 1))),
        ("heaviside(-x)*y - heaviside(x - y)", SQUARE),
        ("heaviside(x - 5) - heaviside(x - 6) + heaviside(-x - 1)", RAY),
        ("relu(x)*relu(x - 1/2) - relu(-x)", WIDE),
    ],
)
def test_jumps_agree_with_enumeration(measure, formula, on):
    require_truth(ledger_for(measure, formula, on), "pieces")


@pytest.mark.parametrize(
    ("formula", "on", "least", "most"),
    [
        ("relu(x^2 - 1/4) - x", WIDE, "-1/2", "7/4"),
        ("relu(x*y) - x*y", Box(x=(-1, 2), y=(-1, 3)), 0, 3),
        ("relu(x^2) + relu(-x^2) + relu(x^2 - 3/2)", WIDE, 0, 1),
        ("relu(x*relu(x))", WIDE, 0, 1),
        ("heaviside(x^2 - 1 - 1e-9)", WIDE, 0, 0),
        ("relu(x^3 - x + 0.384901)", UNIT, None, "384901/1000000"),
    ],
)
def test_a_curved_argument_is_followed_if_it_switches_on_planes(formula, on, least, most):
    assert found(ledger_for(max_error, formula, on), "pieces", sign=1)[1] == mpq(most)
    if least is not None:
        assert found(ledger_for(min_error, formula, on), "pieces", sign=-1)[1] == -mpq(least)


@pytest.mark.parametrize("unit", ["relu", "heaviside"])
@pytest.mark.parametrize("sign", ["", "-"])
def test_an_argument_whose_sign_is_lost_in_an_enclosure_is_declined(unit, sign):
    # The cubic passes 0 by 1e-30, on a set that bisection does not find.
    formula = f"{unit}({sign}(x*y*(1 - x - y) - 1/27 + 1e-30))"
    with pytest.raises(Inapplicable, match="curved"):
        found(ledger_for(max_error, formula, SQUARE), "pieces", sign=1)


def test_each_side_has_its_own_supremum_and_digits():
    (x,) = inputs("x")
    ledger = Ledger(sup_error(Network([x], [x, 3 * x]), ["x^3", "1"], on=UNIT).problem)
    uppers = [found(ledger, "pieces", output=o, sign=s) for o, s in ledger.problem.sides]
    assert [lower for lower, _ in uppers] == [0] * 4  # none was asked for
    first, *others = ledger.uppers.values()
    assert others == [0, 2, 1]
    ledger.apply(step("pieces", sign=1, digits=60))
    assert 0 < ledger.uppers[0, 1] ** 2 - mpq(4, 27) < mpq(1, 10**60) < first**2 - mpq(4, 27)


@pytest.mark.parametrize(("formula", "balls"), [("x^2", False), ("x^3", True)])
def test_degrees_above_two_own_up_to_balls(formula, balls):
    finding = ledger_for(max_error, formula, UNIT).apply(step("pieces", sign=1))
    assert (BALLS in finding.trusts) == balls


def test_an_irrational_range_is_enclosed_from_outside():
    (cell,) = cells_of(WIDE.region)
    low, high, *_ = polynomial_range(cell, {(1,): mpq(1), (1, 1, 1): mpq(-1)}, lambda: None)
    assert low < 0 < high
    assert all(0 < end**2 - mpq(4, 27) < mpq(1, 10**10) for end in (low, high))


@pytest.mark.parametrize("monomial", [(1,), (1, 1, 1)])
def test_an_odd_power_has_one_sign_on_each_side_of_zero(monomial):
    parts = by_sign(*cells_of(WIDE.region), {monomial: mpq(5)}, lambda: None)
    assert [(inner_point(part)[1], sign) for part, sign in parts] == [(-0.5, -1), (0.5, 1)]


def test_the_search_is_told_both_ends_of_an_enclosure():
    (note,) = ledger_for(max_error, "x - x^3", UNIT).apply(step("pieces", sign=1)).notes
    assert note.lower**2 < mpq(4, 27) < note.upper**2
