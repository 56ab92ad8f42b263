"""The rule `fold`: which cells merge, and what is remembered of them."""

from unittest.mock import Mock

import pytest
from gmpy2 import mpq
from piecewise.by_hand import RAY, found, ledger_for, require_truth, step, teeth
from sample_networks import SQUARE, UNIT, square

from verify import (
    Box,
    Network,
    Reals,
    derivative_error,
    inputs,
    l1_error,
    l2_error,
    linear_pieces,
    lipschitz,
    max_error,
    min_error,
    relu,
    sobolev_error,
    sup_error,
)
from verify.kernel.balls import INFINITY
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.merging import TooManyCells
from verify.kernel.piecewise.polytope import split
from verify.kernel.piecewise.tallies import Extremes, LooseTallies, traced
from verify.kernel.witness import witness_step

# Cells merge in these, with constants and tilts of both signs.
MERGING = [
    (teeth(["-1/4", "-1/16", "-1/64", "-1/256"], 1), "x^2"),
    (teeth(["-1/4", "-1/16", "1/3", "-1/5"], 2), "x^2 + x + 5"),
    (teeth([3, -1, "1/2", 1], 1), "x^2 - 9"),
    (teeth([0, 0, 1, "-1/3"], -3), "-4"),
    (teeth([-1, 2, 0, 1], "1/3"), "1"),
    (teeth([0, "1/9", "1/9", "1/9"], -1), "50"),
    (teeth([0, 0, "1/9"], 0), "x*abs(abs(x - 1/2) - 1/4)"),
    (teeth([0, 0, "1/9"], 0), "-x*abs(abs(abs(x - 1/2) - 1/4) - 1/8)"),
]


@pytest.mark.parametrize(("network", "target"), MERGING)
@pytest.mark.parametrize("signs", [(1, -1), (-1, 1)])
def test_merged_cells_give_each_side_of_the_unmerged_ones(network, target, signs):
    problem = sup_error(network, target, on=UNIT).problem
    plain, sharp, loose = (Ledger(problem) for _ in range(3))
    for sign in signs:
        (truth,) = plain.apply(step("pieces", sign=sign)).uppers.values()
        (side,) = sharp.apply(step("fold", sign=sign)).notes
        assert side.lower == side.upper == truth
        assert loose.apply(step("fold", sign=sign, loose=True)).notes[0].upper >= truth
        point = traced(side.peak.tag, side.peak.row, 1)
        assert Ledger(problem).apply(witness_step(point)).lower == abs(truth)


@pytest.mark.parametrize(("network", "target"), MERGING)
@pytest.mark.parametrize(
    ("measure", "rule"),
    [
        (l1_error, "integral"),
        (l2_error, "integral"),
        (lipschitz, "slopes"),
        (sobolev_error, "slopes"),
    ],
)
def test_merged_cells_give_the_norm_of_the_unmerged_ones(
    network, target, measure, rule, monkeypatch
):
    problem = measure(network, target, on=UNIT).problem
    merged = found(Ledger(problem), rule, **({"equal": True} if measure is l1_error else {}))
    monkeypatch.setattr("verify.kernel.piecewise.fold._BATCH", 5)
    monkeypatch.setattr(
        "verify.kernel.piecewise.merging.Merger.add",
        lambda self, *state: self._states.append(state),
    )
    lower, upper = found(Ledger(problem), rule)
    assert max(lower, merged[0]) <= min(upper, merged[1]) < min(lower, merged[0]) + mpq(1, 10**4)


@pytest.mark.parametrize("tilt", [3, -3])
@pytest.mark.parametrize("centre", [2, -2])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_loose_merge_keeps_the_range_of_the_tilt(tilt, centre, sign):
    formula = f"{tilt}*x + abs(abs(x - ({centre})) - 1/2)"
    ledger = ledger_for(sup_error, formula, Box(x=(centre - 1, centre + 1)))
    (truth,) = ledger.apply(step("pieces", sign=sign)).uppers.values()
    assert truth <= ledger.apply(step("fold", sign=sign, loose=True)).notes[0].upper <= truth + 3


@pytest.mark.parametrize(("left", "right"), [(1, 3), (3, 1)])
def test_cells_with_other_live_values_do_not_merge(left, right):
    ledger = ledger_for(max_error, f"relu({left}*relu(-x) + {right}*relu(x) - 2)", Box(x=(-1, 1)))
    assert found(ledger, "fold", sign=1, lower=True) == (1, 1)


def test_a_remembered_side_serves_only_the_very_same_form():
    (x,) = inputs("x")
    network = Network([x], [scale * (relu(x) - 3 * relu(-x)) for scale in (1, 2, -2)])
    ledger = Ledger(sup_error(network, on=Box(x=(-1, 1))).problem)
    for output, sign in ledger.problem.sides:
        ledger.apply(step("fold", output=output, sign=sign))
    assert list(ledger.uppers.values()) == [1, 3, 2, 6, 6, 2]


def test_a_loose_tally_widens_outwards_at_both_ends():
    assert LooseTallies().widened(Extremes(mpq(1), mpq(2)), [mpq(5), mpq(-3)])[:2] == (-2, 7)


def test_the_cells_of_a_parabola_merge():
    ledger = Ledger(max_error(square(8), "x^2", on=UNIT).problem)
    assert found(ledger, "fold", sign=1, cells=4)[1] == mpq(1, 4**9)


