"""Near misses for what the piecewise rules are made of: roots, linear algebra and merges."""

import pytest
from flint import fmpq_poly
from gmpy2 import mpq
from piecewise.test_near_misses import RAY, found, ledger_for, step, teeth, units_of
from sample_networks import SQUARE, UNIT

from verify import Box, Reals, linear_pieces, lipschitz, max_error
from verify.kernel.balls import BALLS, INFINITY
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.extrema import Supremum, real_roots
from verify.kernel.piecewise.fold import Extremes
from verify.kernel.piecewise.peel import GuardsFailed
from verify.kernel.piecewise.polytope import Cell, independent, intervals_of, solve_linear
from verify.kernel.piecewise.slopes import _Tilted
from verify.kernel.piecewise.stages import Program
from verify.kernel.region import Part, Region, Span


def rows(*entries):
    return [list(map(mpq, row)) for row in entries]


@pytest.mark.parametrize(("a", "b", "c", "count"), [(5, 11, 5, 2), (1, 3, 3, 0)])
def test_a_quadratic_changes_sign_across_each_root(a, b, c, count):
    roots = [ends for _, *ends in real_roots(fmpq_poly([c, b, a]))]
    signs = [{a * x * x + b * x + c > 0 for x in ends} for ends in roots]
    assert signs == [{False, True}] * count


def test_a_ray_may_come_before_its_vertex():
    supremum = Supremum(6, lambda: None)
    supremum.add(Cell(rows((0, 1), (1, 0)), [1, 2], 1), {(1,): mpq(1), (1, 1): mpq(-1)})
    assert supremum.finish().upper == mpq(1, 4)


def test_linear_algebra():
    assert independent(rows((1, 2), (3, 6), (0, 1)), 2) == [0, 2]
    assert solve_linear(rows((1, 1), (0, 2)), rows((1, 3), (2, 0))) == [[1, 1], [2, -1]]


def test_intervals_that_touch_are_one():
    parts = tuple(Part((Span(mpq(k), mpq(k + 1)),)) for k in (0, 1))
    assert len(intervals_of(Region(("x",), parts))) == 1


def test_a_threshold_does_not_shift_a_direction():
    assert found(ledger_for(max_error, "relu(x - 1) - x/2", RAY), "fold", sign=1)[1] == INFINITY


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


def test_cells_merge_across_a_constant():
    ledger = Ledger(max_error(teeth([0] * 7 + [1], 1), on=UNIT).problem)
    assert found(ledger, "fold", sign=1, cells=4)[1] == 2 - mpq(1, 256)


def test_joints_with_other_futures_are_counted_apart():
    formula = "relu(relu(abs(abs(x) - 1) - 1/2) - 1/4)"
    assert found(ledger_for(linear_pieces, formula, Box(x=(-2, 2))), "kinks") == (6, 6)


@pytest.mark.parametrize(("end", "tilts"), [(4, (-1, 2)), (2, (-2, 1))])
def test_only_a_reflection_turns_the_tilts_round(end, tilts):
    tallies, other = _Tilted(1, euclidean=True), Extremes(mpq(-1), mpq(2))
    tallies.program = Program([], 1, 2, {}, 0)
    frames = rows((1, 0), (1, 1)), rows((1, 3), (1, end))
    assert tallies.merged(Extremes(), other, mpq(0), *frames)[:2] == tilts


def test_slopes_along_a_ray_and_irrational_slopes():
    assert found(ledger_for(lipschitz, "2*x + 5", RAY), "slopes") == (2, 2)
    finding = ledger_for(lipschitz, "x + y", SQUARE).apply(step("slopes"))
    assert finding.lower**2 < 2 < max(finding.uppers.values()) ** 2
    assert BALLS in finding.trusts
