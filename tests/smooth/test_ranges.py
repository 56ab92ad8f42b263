"""Interval evaluation: its exact ends, and what it says of a function that is not defined."""

import mpmath
import pytest
from gmpy2 import mpq
from smooth.first_cells import X, cell_for, just_around, last_named, quantity_of, rational

from verify import activate
from verify.kernel.balls import INFINITY
from verify.kernel.parser import parse_constant
from verify.kernel.reals import enclose_real
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.cells import Move
from verify.kernel.smooth.images import Unbounded, jump_image
from verify.kernel.smooth.limits import Empty, Limit
from verify.kernel.smooth.ranges import Ranges

pytestmark = pytest.mark.usefixtures("working_precision")
LINE, RIGHT, LEFT = ("-inf", "inf"), (1, "inf"), ("-inf", -1)


def range_on(cell, *, tight=False):
    ranges, form = Ranges(cell.prepared.cache, cell.limits), quantity_of(cell).whole
    return ranges.tight(form) if tight else ranges.limit(form).ends


def exactly(*values):
    return tuple(float(v) if v in LINE else mpq(v) for v in values)


@pytest.mark.parametrize(
    ("function", "side", "low", "high"),
    [
        ("1 - 3*x", (1, 2), -5, -2),
        ("1 - 3*x", RIGHT, "-inf", -2),
        ("x*relu(x)", (0, "inf"), 0, "inf"),
        ("x*(x + 1)", ("-inf", -2), 2, "inf"),
        ("x*(x + 1)", LEFT, 0, "inf"),
        ("x*relu(-x)", LEFT, "-inf", -1),
        ("(x + 1)*(1/x)", RIGHT, 0, "inf"),
        ("(x/2)*(1 - x)", ("3/2", "inf"), "-inf", "-3/8"),
        ("x*(x - 4)", (-1, 2), -10, 5),
        ("abs(x)", (-3, 2), 0, 3),
        ("abs(x)", (-3, -2), 2, 3),
        ("abs(x)", (2, 3), 2, 3),
        ("max(x, 2*x)", (0, 1), 0, 2),
        ("max(2*x, x)", (-1, 0), -1, 0),
        ("max(2*x, x)", ("-1/2", "1/4"), "-1/2", "1/2"),
        ("max(x, 2*x)", ("-1/2", "1/4"), "-1/2", "1/2"),
        ("min(x, 1)", (0, 3), 0, 1),
        ("x^2", RIGHT, 1, "inf"),
        ("x^2", (-3, 2), 0, 9),
        ("x^-3", (-2, "-1/2"), -8, "-1/8"),
        ("abs(x - 1) + x/2", (-3, 4), "1/2", 5),
        ("relu(1 - x) - x/2", (-3, 4), -2, "11/2"),
        ("asin(x)", (0, 0), 0, 0),
        ("x^3", (-3, -2), -27, -8),
        ("x^3", ("1/2", 2), "1/8", 8),
        ("x^3", LEFT, "-inf", -1),
        ("1/x", RIGHT, 0, 1),
        ("1/x", LEFT, -1, 0),
        ("1/x", ("-1/2", "-1/4"), -4, -2),
        ("1/x", ("1/4", "1/2"), 2, 4),
        ("x^-2", (-2, -1), "1/4", 1),
        ("tanh(x)^2", LINE, 0, 1),  # the derivative of this base holds the same power again
        ("sqrt(x)", (0, 4), 0, 2),
        ("sqrt(x)", RIGHT, 1, "inf"),
        ("2^x", (0, "inf"), 0, "inf"),
        ("x^relu(2 - x)", RIGHT, 0, "inf"),
        ("x^x", (0, 1), 0, 1),
        ("x^(x - 3)", (1, 2), "1/4", 1),
        ("(-x)^floor(x)", (3, "7/2"), "-343/8", -27),
        ("sqrt(x - x^2)", (0, "1/2"), 0, "1/2"),
        ("1/(2*x - x^2)", ("1/4", 1), 1, "16/7"),
        ("1/(2*x - x^2)", ("1/2", 1), 1, "4/3"),
        ("x^(x + 1)", (0, "inf"), 0, "inf"),
        ("exp(x)", ("-inf", 0), 0, 1),
        ("exp(x)", (0, "inf"), 1, "inf"),
        ("log(x)", RIGHT, 0, "inf"),
        ("tanh(x)", LINE, -1, 1),
        ("tanh(x)", (-999, 999), -1, 1),
        ("sigmoid(x)", (0, "inf"), "1/2", 1),
        (activate("gaussian", X), LINE, 0, 1),
        ("sin(x)", RIGHT, -1, 1),
        ("cos(x)", LEFT, -1, 1),
        ("sin(x)", (0, 7), -1, 1),
        ("cos(x)", (0, 0), 1, 1),
        ("heaviside(x)", (-1, 0), 0, 1),
        ("heaviside(x)", (0, 1), 1, 1),
        ("floor(x)", ("-1/2", "5/2"), -1, 2),
        ("floor(x)", LINE, "-inf", "inf"),
        ("ceil(x)", ("-1/2", "5/2"), 0, 3),
        ("binomial(5, floor(x))", (2, "5/2"), 10, 10),
    ],
)
def test_ranges_with_exact_ends(function, side, low, high):
    assert range_on(cell_for(function, [side])) == exactly(low, high)


