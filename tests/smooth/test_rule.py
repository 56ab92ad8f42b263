"""The rule `taylor` on steps written by hand, and on damaged ones."""

from collections.abc import Mapping
from contextlib import suppress

import pytest
from flint import arb, arb_poly
from gmpy2 import mpq
from smooth.first_cells import just_around, last_named

from verify import Box, Network, activate, inputs
from verify.api.measures.quantities import measure
from verify.kernel.balls import precision
from verify.kernel.certificate import replay_steps
from verify.kernel.errors import InternalError, Rejected
from verify.kernel.graph import Graph
from verify.kernel.ledger import Ledger
from verify.kernel.problem import Problem
from verify.kernel.smooth import rule
from verify.kernel.smooth.cells import Move
from verify.kernel.verdict import Goal

x, y = inputs("x y")
TANH, UNIT = Network([x], [activate("tanh", x)]), Box(x=(0, 1))
MOVES = [["split", 1, "1/2"], ["model", 0, 12], ["end"], ["model", 0, 12], ["end"]]


def replay(moves, bound=1, target="0", norm="max", on=UNIT, network=TANH, **fields):
    problem = measure(norm, network, target, on, None).problem
    step = {"rule": "taylor", "bits": 64, "moves": moves, **fields}
    return replay_steps(problem, Goal("<=", mpq(bound)), [step], lambda: None)


def test_a_step_proves_what_it_shows_and_no_more():
    assert replay(MOVES, "77/100").status == "proved"
    assert replay(MOVES, "76/100").status == "undecided"


@pytest.mark.parametrize("order", [1, -1])
def test_a_step_shows_the_same_whatever_came_before(order):
    problem = measure("max", TANH, "0", UNIT, None).problem
    endings = [[["end"]], [["split", 1, "1/2"], ["end"], ["end"]]][::order]
    steps = [{"rule": "taylor", "bits": 64, "moves": [["model", 0, 12], *e]} for e in endings]
    ledger = Ledger(problem)
    for step in steps * 2:
        uppers = ledger.apply(step).uppers
        assert uppers == Ledger(problem).apply(step).uppers
        assert mpq(76, 100) < uppers[0, 1] < mpq(77, 100)


def test_a_cell_without_models_bounds_nothing():
    assert replay([["split", 1, "1/2"], ["model", 0, 12], ["end"], ["end"]]).status == "undecided"
    assert replay(MOVES, 100, target="abs(x)").status == "undecided"


@pytest.mark.parametrize("target", ["0*log(x)", "x/x", "sqrt(x - 1/2) - sqrt(x - 1/2)"])
def test_a_target_is_not_bounded_where_it_is_undefined(target):
    moves = [["model", 0, 4], ["model", 1, 4], ["ranges"], ["end"]]
    assert replay(moves, 100, target).status == "undecided"
    assert replay(moves, 100, target, on=Box(x=(1, 2))).status == "proved"


def test_the_point_of_a_jump_is_a_case_of_its_own():
    network = Network([x], [activate("heaviside", x) + activate("heaviside", -x)])
    moves = [["cases", 1, "0"], *[["ranges"], ["end"]] * 3]
    assert replay(moves, on=Box(x=(-1, 1)), network=network).upper == 2


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        (MOVES[:3], "unvisited"),
        ([], "unvisited"),
        ([*MOVES, ["end"]], "no cell left"),
        ([["split", 9, "0"]], "from 1 to 2"),
        ([["edge", 2, 1]], "from 1 to 1"),
        ([["edge", 1, 0]], "1 or -1"),
        ([["split", 1, "pi"]], "rational"),
        ([["split", 0]], "3 entries"),
        ([["model", 2, 4]], "from 0 to 1"),
        ([["model", 0, 10**9]], "from 1 to 1024"),
        ([["trust"]], "is not one of"),
        ([[]], "is not one of"),
        (["end"], "expected a list"),
        ("end", "expected a list"),
    ],
)
def test_damaged_moves_are_rejected(moves, message):
    with pytest.raises(Rejected, match=message):
        replay(moves)


