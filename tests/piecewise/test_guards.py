"""Units that a step assumes never to switch."""

import pytest
from gmpy2 import mpq
from piecewise.by_hand import found, ledger_for, units_of
from sample_networks import UNIT

from verify import Box, Reals, max_error
from verify.kernel.errors import Rejected
from verify.kernel.piecewise.circuit import residuals_of
from verify.kernel.piecewise.folder import GuardsFailed, tainted


@pytest.mark.parametrize(
    ("on", "held"),
    [
        (Box(x=(1, "inf")), "active"),
        (Box(x=("-inf", 1)), "inactive"),
        (Box(x=("1 - 1e-9", "inf")), None),
        (Box(x=("-inf", "1 + 1e-9")), None),
        (Reals("x"), None),
        (Box(x=(1, 2), y=("-inf", "inf")), "active"),
    ],
)
@pytest.mark.parametrize("guess", ["active", "inactive"])
def test_a_guard_follows_rays_and_lines(on, held, guess):
    ledger = ledger_for(
        max_error, "0*y - relu(x/4 - 1/4)" if "y" in str(on) else "-relu(x - 1)", on
    )
    if guess == held:
        assert found(ledger, "fold", sign=1, **{guess: units_of(ledger)})[1] == 0
    else:
        with pytest.raises(GuardsFailed):
            found(ledger, "fold", sign=1, **{guess: units_of(ledger)})


def test_a_guard_may_share_its_argument_with_a_unit_that_switches():
    ledger = ledger_for(max_error, "relu(x - 1/2) + relu(x - 3/4)", UNIT)
    with pytest.raises(GuardsFailed):
        found(ledger, "fold", sign=1, inactive=units_of(ledger)[-1:])


def test_a_guard_weighs_values_that_are_carried_only_as_bounds():
    z = "x + 3*relu(x - 1/2) - 5*relu(x - 1/4) + relu(relu(x - 1/2) - 1/4)"  # least at z(1) = -1
    ledger = ledger_for(max_error, f"relu({z} + 1)", UNIT)
    assert found(ledger, "fold", sign=1, active=units_of(ledger)[-1:])[1] == mpq(5, 4)
    ledger = ledger_for(max_error, f"relu({z} + 1 - 1e-9)", UNIT)
    with pytest.raises(GuardsFailed):
        found(ledger, "fold", sign=1, active=units_of(ledger)[-1:])


@pytest.mark.parametrize(
    ("formula", "on", "guess"),
    [
        ("relu(y)", Reals("x", "y"), "inactive"),
        ("relu(x - 3*relu(x - 1/2) + 1/2 - 1e-9)", UNIT, "active"),
        ("relu(abs(abs(x) - 1/2) + x - 1)", Box(x=(-1, 1)), "inactive"),
        ("relu(abs(abs(x) - 1/2) - x - 1)", Box(x=(-1, 1)), "inactive"),
    ],
)
def test_a_guard_fails_if_it_fails_on_one_line_or_one_merged_cell(formula, on, guess):
    ledger = ledger_for(max_error, formula, on)
    with pytest.raises(GuardsFailed):
        found(ledger, "fold", sign=1, **{guess: units_of(ledger)[-1:]})


def test_only_relu_units_are_assumed_or_peeled():
    ledger = ledger_for(max_error, "relu(x - 1/2) - x", UNIT)
    (unit,) = units_of(ledger)
    for more in (
        {"active": [1]},
        {"active": [unit], "inactive": [unit]},
        {"peel": {"unit": 1, "cases": [None, None]}},
    ):
        with pytest.raises(Rejected, match="not a ReLU unit"):
            found(ledger, "fold", sign=1, **more)


def test_every_failed_guard_taints_what_follows_it():
    ledger = ledger_for(max_error, "relu(relu(relu(x - 1) - 2) - 3)", UNIT)
    circuit, (form,) = ledger.shared(residuals_of)
    units = units_of(ledger)
    assert tainted(circuit, circuit.cone(form), [units[0], units[-1]]) == set(units)
