"""The supremum of a polynomial over cells."""

import math

import pytest
from flint import fmpq_poly
from gmpy2 import mpq
from piecewise.by_hand import (
    QUADRANT,
    RAY,
    cube,
    ledger_for,
    require_narrow,
    require_truth,
    rows,
    ticks_of,
)
from sample_networks import HAIR, SQUARE, UNIT

from verify import Box, Reals, max_error
from verify.kernel.balls import BALLS, to_fmpq
from verify.kernel.errors import Inapplicable
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.piecewise.extrema import Supremum, real_roots
from verify.kernel.piecewise.pieces import pieces_of
from verify.kernel.piecewise.polytope import Cell, cells_of
from verify.kernel.witness import witness_step

OCTANT = Box(x=(0, "inf"), y=(0, "inf"), z=(0, "inf"))


def supremum(formula, on, offset=0, digits=6):
    ledger = ledger_for(max_error, formula, on)
    graph, (form,) = ledger.shared(polynomial_residuals_of)
    result, start = Supremum(digits, ledger.tick), cells_of(ledger.problem.region)
    for cell, polynomial in pieces_of(graph, form, start, ledger.tick):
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


@pytest.mark.parametrize("offset", [-7, 7])
def test_a_bump_between_the_rays_that_are_tried_is_not_missed(offset):
    with pytest.raises(Inapplicable, match="unbounded"):
        supremum("x*y*(1 - x - y)", QUADRANT, offset)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("end", [0, 1])
def test_a_ray_may_come_before_or_after_its_vertex(order, end):
    supremum, cell = (
        Supremum(6, lambda: None),
        Cell(rows((0, 1), (1, end))[::order], [1, 2][::order], 1),
    )
    supremum.add(cell, {(1,): mpq(3), (1, 1): mpq(-1)})
    assert supremum.finish().upper == mpq(9, 4)


def test_an_unbounded_function_is_followed_from_a_vertex_along_a_ray():
    peak = supremum("x/9", RAY, 0).peak
    assert (peak.row, peak.direction) == ([1, 0], [0, 1])


@pytest.mark.parametrize(("a", "b", "c", "count"), [(5, 11, 5, 2), (1, 3, 3, 0), (5, 3, 1, 0)])
def test_a_quadratic_changes_sign_across_each_root(a, b, c, count):
    roots = [ends for _, *ends in real_roots(fmpq_poly([c, b, a]))]
    signs = [{a * x * x + b * x + c > 0 for x in ends} for ends in roots]
    assert signs == [{False, True}] * count


@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("-(x - 1/3)^2 - (y - 1/5)^2 + x*y/7", SQUARE),
        ("-(x - 1/3)^2 - (y - 2)^2", SQUARE),
        ("-(x - 3)^2 - (y - 2)^2 + x*y", QUADRANT),
        ("-(x - 3)^2 - y", QUADRANT),
        ("-(y - 3)^2 + x^2", Box(x=(1, 2), y=(1, "inf"))),
        ("x*y", SQUARE.where("x + 2*y <= 1")),
        ("x*y/9", Box(x=(1, 9), y=(2, 9)).where("x + y <= 7")),
        ("-(x - y)^2 + x - y", Reals("x y")),
        ("-(x - y)^2 + x/9", QUADRANT),
        ("x*y - x^2/3 - y^2/3", QUADRANT),
        ("x*y - x^2/2 - y^2/2", QUADRANT),
        ("y*(x - 1)", Box(x=(0, 1), y=(0, "inf"))),
        ("y*(x - 1 + 1/1000)", Box(x=(0, 1), y=(0, "inf"))),
        ("y*(1/100 - (1 - x)) - x^2", Box(x=(0, 1), y=(0, "inf"))),
        ("x - x^2", Box(x=(0, 1), y=("-inf", "inf"))),
        ("-(x - 1/3)^2 - (y - 1/4)^2 - (z - 1/5)^2", Box(x=(0, 1), y=(0, 1), z=(0, 1))),
        ("x^2/9 - x", QUADRANT),
        ("y*(1/2 - x)", Box(x=(0, 1), y=(0, "inf"))),
        ("x/9 - (x - 3*y)^2", QUADRANT),
        ("-x/9 - (x - 3*y)^2 + x - 3*y", QUADRANT),
        ("z/9 - (x - 2*y)^2 - (y - 3*z)^2", OCTANT),
        ("z/9 - (x - 2*y)^2 - (y - z)^2", OCTANT.where("x + y >= z").where("y + 3*z >= x")),
        ("-x^4 - (1 - x)^4", UNIT),
        ("x^3 - x", Box(x=(-1, "1/2"))),
        ("x^3 - x", Box(x=("-1/2", 1))),
        ("x^3 - x", Box(x=(-3, -1))),
        ("x^3 - x", Box(x=("-inf", 1))),
        ("x^3 - x", Box(x=("-inf", -1))),
        ("x^3 - 3*x", Box(x=(-3, -2))),
        ("-x^4 + 3*x^2 + x", Reals("x")),
        ("-(x^2 - 2)^2", Box(x=(0, 1))),
        ("-(x^2 - 2)^2", Box(x=(2, 3))),
    ],
)
def test_suprema_agree_with_enumeration(formula, on):
    require_truth(ledger_for(max_error, formula, on), "pieces")