@pytest.mark.parametrize("fields", [{"bits": 1}, {"bits": 10**9}, {"upper": "0"}, {"probe": []}])
def test_damaged_fields_are_rejected(fields):
    with pytest.raises(Rejected):
        replay(MOVES, **fields)


def test_no_model_is_made_on_an_unbounded_cell():
    with pytest.raises(Rejected, match="bounded cell"):
        replay([["model", 0, 4], ["end"]], on=Box(x=(0, "inf")))


@pytest.mark.parametrize("side", [["-1/1000000000000", "1/100"], ["1/2", "1/2"], ["1", "0"]])
def test_a_probe_must_be_a_box_inside_the_domain(side):
    assert replay(MOVES, "9/10", norm="lipschitz", probe=[["0", "1/100"]]).status == "refuted"
    with pytest.raises(Rejected, match="probe"):
        replay(MOVES, "9/10", norm="lipschitz", probe=[side])


def test_an_integral_is_not_split_into_overlapping_boxes():
    network, square = Network([x, y], [abs(x + y)]), Box(x=(-1, 1), y=(-1, 1))
    with pytest.raises(Rejected, match="inputs only"):
        replay([["split", 3, "0"], ["end"], ["end"]], norm="l1", on=square, network=network)


def test_a_cell_that_a_cut_crosses_adds_nothing_to_the_lower_bound():
    network, half = Network([x, y], [1]), Box(x=(0, 1), y=(0, 1)).where("x <= y")
    moves = [["model", 0, 1], ["model", 1, 1], ["end"]]
    verdict = replay(moves, norm="l1", on=half, network=network)
    assert verdict.lower == 0 and verdict.upper >= mpq(1, 2)


def shown(norm, outputs, on, moves, **fields):
    """The lower and upper bound that a step gives on a norm of `outputs`, which are formulas."""
    network = Network([x, y][: len(on.variables)], [0] * len(outputs))
    verdict = replay(moves, 0, outputs, norm, on, network, **fields)
    return verdict.lower, verdict.upper


BOTH = [["model", 0, 4], ["model", 1, 4], ["end"]]
HALVES = [["split", 1, "1/2"], *BOTH, *BOTH]


@pytest.mark.parametrize(
    ("norm", "outputs", "value"),
    [
        ("l1", ["x", "3*x - 3/2"], "3/4"),
        ("l1", ["3*x - 3/2", "x"], "3/4"),
        ("l1", ["abs(x - 1/2)"], "1/4"),
        ("l2", ["3*x^4/4"], "1/4"),
        ("variation", ["3*x^2"], 6),
        ("variation", ["x^2 + x - 3*abs(x - 1/2)"], 8),
        ("variation", ["x^2 + x + abs(x - 1/2)", "x^2 - x + 3*abs(x - 1/2)"], 8),
        ("variation", ["x^2 + x + 3*abs(x - 1/2)", "x^2 - x + abs(x - 1/2)"], 8),
        ("variation", ["x", "x^2", "x^2 + 3*abs(x - 1/2)"], 8),
    ],
)
def test_an_integral_adds_up_the_cells_and_the_kinks_between_them(norm, outputs, value):
    moves = [[*move[:2], 8] if move[0] == "model" else move for move in HALVES]
    assert just_around(shown(norm, outputs, UNIT, moves), value, value)


def test_the_root_of_an_integral_is_rounded_outward():
    low, high = shown("l2", ["1"], Box(x=(0, 2)), BOTH)
    assert 2 - mpq(1, 2**40) < low**2 < 2 < high**2


@pytest.mark.parametrize("at", ["1/4", "3/4"])
@pytest.mark.parametrize("curve", ["x^3/3", "-x^3/3"])
@pytest.mark.parametrize("kink", [5, -5])
def test_a_variation_allows_for_the_errors_of_the_slopes_at_a_kink(at, curve, kink):
    # At order 1 the slope is uncertain on both sides, and its true value is at the edge of that.
    rough = [["model", 0, 1], ["model", 1, 1], ["end"]]
    moves = [["split", 1, at], *rough, *rough]
    low, high = shown("variation", [f"{curve} + {kink}*abs(x - {at})"], UNIT, moves)
    assert 10 < low <= 11 <= high < 12


