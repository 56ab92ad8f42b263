"""The rule `integral`."""

import pytest
from flint import fmpq_poly
from gmpy2 import mpq
from piecewise.by_hand import (
    QUADRANT,
    RAY,
    cube,
    found,
    ledger_for,
    require_narrow,
    require_truth,
    rows,
    step,
    teeth,
    ticks_of,
)
from sample_networks import SQUARE, UNIT

from verify import Box, Reals, derivative_variation, l1_error, l2_error
from verify.kernel import limits
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.errors import Inapplicable
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise import integrals
from verify.kernel.piecewise.moments import Shifts, ShiftTallies
from verify.kernel.piecewise.polytope import cells_of


@pytest.mark.parametrize(
    ("measure", "formula", "on", "rule", "value"),
    [
        (l1_error, "x^2 - 2", Box(x=(0, 2)), "integral", "(8*sqrt(2) - 4)/3"),
        (derivative_variation, "x^3", Box(x=(-1, 2)), "kinks", "15"),
        (derivative_variation, "x^2", RAY, "kinks", "inf"),
        (derivative_variation, "x^4 - x^2", UNIT, "kinks", "2 + 8/(3*sqrt(6))"),
    ],
)
def test_curved_pieces_are_measured(measure, formula, on, rule, value):
    require_narrow(*found(ledger_for(measure, formula, on), rule), value)


@pytest.mark.parametrize(
    ("measure", "formula", "balls"),
    [(l1_error, "x", False), (l1_error, "x^3", True), (l2_error, "x", True)],
)
def test_roots_and_high_degrees_own_up_to_balls(measure, formula, balls):
    trusts = ledger_for(measure, formula, UNIT).apply(step("integral")).trusts
    assert trusts == ((RATIONALS, BALLS) if balls else (RATIONALS,))


def shifts_of(cells):
    """For pairs of a volume and a constant."""
    constants = [c for _, c in cells]
    return Shifts(
        sum(v for v, _ in cells), sum(v * c for v, c in cells), min(constants), max(constants)
    )


@pytest.mark.parametrize("shift", [mpq(-9), mpq(0), mpq(9)])
def test_merged_cells_keep_the_sums_and_the_range_of_their_constants(shift):
    kept, other = rows((1, 0), (2, -3), (1, 4)), rows((1, 0), (3, -1), (5, 2))
    frames = rows((1, 0), (1, 1)), rows((1, 5), (1, 3))
    tally = ShiftTallies(equal_constants=False).merged(
        shifts_of(kept), shifts_of(other), shift, *frames
    )
    assert tally == shifts_of([*kept, *((2 * v, c + shift) for v, c in other)])


@pytest.mark.parametrize("sign", [1, -1])
def test_merged_cells_on_either_side_of_zero_have_no_common_sign(sign):
    (cell,), tally = cells_of(UNIT.region), shifts_of(rows((1, 0), (1, mpq(-sign, 2))))
    with pytest.raises(integrals.SignUnknown):
        integrals._absolute(cell, {(1,): mpq(sign)}, tally, 1, 6, lambda: None)


def test_roots_that_may_be_out_of_order_give_no_variation(monkeypatch):
    overlapping = [(None, mpq(k, 5), mpq(k + 2, 5)) for k in (1, 2)]
    monkeypatch.setattr(integrals, "real_roots", lambda _: overlapping)
    with pytest.raises(Inapplicable, match="too close"):
        integrals.variation_on_unit_interval(fmpq_poly([0, 1]), 6)


WIDE = Box(x=(-1, 3))
PLANE = Box(x=(-1, 2), y=(-2, 1))


@pytest.mark.parametrize("measure", [l1_error, l2_error])
@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("x^2 - 1/4", WIDE),
        ("x^3 - 2*x - 1/3", WIDE),
        ("(x^2 - 2)*(x - 1)*x", Box(x=(0, 2))),
        ("x^2 - 2", Box(x=(-1, 1))),
        ("heaviside(x - 3) + heaviside(x) - x", WIDE),
        ("relu(1 - abs(x))", Reals("x")),
        ("relu(x - 1)", RAY),
        ("relu(-x - 1)", Reals("x")),
        ("heaviside(-y)", QUADRANT),
        ("abs(x) - y - 1", PLANE),
        (
            "abs(abs(x) - 1/2)",
            Box(x=(-1, 1), y=(0, 2)).where("y <= 2 - x"),
        ),  # a square, a trapezoid
        ("abs(max(x, -3*x) - 1) + 5*relu(x) + 9", WIDE),
        ("abs(abs(max(x, -3*x) - 1) - 1) + min(x, 0) - 9", WIDE),
    ],
)
def test_integrals_agree_with_enumeration(measure, formula, on):
    require_truth(ledger_for(measure, formula, on), "integral")


def test_linear_factors_show_in_a_product_of_units():
    ledger = ledger_for(l1_error, "relu(x)^2 - y^2", SQUARE)
    assert found(ledger, "integral") == (mpq(1, 3), mpq(1, 3))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("lift", ["0", "3/4", "1/8"])
def test_cells_of_unequal_constants_merge_only_if_they_have_one_sign(sign, lift):
    # The teeth climb from 0 to 7/4, and their cells merge across a constant.
    network = teeth([0, 0, sign], sign)
    ledger = Ledger(l1_error(network, f"{sign}*{lift}", on=UNIT).problem)
    if lift == "0":
        require_truth(ledger, "integral")
    else:
        with pytest.raises(integrals.SignUnknown):
            found(ledger, "integral")
        require_truth(ledger, "integral", equal=True)


@pytest.mark.parametrize("digits", [6, 300])
def test_an_irrational_integral_has_the_digits_asked_for(digits):
    lower, upper = found(ledger_for(l1_error, "x^2 - 2", Box(x=(0, 2))), "integral", digits=digits)
    assert (3 * lower + 4) ** 2 < 128 < (3 * upper + 4) ** 2
    assert (upper - lower) * 10**digits < 1


def test_values_too_large_for_a_ball_are_declined(monkeypatch):
    monkeypatch.setattr(limits, "NUMBER_BITS", 1000)
    with pytest.raises(Inapplicable, match="too large to enclose"):
        integrals.variation_on_unit_interval(2**600 * fmpq_poly([0, -1, 0, 1]), 6)


def test_a_cell_of_many_simplices_does_not_outlast_the_clock():
    assert ticks_of(ledger_for(l2_error, "x0", cube(4)), "integral") >= 24
