"""Near misses for the piecewise rules, with steps applied by hand so that no search hides them."""

from fractions import Fraction

import pytest
from flint import fmpq_poly
from gmpy2 import mpq
from sample_networks import SQUARE, UNIT, of_x, of_xy, square, tooth

from verify import (
    Box,
    Network,
    Reals,
    derivative_variation,
    inputs,
    l1_error,
    l2_error,
    linear_pieces,
    lipschitz,
    max_error,
    relu,
    sobolev_error,
    sup_error,
)
from verify.kernel.balls import BALLS, INFINITY, RATIONALS
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.parser import parse_constant
from verify.kernel.piecewise import integrals
from verify.kernel.piecewise.circuit import Relu, residuals_of
from verify.kernel.piecewise.extrema import Supremum
from verify.kernel.piecewise.fold import Extremes, LooseTallies, traced
from verify.kernel.piecewise.integrals import Moments, MomentTallies
from verify.kernel.piecewise.peel import GuardsFailed, tainted
from verify.kernel.piecewise.pieces import pieces_of
from verify.kernel.piecewise.polytope import cells_of, intervals_of, keep, simplices, whole_space
from verify.kernel.piecewise.slopes import _Congruent
from verify.kernel.reals import compare
from verify.kernel.region import Part, Region, Span
from verify.kernel.witness import witness_step

BLANK = {1: of_x(lambda x: 0), 2: of_xy(lambda x, y: 0)}
RAY, QUADRANT = Box(x=(0, "inf")), Box(x=(0, "inf"), y=(0, "inf"))


def step(rule, **more):
    return {"rule": rule, "output": 0, "digits": 6, **more}


def ledger_for(measure, formula, on):
    """The residual is `formula`."""
    return Ledger(measure(BLANK[2 if "y" in formula else 1], f"-({formula})", on=on).problem)


def found(ledger, rule, **more):
    ledger.apply(step(rule, **more))
    return ledger.lower, ledger.upper


def require_narrow(lower, upper, value):
    if value == "inf":
        assert lower == upper == INFINITY
    else:
        truth = parse_constant(value)
        assert compare(lower, truth) <= 0 <= compare(upper, truth)
        assert upper - lower < mpq(1, 10**4)


def units_of(ledger):
    nodes = ledger.shared(residuals_of).circuit.nodes
    return [index for index, node in enumerate(nodes) if isinstance(node, Relu)]


def supremum(formula, on, offset):
    ledger = ledger_for(max_error, formula, on)
    circuit, (form,) = ledger.shared(residuals_of)
    result, start = Supremum(6, ledger.tick), cells_of(ledger.problem.region)
    for cell, polynomial in pieces_of(circuit, form, start, ledger.tick):
        result.add(cell, polynomial, mpq(offset))
    return result.finish()


@pytest.mark.parametrize("offset", [-7, 7])
@pytest.mark.parametrize(
    ("formula", "on", "value"),
    [
        ("x/9", RAY, "inf"),
        ("x^2/9 - x", RAY, "inf"),
        ("x^3/9 - x^2", RAY, "inf"),
        ("x - x^2 - 9", UNIT, "-35/4"),
        ("-abs(y - 1/2)", Box(x=(0, 0), y=(0, 1)), "0"),
        ("relu(x + 2*y - 1) - relu(x + y - 1)", SQUARE, "1"),
        ("min(x, 1 - x)", UNIT, "1/2"),
        ("x - x^2", RAY, "1/4"),
        ("x*y/9 - x - y", QUADRANT, "inf"),
        ("x - x^3", UNIT, "2/sqrt(27)"),
        ("3*x - x^3", RAY, "2"),
        ("x*y*(1 - x - y)", SQUARE, "1/27"),
        ("x^2*y*(1 - x - y)", SQUARE, "1/64"),
        ("1 - x^3 - y^3", QUADRANT, "1"),
    ],
)
def test_a_merged_constant_shifts_the_supremum(formula, on, value, offset):
    result = supremum(formula, on, offset)
    require_narrow(result.lower - offset, result.upper - offset, value)
    assert (BALLS in result.trusts) == ("sqrt" in value)


@pytest.mark.parametrize("offset", [-7, 7])
def test_a_bump_between_the_rays_that_are_tried_is_not_missed(offset):
    with pytest.raises(Inapplicable, match="unbounded"):
        supremum("x*y*(1 - x - y)", QUADRANT, offset)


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


def test_a_constant_reaches_a_step_through_the_circuit():
    circuit = ledger_for(max_error, "x", UNIT).shared(residuals_of).circuit
    steps = [circuit.step(circuit.rational(mpq(k, 2))) for k in (-1, 0, 1)]
    assert steps == [circuit.rational(mpq(k)) for k in (0, 1, 1)]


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


