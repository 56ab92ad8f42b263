"""Units that a step assumes never to switch."""

import pytest
from gmpy2 import mpq
from piecewise.by_hand import found, ledger_for, ticks_of, units_of
from sample_networks import HAIR, UNIT, of_x, square_of

from verify import Box, Network, Reals, inputs, max_error, relu, sup_error
from verify.kernel.errors import Rejected
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.merger import GuardsFailed, tainted


@pytest.mark.parametrize(
    ("on", "held"),
    [
        (Box(x=(1, "inf")), "active"),
        (Box(x=("-inf", 1)), "inactive"),
        (Box(x=("1 - 1e-9", "inf")), None),
        (Box(x=("-inf", "1 + 1e-9")), None),
        (Reals("x"), None),
        (Box(x=(1, 2), y=("-inf", "inf")), "active"),
        (Box(x=(1, 2), y=(0, "inf")), "active"),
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
    graph, (form,) = ledger.shared(polynomial_residuals_of)
    units = units_of(ledger)
    assert tainted(graph, graph.cone(form), [units[0], units[-1]]) == set(units)


def test_two_guards_may_share_a_bound():
    ledger = ledger_for(max_error, "relu(x + 1) + relu(x + 2)", UNIT)
    assert found(ledger, "fold", sign=1, active=units_of(ledger))[1] == 5


@pytest.mark.parametrize("tilt", [5, -5])
@pytest.mark.parametrize("side", ["+", "-"])
def test_a_guard_that_fails_only_on_a_pruned_cell_still_fails(tilt, side):
    formula = f"{tilt}*x + relu(abs(abs(x) - 1/2) {side} x - 1)"
    ledger = ledger_for(max_error, formula, Box(x=(-1, 1)))
    with pytest.raises(GuardsFailed):
        found(ledger, "fold", sign=1, pruned=True, inactive=units_of(ledger)[-1:])


def test_a_remembered_form_does_not_vouch_for_an_assumption():
    (x,) = inputs("x")
    ledger = Ledger(max_error(Network([x], [x, relu(x - 1) + 1]), on=UNIT).problem)
    found(ledger, "fold", sign=1)
    with pytest.raises(GuardsFailed):
        found(ledger, "fold", output=1, sign=1, active=units_of(ledger))


def test_one_run_serves_both_signs():
    ledger = ledger_for(sup_error, "relu(abs(x) - 3) + abs(x)", Box(x=(-1, 2)))
    runs = [ticks_of(ledger, "fold", sign=s, inactive=units_of(ledger)[-1:]) for s in (1, -1)]
    assert runs[0] > runs[1] == 0
    assert list(ledger.uppers.values()) == [2, 0]


def clip(sign, margin):
    """A ledger, and the fields that assume its last unit's sign. That holds if margin >= 0."""
    network = of_x(lambda x: relu(sign * (1 + margin - square_of(x, 6))))
    ledger = Ledger(max_error(network, on=UNIT).problem)
    last = units_of(ledger)[-1:]
    return ledger, {"active" if sign > 0 else "inactive": last, "apart": last, "sign": 1}


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sign_is_shown_apart_once_and_with_few_cells(sign):
    ledger, fields = clip(sign, 0)
    runs = [ticks_of(ledger, "fold", cells=cells, pruned=True, **fields) for cells in (3, 4)]
    assert runs[0] > runs[1]
    assert ledger.upper == max(sign, 0)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sign_that_is_wrong_by_a_hair_is_not_shown_apart(sign):
    ledger, fields = clip(sign, -HAIR)
    for _ in range(2):
        with pytest.raises(GuardsFailed):
            found(ledger, "fold", **fields)


def test_a_sign_that_takes_too_many_cells_is_not_shown():
    ledger = ledger_for(max_error, "relu(abs(abs(x) - 1/2) - 9)", Box(x=(-1, 2)))
    last = units_of(ledger)[-1:]
    with pytest.raises(GuardsFailed, match=f"node {last[0]} "):
        found(ledger, "fold", sign=1, cells=1, inactive=last, apart=last)
