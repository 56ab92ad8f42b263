"""Near misses for Taylor models and ranges."""

from dataclasses import replace

import pytest
from flint import arb, arb_poly
from gmpy2 import mpq
from sample_networks import UNIT, of_x, of_xy

from verify import Box, derivative_variation, lipschitz, max_error
from verify.kernel.balls import INFINITY, ball, enclose_constant, precision
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import substitute
from verify.kernel.parser import parse_formula
from verify.kernel.region import Part, Region, Span
from verify.kernel.smooth.cells import Move, first_cells
from verify.kernel.smooth.models import space_of
from verify.kernel.smooth.peaks import highest
from verify.kernel.smooth.ranges import Unbounded
from verify.kernel.smooth.rule import probe
from verify.kernel.smooth.study import Study

BITS = 64
BLANK = of_x(lambda x: 0)


@pytest.fixture(autouse=True)
def _working_precision():
    with precision(BITS):
        yield


def first_cell(formula, low, high, measure=max_error):
    """The residual is `formula`."""
    problem = measure(BLANK, f"-({formula})", on=Box(x=(low, high))).problem
    (cell,) = first_cells(Study(problem, lambda: None), BITS)
    return cell, cell.study.objectives[0].quantity.whole


def range_of(formula, low, high):
    cell, form = first_cell(formula, low, high)
    return cell.expander.ranges(cell.limits).limit(form).ends


@pytest.mark.parametrize("order", [2, 3, 6])
@pytest.mark.parametrize(
    "formula",
    ["log(x)", "log2(x)", "1/x", "exp(99*x)", "tanh(9*x)", "tanh(-9*x)", "sigmoid(30*x)"],
)
def test_a_remainder_covers_the_ends_of_its_cell(formula, order):
    cell, form = first_cell(formula, "9/100", "11/100")
    models, _ = cell.expander.expand([form], cell.limits, order)
    for t, x in ((-1, "9/100"), (1, "11/100")):
        value = substitute(parse_formula(formula, "x"), {"x": mpq(x)})
        assert models[form](t).contains(ball(enclose_constant(value)))


def test_a_peak_allows_for_every_slope_in_its_ball():
    top, _ = highest(space_of(1), arb_poly([0, arb(0, 1), -1]))
    assert arb(1) / 4 <= top < arb(1) / 3


@pytest.mark.parametrize(
    ("formula", "low", "ends"),
    [
        ("x^2", 1, (1, INFINITY)),
        ("1/x", 1, (0, 1)),
        ("x*relu(x)", 0, (0, INFINITY)),
        ("2^x", 0, (0, INFINITY)),
    ],
)
def test_ranges_along_a_ray(formula, low, ends):
    assert range_of(formula, low, "inf") == ends


@pytest.mark.parametrize(
    ("formula", "low", "high", "certain"),
    [
        ("log(x)", -1, 0, True),
        ("log(x)", -1, "1/2", False),
        ("sqrt(x)", -1, "-1/2", True),
        ("sqrt(x)", -1, 0, False),
        ("relu(x)^x", -2, -1, True),
        ("relu(x)^x", -2, 0, False),
    ],
)
def test_one_good_point_keeps_a_target_from_being_undefined_throughout(formula, low, high, certain):
    with pytest.raises(Unbounded) as failure:
        range_of(formula, low, high)
    assert failure.value.certain == certain


def test_a_level_set_that_is_no_plane_is_no_null_set():
    cell, _ = first_cell("abs(relu(x)) - 5*x", -1, 1, lipschitz)
    gauge = cell.study.gauges[-1]  # relu(x), which is 0 on half of the domain
    halves = cell.after(Move("split", gauge, mpq(0)))
    assert (mpq(0), 0) in [end for half in halves for end in half.limits[gauge]]


def with_parts(quantity, *parts):
    return replace(quantity.problem, region=Region(quantity.problem.region.variables, parts))


def test_no_corner_of_a_probe_may_pass_a_cut():
    unit, cut = Span(mpq(0), mpq(1)), tuple(map(mpq, (0, 1, -1)))  # x >= y
    quantity = lipschitz(of_xy(lambda x, y: x), on=Box(x=(0, 1), y=(0, 1)))
    study = Study(with_parts(quantity, Part((unit, unit), (cut,))), lambda: None)
    assert 0 < probe(study, BITS, [(mpq(1, 2), mpq(1)), (mpq(0), mpq(1, 2))]) <= 1
    with pytest.raises(Rejected, match="inside the domain"):
        probe(study, BITS, [(mpq(1, 2), mpq(1)), (mpq(0), mpq(51, 100))])


def test_taylor_models_take_slopes_on_one_part_only():
    parts = (Part((Span(mpq(k), mpq(k + 1)),)) for k in (0, 2))
    with pytest.raises(Inapplicable, match="convex"):
        Study(with_parts(derivative_variation(BLANK, "sin(x)", on=UNIT), *parts), lambda: None)


def test_a_variation_needs_one_input():
    problem = lipschitz(of_xy(lambda x, y: y), on=Box(x=(0, 1), y=(0, 1))).problem
    with pytest.raises(Inapplicable, match="one variable"):
        Study(replace(problem, norm="variation"), lambda: None)