@pytest.mark.parametrize(
    ("function", "side", "low", "high"),
    [
        ("exp(x)", (-1, 2), "exp(-1)", "exp(2)"),
        ("log(x)", ("1/2", 2), "-log(2)", "log(2)"),
        ("log(2*x - x^2)", ("1/4", "1/2"), "log(1/4)", "log(15/16)"),
        ("log(3*x - x^2)", ("1/4", 1), "log(11/16)", "log(2)"),
        ("log(2*x - x^2)", ("1/2", 1), "log(3/4)", "0"),
        (activate("gaussian", X), (-3, -2), "exp(-9)", "exp(-4)"),
        ("sin(x)", (-1, "5/4"), "-sin(1)", "sin(5/4)"),
        ("sin(x)", (2, 4), "sin(4)", "sin(2)"),
        ("cos(x)", (1, 2), "cos(2)", "cos(1)"),
        ("cos(x)", (4, 5), "cos(4)", "cos(5)"),
        ("pi*x + e", (-1, 2), "e - pi", "e + 2*pi"),
        ("x^(1/3)", (2, 3), "2^(1/3)", "3^(1/3)"),
    ],
)
def test_ranges_with_irrational_ends(function, side, low, high):
    least, most = (enclose_real(parse_constant(end), 40)[0] for end in (low, high))
    assert just_around(range_on(cell_for(function, [side])), least, most)


@pytest.mark.parametrize(
    ("function", "side", "sign"),
    [("sin(x)", (1, 2), 1), ("sin(x)", ("3/2", 2), 1), ("cos(x)", (3, "7/2"), -1)],
)
def test_a_wave_reaches_the_crest_between_the_ends(function, side, sign):
    nearest, farthest = sorted(sign * end for end in range_on(cell_for(function, [side])))
    assert farthest == 1 and 0 < nearest < rational(mpmath.cos(0.35))


@pytest.mark.parametrize(
    ("function", "sides", "low", "high"),
    [
        ("x - x^2", [(0, "1/2")], 0, "1/4"),
        ("x - x^2", [("1/2", 1)], 0, "1/4"),
        ("x - x^2", [("1/4", "3/4")], "-5/16", "11/16"),
        ("x - x^2 + y^2 - 2*y", [(0, "1/2"), (0, 1)], -1, "1/4"),
        ("x - x^2 + y^2", [(0, "1/2"), (-1, 1)], 0, "5/4"),
        ("x + 1/x", [RIGHT], 2, "inf"),
        ("x - floor(x)", [(0, 1)], -1, 1),
        ("x - sqrt(x)", [(0, 1)], -1, 1),
        ("min(x, y, z)", [(0, 1)] * 3, 0, 1),
    ],
)
def test_monotone_forms_are_bounded_from_their_faces(function, sides, low, high):
    assert range_on(cell_for(function, sides), tight=True) == exactly(low, high)


@pytest.mark.parametrize(
    ("function", "ranges"),
    [
        ("relu(x - y)", [(0, 0), (0, 1)]),
        ("max(x, y)", [(0, 2), (0, 1)]),
        ("max(y, x)", [(0, 2), (0, 1)]),
    ],
)
def test_a_limit_on_a_node_narrows_what_is_built_on_it(function, ranges):
    cell = cell_for(function, [(0, 1), (0, 2)])
    halves = cell.after(Move("split", last_named(cell), mpq(0)))
    assert [range_on(half, tight=True) for half in halves] == ranges


