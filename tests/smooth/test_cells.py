"""Moves on cells, and the bounds that a single cell gives."""

from dataclasses import replace

import pytest
from gmpy2 import mpq
from smooth.first_cells import (
    BITS,
    box,
    cell_for,
    encloses,
    just_above,
    just_around,
    last_named,
    modelled,
    prepared_for,
    problem_for,
    quantity_of,
)

from verify import derivative_variation, l1_error, l2_error, lipschitz, max_error, sup_error
from verify.kernel.balls import INFINITY, precision
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.region import Part, Region, Span
from verify.kernel.smooth.cells import Move, first_cells
from verify.kernel.smooth.prepared import prepare

pytestmark = pytest.mark.usefixtures("working_precision")
UNIT, SQUARE = [(0, 1)], [(0, 1), (0, 1)]
COARSE = mpq(1, 2**20)  # a radius has only 30 bits


def shown(limit):
    (low, is_low_open), (high, is_high_open) = limit
    return f"{'[('[is_low_open]}{low}, {high}{'])'[is_high_open]}"


def uppers(cell):
    return [high for _, high in cell.enclose()]


def with_parts(problem, *parts):
    return replace(problem, region=Region(problem.region.variables, parts))


def part(*sides, cuts=()):
    spans = tuple(Span(*map(mpq, side)) for side in sides)
    return Part(spans, tuple(tuple(map(mpq, cut)) for cut in cuts))


@pytest.mark.parametrize(
    ("measure", "kind", "at", "pieces"),
    [
        (max_error, "split", "1/3", "[0, 1/3] [1/3, 1]"),
        (max_error, "split", 0, "[0, 0] [0, 1]"),
        (max_error, "split", 2, "[0, 1]"),
        (max_error, "cases", "1/3", "[0, 1/3) [1/3, 1/3] (1/3, 1]"),
        (max_error, "cases", 1, "[0, 1) [1, 1]"),
        (l1_error, "split", "1/3", "(0, 1/3) (1/3, 1)"),
        (l1_error, "split", 0, "(0, 1)"),
        (lipschitz, "cases", "1/3", "(0, 1/3) (1/3, 1)"),
    ],
)
def test_pieces_cover_the_cell_but_for_sets_that_do_not_count(measure, kind, at, pieces):
    cells = cell_for("sin(x)", UNIT, measure).after(Move(kind, 1, mpq(at)))
    assert " ".join(shown(cell.limits[1]) for cell in cells) == pieces


@pytest.mark.parametrize(
    ("function", "cases"),
    [
        ("abs(x - y)", 2),
        ("abs(2*x - y + pi)", 2),
        ("abs(relu(x) - relu(y))", 3),  # whose argument is 0 on a quarter of the domain
        ("abs(pi*x - e*y)", 3),
    ],
)
def test_only_a_sure_hyperplane_is_left_out_as_a_null_set(function, cases):
    cell = cell_for(function, [(-2, 1), (-2, 1)], lipschitz)
    node = last_named(cell)
    assert len(cell.after(Move("cases", node, mpq(0)))) == cases


@pytest.mark.parametrize(("function", "sides"), [("exp(x)", UNIT), ("x^2*y + abs(x - y)", SQUARE)])
def test_a_piece_inherits_models_that_hold_on_it(function, sides):
    for axis in range(1, len(sides) + 1):
        cell = modelled(cell_for(function, sides), 4)
        for piece in cell.after(Move("cases", axis, mpq(1, 4))):
            for smaller in piece.after(Move("split", axis, mpq(5, 8))):
                assert encloses(smaller, smaller.model(quantity_of(smaller)))


def test_each_group_keeps_the_notes_of_its_own_model():
    (cell,) = cell_for("exp(x) + abs(x)", UNIT).after(Move("model", 0, number=3))
    (cell,) = cell.after(Move("model", 1, number=5))
    assert [notes.order for notes in cell.notes] == [3, 5]


def test_a_move_is_worked_out_once_and_frees_the_models():
    cell, move = modelled(cell_for("exp(x)", UNIT), 4), Move("split", 1, mpq(1, 2))
    assert cell.after(move) is cell.after(move)
    assert cell.model(quantity_of(cell)) is None
    assert cell.after(move._replace(at=mpq(1, 4)))[0].box == ((0, mpq(1, 4)),)