@pytest.mark.parametrize("norm", ["l2", "variation"])
def test_a_cell_without_models_leaves_an_integral_unbounded(norm):
    assert shown(norm, ["abs(x - 1/2)"], UNIT, [*HALVES[:4], ["end"]])[1] == float("inf")


def test_a_kink_inside_a_cell_leaves_a_variation_unbounded():
    assert shown("variation", ["abs(x - 1/2)"], UNIT, BOTH) == (0, float("inf"))


HIDDEN_ZERO = "abs(sin(1)^2 + cos(1)^2 - 1)"


@pytest.mark.parametrize("side", [(-1, HIDDEN_ZERO), (f"-{HIDDEN_ZERO}", 1)])
def test_a_kink_at_an_end_that_was_rounded_outward_adds_nothing_to_the_lower_bound(side):
    low, high = shown("variation", ["abs(x)"], Box(x=side), [["split", 1, "0"], *BOTH, *BOTH])
    assert low == 0 and high >= 2


def test_an_output_that_is_zero_does_not_spare_the_others_a_model():
    assert shown("sup", ["0", "x"], UNIT, [["end"]])[1] == float("inf")
    assert shown("sup", ["0", "0"], UNIT, [["end"]])[1] == 0


def test_a_step_lists_the_moves_that_were_made():
    ledger = Ledger(measure("max", TANH, "abs(x^2 - 1/2)", UNIT, None).problem)
    (root,) = roots = ledger.shared(rule.roots_of)(64)
    with precision(64):
        left, right = root.after(Move("split", last_named(root), mpq(1, 2)))
        left.after(Move("model", 1, number=3))
        right.after(Move("ranges"))
    moves = [["split", 3, "1/2"], ["model", 1, 3], ["end"], ["ranges"], ["end"]]
    assert rule.taylor_step(roots, 64) == {"rule": "taylor", "bits": 64, "moves": moves}


@pytest.mark.parametrize(("norm", "value"), [("lipschitz", 5), ("partial", 4), ("w1inf", 9)])
def test_norms_of_derivatives(norm, value):
    probe = [["0", "1/1000000000"], ["0", "1/1000000000"]]
    found = shown(norm, ["9 - 3*x - 4*y"], Box(x=(0, 1), y=(0, 1)), BOTH, probe=probe)
    assert just_around(found, value, value, mpq(1, 10**6))


@pytest.mark.parametrize(
    ("target", "side", "least"),
    [
        ("x^2", ["1/2", "1"], 1),
        ("x^2 - x", ["1/4", "1"], 0),
        ("relu(1/2 - x)", ["0", "1/2"], 1),
        ("relu(x - 1/2)", ["0", "1/2"], 0),
        ("relu(1/2 - x)", ["1/2", "1"], 0),
        ("x - relu(x - 1/2)", ["0", "1/2"], 1),
        ("sqrt(x)", ["0", "1"], 0),
        ("exp(-exp(x + 20))", ["0", "1/1000000000000"], 0),
    ],
)
def test_a_probe_shows_the_least_slope_on_its_interior(target, side, least):
    lower, _ = shown("lipschitz", [target], UNIT, [["end"]], probe=[side])
    assert least - mpq(1, 10**6) < lower <= least


@pytest.mark.parametrize(
    "probe",
    [
        [["1/2", "1"], ["0", "51/100"]],
        [["1/2", "101/100"], ["0", "1/2"]],
        [["1/2", "1"], ["-1/100", "1/2"]],
        [["1/2", "1"], ["1/4", "1/4"]],
        [["1/2", "1"]],
        [["1/2", "1"], ["0", "1/4", "1/2"]],
    ],
)
@pytest.mark.parametrize("cut", ["x >= y", "x/2 >= y/2"])
def test_no_corner_of_a_probe_may_leave_a_cut_domain(probe, cut):
    on, good = Box(x=(0, 1), y=(0, 1)).where(cut), [["1/2", "1"], ["0", "1/2"]]
    assert shown("partial", ["x"], on, [["end"]], probe=good)[0] == 1
    with pytest.raises(Rejected, match="probe"):
        shown("partial", ["x"], on, [["end"]], probe=probe)