@pytest.mark.parametrize(
    ("formula", "on", "value"),
    [
        ("y - y^3", SQUARE.where("x + y >= 1/2"), "2/sqrt(27)"),
        ("y - y^3", Box(x=(0, "inf"), y=(0, 1)), "2/sqrt(27)"),
        ("y - y^3", QUADRANT, "2/sqrt(27)"),
        ("x - x*y^2", QUADRANT.where("x == y"), "2/sqrt(27)"),
        ("x - x*y^2", SQUARE.where("x == y"), "2/sqrt(27)"),
        ("x - x*y^2", Box(x=("-inf", 2), y=(0, "inf")).where("x == y"), "2/sqrt(27)"),
        ("x*y^2", Box(x=(2, 2), y=(3, 3)), "18"),
        ("-x*y^2", QUADRANT, "0"),
        ("x*y*(x + y) - x^3 - y^3 + x*y^2", QUADRANT, "inf"),
        ("x*y^2 + x/9", Box(x=(0, "inf"), y=(0, 0)), "inf"),
        ("x*y^2 + 2", Box(x=(0, "inf"), y=(0, 0)), "2"),
        ("x*y^2 - 2", Box(x=(0, "inf"), y=(0, 0)), "-2"),
        ("x*y*(1 - x - y)/1000", SQUARE, "1/27000"),
        ("x*y*(1 - x - y) - 1", Box(x=(-1, 1), y=(0, 1)).where("x >= 0"), "-26/27"),
        ("3*x - x^3", Box(x=(0, 1), y=("-inf", "inf"), z=("-inf", "inf")), "2"),
        (
            "x - x*y^2",
            Box(x=(0, "inf"), y=(0, "inf"), z=("-inf", "inf")).where("x == y"),
            "2/sqrt(27)",
        ),
    ],
)
def test_higher_degrees_in_several_variables(formula, on, value):
    result = supremum(formula, on)
    require_narrow(result.lower, result.upper, value)


@pytest.mark.parametrize("digits", [2, 12])
def test_bisection_stops_at_the_digits_asked_for(digits):
    result = supremum("x*y*(1 - x - 2*y)", SQUARE, digits=digits)
    assert result.lower <= mpq(1, 54) <= result.upper
    assert mpq(1, 10**4) < (result.upper - result.lower) * 54 * 10**digits < 1


def test_bisection_along_a_ridge_ends_with_an_enclosure():
    result = supremum("-(3*x - y)^2*(1 + x)", SQUARE, digits=3)
    assert result.lower == 0 < result.upper < mpq(1, 100)


@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("-(x^2 - 2)^2", Box(x=(0, 2))),  # at an irrational point
        ("-x^2 - x^3", RAY),
        ("-(x - 1)^2*(x - 1/2)^2", UNIT),
        ("-x^2*(x - 1/2)^2", UNIT),
        ("(3*x - x^3 - 2)/10^20", Box(x=(0, 3))),
    ],
)
def test_a_rational_maximum_in_one_variable_is_exact(formula, on):
    result = supremum(f"1/3 + {formula}", on)
    assert result.lower == result.upper == mpq(1, 3)


def test_a_simplex_left_in_the_queue_does_not_hide_an_irrational_maximum():
    (segment,), (triangle,) = (cells_of(on.region) for on in (UNIT, SQUARE.where("x + y <= 1")))
    result, attained = Supremum(6, lambda: None), supremum("x - x^3", UNIT).lower
    result.add(segment, {(1,): mpq(1), (1, 1, 1): mpq(-1)})
    # The largest Bernstein coefficient of x*y*(1 - x - y) is 1/6.
    bump = {(1, 2): mpq(1), (1, 1, 2): mpq(-1), (1, 2, 2): mpq(-1)}
    result.add(triangle, bump, attained + mpq(HAIR) - mpq(1, 6))
    assert result.finish().upper ** 2 >= mpq(4, 27)


