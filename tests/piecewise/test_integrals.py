"""The rule `integral`."""

import pytest
from flint import fmpq_poly
from gmpy2 import mpq
from piecewise.by_hand import RAY, found, ledger_for, require_narrow, step
from sample_networks import UNIT

from verify import Box, derivative_variation, l1_error, l2_error
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.errors import Inapplicable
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


@pytest.mark.parametrize("shift", [mpq(-3), mpq(3)])
def test_merged_cells_keep_the_range_of_their_constants(shift):
    frame = cells_of(UNIT.region)[0].rows
    tally = ShiftTallies(equal_constants=False).merged(Shifts(), Shifts(), shift, frame, frame)
    assert tally == (2, shift, min(shift, 0), max(shift, 0))


def test_merged_cells_on_either_side_of_zero_have_no_common_sign():
    (cell,), tally = cells_of(UNIT.region), Shifts(low=mpq(-1, 2))
    with pytest.raises(integrals.SignUnknown):
        integrals._absolute(cell, {(1,): mpq(1)}, tally, 6, lambda: None)


def test_roots_that_may_be_out_of_order_give_no_variation(monkeypatch):
    overlapping = [(None, mpq(k, 5), mpq(k + 2, 5)) for k in (1, 2)]
    monkeypatch.setattr(integrals, "real_roots", lambda _: overlapping)
    with pytest.raises(Inapplicable, match="too close"):
        integrals.variation_on_unit_interval(fmpq_poly([0, 1]), 6)
