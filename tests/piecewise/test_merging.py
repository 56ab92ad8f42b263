"""The rule `fold`: which cells merge, and what is remembered of them."""

import pytest
from gmpy2 import mpq
from piecewise.by_hand import RAY, found, ledger_for, require_truth, step, teeth
from sample_networks import UNIT, square

from verify import (
    Box,
    Network,
    Reals,
    inputs,
    l1_error,
    l2_error,
    lipschitz,
    max_error,
    min_error,
    relu,
    sobolev_error,
    sup_error,
)
from verify.kernel.balls import INFINITY
from verify.kernel.ledger import Ledger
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
    for measure in (max_error, min_error):
        require_truth(ledger_for(measure, formula, on), "fold", pruned=pruned)