def test_a_case_without_points_is_no_error():
    moves = [["split", 5, "0"], *[["ranges"], ["end"]] * 2]
    assert replay(moves, 1, "log(exp(x) - x)", on=Box(x=(1, 3))).status == "proved"


def test_the_number_of_moves_is_limited(monkeypatch):
    monkeypatch.setattr(rule, "MOST_MOVES", len(MOVES))
    assert replay(MOVES).status == "proved"
    with pytest.raises(Rejected, match="at most 5 moves"):
        replay([["ranges"], *MOVES])


@pytest.mark.parametrize("order", [1, 1024])
def test_the_lowest_and_the_highest_order_are_accepted(order):
    assert replay([["model", 0, order], ["end"]], 2, bits=8).status == "proved"
    with pytest.raises(Rejected, match="from 1 to 1024"):
        replay([["model", 0, order + (1 if order > 1 else -1)], ["end"]])


@pytest.mark.parametrize("norm", ["max", "l1"])
def test_no_move_loses_a_bound(norm):
    good = [["model", 0, 12], ["model", 1, 1]]
    first = shown(norm, ["exp(x)"], UNIT, [*good, ["end"]])
    worse = [*good, ["model", 0, 1], ["split", 1, "1/2"], ["end"], ["end"]]
    later = shown(norm, ["exp(x)"], UNIT, worse)
    assert first[0] <= later[0] and later[1] <= first[1] < 2


def spoil(value, seen):
    """Change all that can be reached by public names, but the graph, which is the problem's."""
    if id(value) in seen or isinstance(value, (str, int, float, mpq, arb, Problem, Graph)):
        return
    seen[id(value)] = value
    if isinstance(value, arb_poly):
        value[0] = -99
    elif isinstance(value, (list, tuple, Mapping)):
        for each in list(value.values() if isinstance(value, Mapping) else value):
            spoil(each, seen)
        with suppress(AttributeError, InternalError):
            value.clear()
    elif not callable(value):
        for name in (name for name in dir(value) if name[0] != "_"):
            spoil(getattr(value, name), seen)
            with suppress(AttributeError):
                setattr(value, name, ())


@pytest.mark.parametrize("norm", ["max", "l1"])
def test_nothing_that_the_search_holds_changes_what_a_step_shows(norm):
    ledger = Ledger(measure(norm, TANH, "-abs(x - 1/3)", UNIT, None).problem)
    cells = roots = ledger.shared(rule.roots_of)(64)
    with precision(64):
        for move in (*(Move("model", g, number=6) for g in (0, 1)), Move("split", 1, mpq(1, 2))):
            cells = [child for cell in cells for child in cell.after(move)]
            for cell in cells:
                model = cell.model(cell.prepared.objectives[0].quantity)
                spoil([cell, cell.enclose(), model, cell.slacks(), cell.errors(0)], {})
    step = rule.taylor_step(roots, 64)
    assert len(step["moves"]) == 5
    assert ledger.apply(step).uppers == Ledger(ledger.problem).apply(step).uppers
    assert 0.7 < ledger.upper < 2


def test_an_integrand_of_one_sign_is_not_charged_for_the_dips_of_its_model():
    moves = [["model", 0, 4], ["end"]]
    lower, upper = shown("l1", ["exp(-4*x)"], UNIT, moves)
    assert lower < mpq(2454, 10**4) < upper < lower + mpq(3, 5)
    # Its mean is near 0 and its norm is 0.2096, so the sign must not be taken for granted.
    assert shown("l1", ["exp(-4*x) - 1/4"], UNIT, [["model", 0, 24], ["end"]])[1] > mpq(2, 10)