@pytest.mark.parametrize("power", ["sqrt({})", "({})^y"])
@pytest.mark.parametrize("side", [(0, 1), ("1/4", 1)])
def test_nested_powers_that_are_plainly_defined_take_one_pass(power, side):
    function, ticks = "x", []
    for _ in range(4):
        function = power.format(function)
    cell = cell_for(function, [side, (0, 1)])
    cache = GraphCache(cell.prepared.cache.graph, lambda: ticks.append(None))
    assert Ranges(cache, cell.limits).of(quantity_of(cell).whole)[1] == 1
    assert len(ticks) <= len(cache.graph.nodes)


def test_faces_say_nothing_of_a_function_with_gaps_between_them():
    cell = cell_for("factorial(x + y)", [(0, 3), (0, 3)])
    _, diagonal, _ = cell.after(Move("cases", last_named(cell), mpq(3)))
    assert range_on(diagonal, tight=True) == (6, 6)


@pytest.mark.parametrize("function", ["log(exp(x) - x)", "1/(exp(x) - x)"])
def test_a_limit_that_the_faces_contradict_leaves_no_points(function):
    cell = cell_for(function, [(1, 3)])
    _, above = cell.after(Move("split", last_named(cell), mpq(0)))  # x - exp(x)
    with pytest.raises(Empty):
        range_on(above)


@pytest.mark.parametrize(
    ("function", "side", "cause", "certain"),
    [
        ("log(x)", (-1, 0), "logarithm", True),
        ("log(x)", (0, "1/2"), "logarithm", False),
        ("sqrt(x)", (-1, "-1/2"), "root", True),
        ("sqrt(x)", (-1, 0), "root", False),
        ("sqrt(x)", ("-1/2", 1), "root", False),
        ("(-x)^x", ("1/4", "3/4"), "root", True),
        ("(-x)^x", ("1/2", 1), "root", False),
        ("(-x)^x", (1, "3/2"), "root", False),
        ("(x - 9)^x", ("-inf", "1/2"), "root", False),
        ("1/x", (0, 0), "division", True),
        ("1/x", (0, 1), "division", False),
        ("1/x", (-1, 0), "division", False),
        ("relu(x)^x", (-2, -1), "division", True),
        ("relu(x)^x", ("-1/2", 0), "division", False),
        ("asin(x)", (0, "inf"), "asin", False),
        ("asin(x)", (-3, -2), "asin", True),
        ("log(x)", LINE, "logarithm", False),
        ("factorial(x)", (1, 2), "whole", False),
        ("factorial(x)", ("1/2", "1/2"), "whole", True),
        ("binomial(3, x)", (1, 2), "whole", False),
    ],
)
def test_one_good_point_keeps_a_target_from_being_undefined_throughout(
    function, side, cause, certain
):
    with pytest.raises(Unbounded) as failure:
        range_on(cell_for(function, [side]))
    assert cause in failure.value.cause and failure.value.certain == certain


def limit(text):
    low, high = map(mpq, text[1:-1].split(","))
    return Limit((low, int(text[0] == "(")), (high, -int(text[-1] == ")")))


@pytest.mark.parametrize(
    ("op", "argument", "ends"),
    [
        ("floor", "[1, 3]", (1, 3)),
        ("floor", "(1, 3)", (1, 2)),
        ("floor", "(1/2, 5/2)", (0, 2)),
        ("heaviside", "[-1, 0)", (0, 0)),
        ("heaviside", "(0, 1]", (1, 1)),
    ],
)
def test_an_open_end_stays_on_its_side_of_a_jump(op, argument, ends):
    assert jump_image(op, limit(argument)) == ends


def test_open_ends_follow_images_and_meets():
    assert limit("(1, 2]").image(mpq(1, 2), mpq(1)) == limit("(3/2, 2]")
    assert limit("(1, 2]").image(mpq(-3), mpq(1)) == limit("[-5, -2)")
    assert limit("(1, 2]").meet(Limit.closed(mpq(2), INFINITY)) == limit("[2, 2]")
    with pytest.raises(Empty):
        limit("(1, 2]").meet(limit("[0, 1]"))