@pytest.mark.parametrize("side", [1, -1])
def test_a_root_whose_enclosure_straddles_an_end_is_not_taken_as_reached(side, monkeypatch):
    # The peak is at sqrt(2), a little outside. Enclosures are valid however wide they are.
    def coarse(polynomial):
        return [(f, a - mpq(1, 8), b + mpq(1, 8)) for f, a, b in real_roots(polynomial) if a != b]

    monkeypatch.setattr("verify.kernel.piecewise.extrema.real_roots", coarse)
    near = mpq(7, 5) if side > 0 else mpq(10, 7)
    result = supremum("-(x^2 - 2)^2*1000 + 0*x", Box(x=sorted((near, near - side))) | Box(x=(9, 9)))
    assert result.lower <= -1000 * (near**2 - 2) ** 2 <= result.upper


@pytest.mark.parametrize("digits", [6, 300])
@pytest.mark.parametrize("scale", ["1", "10^200"])
def test_an_irrational_maximum_has_the_digits_asked_for_despite_cancellation(digits, scale):
    result = supremum(f"x - x^3 + {scale}*(x^2 - 1/3)^2*(x - 1)", UNIT, digits=digits)
    assert result.lower**2 <= mpq(4, 27) <= result.upper**2
    assert (result.upper - result.lower) * 10**digits < 1


@pytest.mark.parametrize(
    ("formula", "on", "balls"),
    [
        ("x - x^2", RAY, False),
        ("x*y*(1 - x - y)", SQUARE, False),
        ("x*y - x^2*y^2", Box(x=(0, "inf"), y=(1, 1)), False),
        ("x - x^3", UNIT, True),
        ("-x^3 - 6*x^2 - x", RAY, True),  # only to see that both roots are negative
    ],
)
def test_roots_above_degree_two_own_up_to_balls(formula, on, balls):
    assert (BALLS in supremum(formula, on).trusts) == balls


@pytest.mark.parametrize(
    ("formula", "on"),
    [
        ("x^2/9 - x", Box(x=(5, "inf"))),
        ("x*y - x^2/3 - y^2/3", Box(x=(3, "inf"), y=(-7, "inf"))),
        ("x - (x - 7*y)^2", Box(x=(3, "inf"), y=(3, "inf"))),
        ("y*(x - 1/2)", Box(x=(0, 1), y=(0, "inf"))),
        ("x^3/9 - x^2", Box(x=(1, "inf"))),
        ("-y/9", Box(x=(1, 2), y=("-inf", 4))),
    ],
)
def test_the_direction_of_an_unbounded_peak_leads_upwards_within_the_domain(formula, on):
    peak = supremum(formula, on).peak
    weight, *far = (a + 10**9 * b for a, b in zip(peak.row, peak.direction))
    assert weight == 1
    assert ledger_for(max_error, formula, on).apply(witness_step(far)).lower > 1000


@pytest.mark.parametrize(
    ("factors", "count"),
    [
        ([[-1, 3], [-1, 3], [5, 2]], 2),
        ([[-2, 0, 0, 1]], 1),
        ([[1, -3, 0, 1], [1, 0, 1]], 3),
        ([], 0),
    ],
)
def test_each_real_root_is_enclosed_once(factors, count):
    roots = list(real_roots(math.prod(map(fmpq_poly, factors), start=fmpq_poly(7))))
    assert len(roots) == count
    for factor, low, high in roots:
        assert factor(to_fmpq(low)) * factor(to_fmpq(high)) <= 0
        assert (low == high) == (factor.degree() == 1)


def test_roots_past_the_limits_are_declined():
    assert len(list(real_roots(fmpq_poly([2**1500 - 1, 1, 0, 2**1499])))) == 1
    with pytest.raises(Inapplicable, match="too long"):
        list(real_roots(fmpq_poly([2**1500 + 1, 1, 0, 2**1499])))
    with pytest.raises(Inapplicable, match="too large"):
        list(real_roots(fmpq_poly([-3 * 2**1_060_000, 0, 1])))


@pytest.mark.parametrize(
    ("formula", "on", "work"),
    [
        ("x0^2 + x1^2", cube(4), 120),  # pairs of vertices
        ("-" + " - ".join(f"x{i}^2" for i in range(6)), cube(6, (0, "inf")), 120),  # faces
    ],
)
def test_a_cell_of_many_dimensions_does_not_outlast_the_clock(formula, on, work):
    assert ticks_of(ledger_for(max_error, formula, on), "pieces", sign=1) >= work


def test_an_affine_function_needs_no_triangulation():
    """A cube of dimension d falls into d! simplices."""
    ledger = ledger_for(max_error, "x0 - x1", cube(6))
    assert ticks_of(ledger, "pieces", sign=1) < 2**6
    assert ledger.upper == 1