def teeth(weights, tilt):
    def build(x):
        t, total = x, tilt * x
        for weight in weights:
            t = tooth(t)
            total = total + Fraction(weight) * t
        return total

    return of_x(build)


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
        "verify.kernel.piecewise.fold._Merger.add", lambda self, *state: self._states.append(state)
    )
    lower, upper = found(Ledger(problem), rule)
    assert max(lower, merged[0]) <= min(upper, merged[1]) < min(lower, merged[0]) + mpq(1, 10**4)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_steepest_point_is_traced_back_through_merges(sign):
    network = teeth([sign, 1, 1], 1)
    ledger = Ledger(lipschitz(network, on=UNIT).problem)
    assert found(ledger, "slopes") == (15, 15)
    (x,), h = ledger.witness, mpq(1, 2**20)
    problem = max_error(network, on=UNIT).problem
    left, right = (Ledger(problem).apply(witness_step((x + d,))).lower for d in (-h, h))
    assert abs(right - left) == 2 * h * 15


@pytest.mark.parametrize(
    ("measure", "formula", "balls"),
    [(l1_error, "x", False), (l1_error, "x^3", True), (l2_error, "x", True)],
)
def test_roots_and_high_degrees_own_up_to_balls(measure, formula, balls):
    trusts = ledger_for(measure, formula, UNIT).apply(step("integral")).trusts
    assert trusts == ((RATIONALS, BALLS) if balls else (RATIONALS,))


def test_a_line_is_cut_where_the_function_vanishes():
    assert keep(whole_space(1), [mpq(-1), mpq(3)]).rows[0] == [1, mpq(1, 3)]


@pytest.mark.parametrize(("on", "count"), [(SQUARE, 2), (Box(x=(0, 1), y=(0, 1), z=(0, "inf")), 2)])
def test_simplices_have_full_dimension_and_use_every_generator(on, count):
    (cell,) = cells_of(on.region)
    parts = list(simplices(cell))
    assert [len(part) for part in parts] == [cell.dimension + 1] * count
    assert set().union(*parts) == set(range(len(cell.rows)))


@pytest.mark.parametrize("order", [1, -1])
def test_simplices_cover_the_far_side_of_an_unbounded_cell(order):
    cell = keep(*cells_of(QUADRANT.region), [mpq(-1), mpq(1), mpq(1)])
    cell = cell._replace(rows=cell.rows[::order], masks=cell.masks[::order])
    assert [len(part) for part in simplices(cell)] == [3, 3]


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


@pytest.mark.parametrize("shift", [mpq(-3), mpq(3)])
def test_merged_moments_keep_the_range_of_their_constants(shift):
    frame = cells_of(UNIT.region)[0].rows
    tally = MomentTallies(equal_constants=False).merged(Moments(), Moments(), shift, frame, frame)
    assert tally == (2, shift, 9, min(shift, 0), max(shift, 0))


def test_the_steepest_point_of_a_curve_is_at_its_end():
    ledger = ledger_for(lipschitz, "x^2", UNIT)
    assert (found(ledger, "slopes"), ledger.witness) == ((2, 2), (1,))


def test_an_unbounded_function_is_followed_from_a_vertex_along_a_ray():
    peak = supremum("x/9", RAY, 0).peak
    assert (peak.row, peak.direction) == ([1, 0], [0, 1])


def test_a_loose_tally_widens_outwards_at_both_ends():
    assert LooseTallies().widened(Extremes(mpq(1), mpq(2)), [mpq(5), mpq(-3)])[:2] == (-2, 7)


def test_the_cells_of_a_parabola_merge():
    ledger = Ledger(max_error(square(8), "x^2", on=UNIT).problem)
    assert found(ledger, "fold", sign=1, cells=4)[1] == mpq(1, 4**9)


def test_merged_cells_on_either_side_of_zero_have_no_common_sign():
    (cell,), tally = cells_of(UNIT.region), Moments(low=mpq(-1, 2))
    with pytest.raises(integrals.SignUnknown):
        integrals._absolute(cell, {(1,): mpq(1)}, tally, 6, lambda: None)


def test_roots_that_may_be_out_of_order_give_no_variation(monkeypatch):
    overlapping = [(None, mpq(k, 5), mpq(k + 2, 5)) for k in (1, 2)]
    monkeypatch.setattr(integrals, "real_roots", lambda _: overlapping)
    with pytest.raises(Inapplicable, match="too close"):
        integrals.variation_on_unit_interval(fmpq_poly([0, 1]), 6)


def test_an_enclosed_slope_is_not_given_as_exact():
    ledger = ledger_for(lipschitz, "x^2 - x^5", Box(x=(0, "3/5")))
    lower, upper = found(ledger, "slopes")
    assert (ledger.exact, lower < upper) == (None, True)


@pytest.mark.parametrize("euclidean", [True, False])
def test_slopes_merge_under_a_reflection_but_not_under_a_stretch(euclidean):
    tallies = _Congruent(2, euclidean=euclidean)
    plain, reflected, stretched = (
        tallies.likeness([[1, 0, 0], [1, x, 1]], mpq(0)) for x in (1, -1, 2)
    )
    assert plain == reflected != stretched


def test_rays_swallow_the_intervals_that_they_hold():
    spans = [(None, mpq(-1)), (mpq(-3), mpq(-2)), (mpq(1), None), (mpq(2), mpq(3))]
    region = Region(("x",), tuple(Part((Span(*span),)) for span in spans))
    assert [cell.rows for cell in intervals_of(region)] == [[[1, -1], [0, -1]], [[1, 1], [0, 1]]]
