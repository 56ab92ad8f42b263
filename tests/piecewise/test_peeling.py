"""Units that a fold takes off its objective first."""

import pytest
from gmpy2 import mpq
from piecewise.by_hand import found, ledger_for, units_of

from verify import Box, max_error
from verify.kernel.balls import INFINITY
from verify.kernel.errors import InputError, Rejected

WIDE = Box(x=(-1, 3))


def peeled(formula, tree, **more):
    """The bounds, with the last unit peeled."""
    ledger = ledger_for(max_error, formula, WIDE)
    return found(ledger, "fold", sign=1, peel={"unit": units_of(ledger)[-1], **tree}, **more)


@pytest.mark.parametrize(
    ("formula", "upper"),
    [
        ("2*relu(x - 1) - x", 1),
        ("relu(x - 1) - x/9", mpq(5, 3)),
        ("relu(x - 1) - 2*x", 2),
        ("x - 2*relu(x - 1)", 3),
    ],
)
def test_cases_give_the_larger_of_both_but_no_lower_bound(formula, upper):
    assert peeled(formula, {"cases": [None, None]}, lower=True) == (-INFINITY, upper)


@pytest.mark.parametrize(("slope", "upper"), [(0, mpq(3, 2)), ("1/2", mpq(1, 2)), (1, mpq(3, 2))])
def test_a_slope_bounds_a_unit_of_negative_weight(slope, upper):
    assert peeled("x/2 - relu(x - 1)", {"slope": slope, "then": None})[1] == upper


@pytest.mark.parametrize(
    ("weight", "slope"), [(-1, "-1e-9"), (-1, "1 + 1e-9"), ("1e-9", 1), (0, 1)]
)
def test_any_other_slope_or_weight_is_rejected(weight, slope):
    with pytest.raises(Rejected, match="negative weight and a slope"):
        peeled(f"x + ({weight})*relu(x - 1)", {"slope": slope, "then": None})


def test_a_unit_that_the_objective_does_not_hold_has_no_cases():
    with pytest.raises(Rejected, match="not a ReLU unit of the objective"):
        peeled("x + relu(x) - relu(x)", {"cases": [None, None]})


@pytest.mark.parametrize(
    "tree",
    [
        {"cases": [None]},
        {"cases": [None] * 3},
        {"unit": 3, "cases": [None] * 2},
        {"unit": -1, "cases": [None] * 2},
        {"slope": 0},
        {"cases": [None, 7]},
    ],
)
def test_a_damaged_tree_is_an_error(tree):
    with pytest.raises(InputError, match="peel"):
        peeled("relu(x)", tree)


def test_the_limit_on_peeled_units():
    ledger = ledger_for(max_error, " ".join(f"- relu(x - {k})" for k in range(33)), WIDE)
    trees = [None]
    for unit in units_of(ledger):
        trees.append({"unit": unit, "slope": 0, "then": trees[-1]})
    assert found(ledger, "fold", sign=1, peel=trees[32])[1] == 0
    with pytest.raises(Rejected, match="more than 32"):
        found(ledger, "fold", sign=1, peel=trees[33])


@pytest.mark.parametrize("more", [{}, {"lower": "yes"}, {"lower": True, "loose": True}])
def test_only_a_sharp_fold_gives_a_lower_bound_and_only_if_asked(more):
    assert found(ledger_for(max_error, "abs(x)", WIDE), "fold", sign=1, **more) == (-INFINITY, 3)