def test_cells_merge_across_a_constant():
    ledger = Ledger(max_error(teeth([0] * 7 + [1], 1), on=UNIT).problem)
    assert found(ledger, "fold", sign=1, cells=4)[1] == 2 - mpq(1, 256)


def test_a_threshold_does_not_shift_a_direction():
    assert found(ledger_for(max_error, "relu(x - 1) - x/2", RAY), "fold", sign=1)[1] == INFINITY


@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("abs(abs(x) - 1) - abs(x)", Reals("x")),
        ("min(abs(x - y), 1) - relu(1 - abs(y))", Reals("x y")),
        ("abs(abs(x) - 1/2) + y*relu(x)", Box(x=(-1, 1), y=(0, 1))),
        ("abs(abs(x) - 1/2) + y", Box(x=(-1, 1), y=(0, 2)).where("y <= 2 - x")),
        ("abs(abs(x) - 1/2) - 3*relu(x)*(1 - x)", Box(x=(-1, 1))),
        ("abs(abs(x) - 1/2) - 9*relu(x)*(1 - x)*(2*x - 1)", Box(x=(-1, 1))),
        ("abs(abs(x) - 1/2)*(x + 3) + (x + y)*(2*x + 2*y)", Box(x=(-1, 1), y=(0, 1))),
        ("(x + 1)^2 - x^2 - 2*x + abs(x)", Box(x=(-1, 2))),
        ("(x^2 + x + 1)*(x - 1) + 7", Box(x=(-1, 2))),
        ("5", UNIT),
    ],
)
def test_folds_agree_with_enumeration(formula, on, pruned):
    for measure in (max_error, min_error, sup_error):
        require_truth(ledger_for(measure, formula, on), "fold", pruned=pruned)


@pytest.mark.parametrize(
    ("measure", "extra", "rule"),
    [
        (max_error, "(x - 1/2)^4", "fold"),
        (l2_error, "x^3", "integral"),
        (lipschitz, "3*x", "slopes"),
        (derivative_error, "3*x", "slopes"),
        (linear_pieces, "3*x", "kinks"),
    ],
)
def test_mirror_images_become_one_cell(measure, extra, rule):
    require_truth(ledger_for(measure, f"abs(abs(x - 1/2) - 1/4) + {extra}", UNIT), rule, cells=1)


def test_tilted_mirror_images_become_one_cell_in_two_inputs():
    ledger = ledger_for(lipschitz, "abs(abs(x - 1/2) - 1/4) + 3*x + y", SQUARE)
    require_truth(ledger, "slopes", cells=1)


def test_the_limit_on_cells_counts_bounded_and_unbounded_ones():
    formula = "abs(abs(x) - 1/2) + abs(x - 1)"  # two rays and [0, 1] leave the first stage
    assert found(ledger_for(min_error, formula, Reals("x")), "fold", sign=-1, cells=3)[1] == -0.5
    with pytest.raises(TooManyCells):
        found(ledger_for(min_error, formula, Reals("x")), "fold", sign=-1, cells=2)


def test_a_wide_layer_is_given_up_before_all_its_cells_are_listed(monkeypatch):
    monkeypatch.setattr("verify.kernel.piecewise.fold.split", spy := Mock(wraps=split))
    formula = " + ".join(f"relu(x - {k})" for k in range(80))
    with pytest.raises(TooManyCells):
        found(ledger_for(max_error, formula, Box(x=(-1, 99))), "fold", sign=1, cells=7)
    assert spy.call_count < 70 * 70 / 2


def test_a_curved_value_that_is_carried_by_a_pair_of_units_folds():
    ledger = ledger_for(max_error, "(relu(x^2 + x) - relu(-x^2 - x))*x", Box(x=(-2, 0)))
    assert found(ledger, "fold", sign=1, lower=True) == (mpq(4, 27), mpq(4, 27))


def test_a_loose_run_does_not_serve_a_sharp_step():
    ledger = ledger_for(max_error, "3*x + abs(abs(x) - 1/2) - 5*relu(abs(x) - 1/2)", Box(x=(-1, 1)))
    assert found(ledger, "fold", sign=1, loose=True)[1] > mpq(3, 2)
    assert found(ledger, "fold", sign=1, lower=True) == (1.5, 1.5)


def test_a_fold_encloses_an_irrational_supremum():
    lower, upper = found(ledger_for(max_error, "x - x^3", UNIT), "fold", sign=1, lower=True)
    assert lower**2 < mpq(4, 27) < upper**2


@pytest.mark.parametrize("x", ["x", "(-x)"])
def test_a_cell_that_is_higher_only_in_its_middle_is_not_pruned(x):
    formula = f"abs(abs(x) - 1/2) + 9*relu({x})*(1 - {x}) - {x}/9"
    require_truth(ledger_for(max_error, formula, Box(x=(-1, 1))), "fold", pruned=True)


@pytest.mark.parametrize("x", ["x", "(-x)"])
@pytest.mark.parametrize(
    "future",
    ["9*relu(max({x}, -2*{x}) - 3/2)", "9*relu(relu(-{x}) - 1/2) - relu(relu({x}) - 1/2)"],
)
def test_a_higher_host_does_not_cover_live_values_that_it_lacks(x, future, monkeypatch):
    monkeypatch.setattr("verify.kernel.piecewise.merging._MOST_HOSTS", 1)
    ledger = ledger_for(max_error, f"{x} + {future.format(x=x)}", Box(x=(-1, 1)))
    require_truth(ledger, "fold", pruned=True)