def test_a_cut_is_dropped_where_the_box_implies_it_and_the_cell_where_it_is_beyond():
    cell = cell_for("x", box((0, 4), (1, 2)).where("x >= y"), l1_error)
    assert not cell.is_inside
    (rest,) = cell.after(Move("split", 1, mpq(1, 2)))
    crossed, inside = rest.after(Move("split", 1, mpq(2)))
    assert (crossed.is_inside, inside.is_inside) == (False, True)


def test_a_cell_is_dropped_once_a_model_shows_that_it_has_no_points():
    def cells_above(level):
        cell = cell_for("abs(x - x^2)", UNIT)
        _, upper = cell.after(Move("split", last_named(cell), mpq(level)))
        return upper.after(Move("model", 1, number=2))

    assert len(cells_above("1/4")) == 1 and not cells_above("26/100")


@pytest.mark.parametrize(
    ("function", "on", "top"),
    [
        ("x + y", box(*SQUARE).where("x + y <= 1"), 1),
        ("-x - 3*y", box(*SQUARE).where("2*x + y >= 1"), "-1/2"),
        ("x + 3*y", box(*SQUARE).where("x + 2*y <= 1"), "3/2"),
        ("x + y", box(*SQUARE).where("x + y >= 1"), 2),
        ("x + y + z", box(*SQUARE, (0, 1)).where("x + y <= 1"), 2),
        ("x/4 + y/4", box(*SQUARE).where("x + y <= 1"), "1/4"),
    ],
)
def test_a_multiplier_finds_the_peak_on_a_cut(function, on, top):
    assert just_above(uppers(modelled(cell_for(function, on), 2))[0], top)


def test_ranges_bound_both_signs_and_the_parts_inherit_that():
    cell = cell_for("x^2 - 3", [(1, 2)], sup_error)
    assert uppers(cell) == [INFINITY] * 2
    (ranged,) = cell.after(Move("ranges"))
    assert ranged.enclose() == ((-INFINITY, 1), (-INFINITY, 2))
    assert uppers(ranged.after(Move("split", 1, mpq(3, 2)))[0]) == [1, 2]


def test_the_better_of_model_and_range_counts():
    (cell,) = modelled(cell_for("x - x^2", UNIT), 2).after(Move("ranges"))
    assert just_above(uppers(cell)[0], "1/4")


def test_a_cell_whose_limits_contradict_its_ranges_bounds_nothing():
    cell = cell_for("abs(x^2)", [(1, 2)])
    below, _ = cell.after(Move("split", last_named(cell), mpq(0)))
    assert uppers(below.after(Move("ranges"))[0]) == [-INFINITY]


@pytest.mark.parametrize(
    ("measure", "function", "sides", "low", "high"),
    [
        (l1_error, "x", [(1, 4)], "15/2", "15/2"),
        (l1_error, "-x", [("1/4", "1/2")], "3/32", "3/32"),
        (l1_error, "x*y", [(1, 3), (2, 5)], 42, 42),
        (l1_error, "x", [("-1/4", "7/4")], "3/2", "5/2"),  # the mean, and twice the dip
        (l1_error, "x/2", [("-7/4", "1/4")], "3/4", "5/4"),
        (l1_error, "x", [(-3, 2)], "5/2", 15),  # the largest magnitude
        (l1_error, "1", [(0, "1/3")], "1/3", "1/3"),
        (l1_error, "floor(x)", [("3/2", "7/2")], 2, 6),
        (l2_error, "x", [(-1, 2)], 3, 3),
        (l2_error, "heaviside(x)", [(-1, 2)], 0, 3),
    ],
)
def test_a_cells_share_of_an_integral(measure, function, sides, low, high):
    (share,) = modelled(cell_for(function, sides, measure), 2).enclose()
    assert just_around(share, low, high, COARSE)


