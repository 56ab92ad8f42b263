"""The rule `kinks`."""

from dataclasses import replace

import pytest
from piecewise.by_hand import found, ledger_for, require_truth, step, teeth
from sample_networks import SQUARE, UNIT

from verify import Box, Reals, derivative_variation, linear_pieces, max_error
from verify.kernel.balls import BALLS
from verify.kernel.errors import Inapplicable
from verify.kernel.ledger import Ledger


def test_joints_with_other_futures_are_counted_apart():
    formula = "relu(relu(abs(abs(x) - 1) - 1/2) - 1/4)"
    assert found(ledger_for(linear_pieces, formula, Box(x=(-2, 2))), "kinks") == (6, 6)


@pytest.mark.parametrize("measure", [linear_pieces, derivative_variation])
@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("2*x", UNIT),
        ("abs(3*x - 1)", Box(x=(-2, 5))),
        ("abs(x - 1) + abs(x - 3) + abs(x + 9)", Box(x=(1, 3))),
        ("abs(x - 1) + abs(x - 5/4)/3", Box(x=(1, "3/2"))),
        ("abs(x + 2) - 3*abs(x - 5)", Reals("x")),
        ("abs(abs(x + 2) - 3) + relu(-7 - x)", Reals("x")),
        ("abs(abs(x) - 3) + relu(x - 9)", Box(x=("-inf", 4))),
        ("abs(x) + abs(x - 4)", Box(x=(-1, 1)) | Box(x=(2, 2)) | Box(x=(3, "inf"))),
        ("relu(1/2 - abs(x - 1)) + relu(abs(x - 1) - 1/2)/3", Box(x=(-3, 3))),
        ("relu(relu(x) - relu(-x)/2) - relu(x)", Box(x=(-1, 1))),
        ("relu(relu(x - 1) - 3*relu(1 - x) + relu(x - 2))", Box(x=(-1, 3))),
        ("relu(relu(x) + 3*relu(x - 1) - 1) + relu(2 - relu(x))", Box(x=(-1, 3))),
        ("relu(1 - abs(abs(x) - 1)) - abs(x)", Box(x=(-3, 3))),
        ("abs(abs(abs(x) - 2) - 1) + 3*relu(x - 2) - relu(-x - 2)", Box(x=(-4, 4))),
        ("abs(max(x, -2*x) - 1) + abs(abs(max(x, -2*x) - 1) - 1/2)", Box(x=(-1, 2))),
        ("relu(x)*relu(-x) + abs(x - 1/2)", Box(x=(-1, 1))),
    ],
)
def test_kinks_agree_with_enumeration(measure, formula, on):
    require_truth(ledger_for(measure, formula, on), "kinks")


@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("x^2", Box(x=(1, 4))),
        ("x*abs(x - 1)", Box(x=(-2, 4))),
        ("x^2*abs(x - 1) + relu(x - 2)", Box(x=(0, 3))),
        ("relu(x)*relu(1 - x)", Reals("x")),
        ("relu(x)*relu(x - 1) - x^2*0", Box(x=("-inf", 3))),
        ("relu(-x)^2", Reals("x")),
        ("relu(x)*relu(1 - x) + x", Reals("x")),
        ("x^2 + abs(abs(abs(x) - 2) - 1)", Box(x=(-4, 4))),
        ("abs(abs(abs(x) - 2) - 1) + (abs(x) - 1)^3", Box(x=(-4, 4))),
        (
            "(abs(abs(x) - 2) - 1)^4 - (abs(abs(x) - 2) - 1)^2 + abs(abs(abs(x) - 2) - 1)",
            Box(x=(-4, 4)),
        ),
    ],
)
def test_the_variation_of_curved_pieces_agrees_with_enumeration(formula, on):
    require_truth(ledger_for(derivative_variation, formula, on), "kinks")


def test_teeth_merge_whatever_their_tilt():
    ledger = Ledger(linear_pieces(teeth([1] * 30, "1/3"), on=UNIT).problem)
    assert found(ledger, "kinks", cells=4) == (2**30, 2**30)


@pytest.mark.parametrize(("formula", "balls"), [("x^2", False), ("x^4 - x^2", True)])
def test_an_enclosed_variation_owns_up_to_balls(formula, balls):
    assert (
        BALLS in ledger_for(derivative_variation, formula, UNIT).apply(step("kinks")).trusts
    ) == balls


def test_kinks_in_two_inputs_are_declined():
    problem = replace(ledger_for(max_error, "abs(y - 1/2)", SQUARE).problem, norm="pieces")
    with pytest.raises(Inapplicable, match="one input"):
        found(Ledger(problem), "kinks")