def test_a_cell_without_a_model_has_any_share():
    assert cell_for("sin(x)", UNIT, l1_error).enclose() == ((0, INFINITY),)
    with precision(8):  # too few bits to enclose this end
        cell = cell_for("0", [(0, "1/(pi - 3.1415)")], l1_error, bits=8)
        assert cell.enclose() == ((0, INFINITY),)


def test_a_variation_keeps_the_slopes_at_both_ends():
    cell = modelled(cell_for("x^2 + abs(x)", [(1, 3)], derivative_variation), 2)
    assert [just_around(found, v, v) for found, v in zip(cell.enclose(), (4, 3, 7))] == [True] * 3


@pytest.mark.parametrize("side", [(0, "pi"), ("-pi", 0)])
def test_an_irrational_end_is_covered_but_not_counted_as_inside(side):
    cell, pi = cell_for("1", [side], l1_error), mpq("3.14159265358979323846264338327950288")
    assert not cell.is_inside and cell.enclose()[0][0] == 0
    assert pi < cell.box[0][1] - cell.box[0][0] < pi + COARSE
    assert pi - COARSE < cell.inner[0][1] - cell.inner[0][0] < pi


def test_a_cell_is_inside_only_if_all_its_sides_are():
    assert not cell_for("1", [(0, 1), (0, "pi")], l1_error).is_inside
    assert cell_for("1", [("-inf", "inf")]).inner == ((-INFINITY, INFINITY),)


@pytest.mark.parametrize(
    ("measure", "cuts", "limits"),
    [
        (max_error, [(-1, 3)], ["[1/3, 1]"]),
        (max_error, [(1, -3), (-1, 4)], ["[1/4, 1/3]"]),
        (max_error, [(-2, 2)], ["[1, 1]"]),
        (max_error, [(-3, 2)], []),
        (l1_error, [(-2, 2)], []),
    ],
)
def test_cuts_across_an_input_narrow_the_first_cell(measure, cuts, limits):
    problem = with_parts(problem_for("x", UNIT, measure), part((0, 1), cuts=cuts))
    cells = first_cells(prepare(Ledger(problem)), BITS)
    assert [shown(cell.limits[1]) for cell in cells] == limits


@pytest.mark.parametrize(
    ("function", "on", "measure", "reason"),
    [
        ("x", [(0, "inf")], l1_error, "bounded"),
        ("x", [(0, 1), (2, 2)], l2_error, "full dimension"),
        ("x", box((0, 2)) | box((1, 3)), l1_error, "overlap"),
        ("x", box((1, 3)) | box((0, 2)), l1_error, "overlap"),
        ("x", box((0, 2)) | box((5, 6)) | box((1, 3)), l2_error, "overlap"),
        ("x", box((0, 2), (0, 2)) | box((1, 3), (1, 3)), l1_error, "overlap"),
        ("sin(floor(x)) + x", UNIT, lipschitz, "jumps"),
    ],
)
def test_problems_that_cells_cannot_settle_are_declined(function, on, measure, reason):
    with pytest.raises(Inapplicable, match=reason):
        prepared_for(function, on, measure)


@pytest.mark.parametrize(
    "parts",
    [
        (part((0, 1), (0, 1)), part((0, 1), (1, 2))),
        (part((2, 3), (0, 1)), part((0, 1), (0, 1))),
    ],
)
def test_parts_that_at_most_touch_have_an_integral_but_no_slope(parts):
    problem = with_parts(problem_for("x", SQUARE, l1_error), *parts)
    assert len(first_cells(prepare(Ledger(problem)), BITS)) == 2
    with pytest.raises(Inapplicable, match="convex"):
        prepare(Ledger(replace(problem, norm="lipschitz")))


@pytest.mark.parametrize(
    ("norm", "reason"), [("variation", "one variable"), ("pieces", "the norm")]
)
def test_other_norms_are_declined(norm, reason):
    with pytest.raises(Inapplicable, match=reason):
        prepare(Ledger(replace(problem_for("y", SQUARE), norm=norm)))


def test_a_domain_without_points_has_no_maximum():
    problem = with_parts(problem_for("x", UNIT), part((0, 1), cuts=[(-2, 1)]))
    with pytest.raises(Rejected, match="empty"):
        Ledger(problem).apply({"rule": "taylor", "bits": BITS, "moves": []})
